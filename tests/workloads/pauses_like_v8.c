// SPDX-License-Identifier: GPL-2.0-only
/*
 * Has the symbols by which V8's pauses are found, and is quick under emulation, as Node is not.
 * It obeys the letters on its input:
 *
 *	p	pause
 *	f, t	pause in a forked child, or in another thread
 *	h	hold all the debug registers that it can get
 *	w	print how many more debug registers it can get
 *	.	print "done=N", with the pauses that its main thread has made
 */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_REGISTERS 16

#define V8_FUNCTION(name, symbol)                                     \
	void name(void) __asm__(symbol);                              \
	__attribute__((noipa, visibility("default"))) void name(void) \
	{                                                             \
	}

V8_FUNCTION(get_version, "_ZN2v82V810GetVersionEv")
V8_FUNCTION(start_pause, "_ZN2v88internal8GCTracer20StartObservablePauseEv")
V8_FUNCTION(stop_pause, "_ZN2v88internal8GCTracer19StopObservablePauseEv")

static void *collect(void *unused)
{
	start_pause();
	usleep(1000);
	stop_pause();
	return unused;
}

static int take_registers(bool keeps)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = (unsigned long)get_version,
		.bp_len = sizeof(long),
		.exclude_kernel = 1,
	};
	int fds[MAX_REGISTERS], count = 0;

	while (count < MAX_REGISTERS &&
	       (fds[count] = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0)) >= 0)
		count++;
	for (int i = 0; !keeps && i < count; i++)
		close(fds[i]);
	return count;
}

int main(void)
{
	int pauses = 0;
	pthread_t thread;
	char letter;

	dprintf(STDOUT_FILENO, "registers=%d\n", take_registers(false));
	while (read(STDIN_FILENO, &letter, 1) == 1) {
		int status = 0;

		if (letter == 'p') {
			collect(NULL);
			pauses++;
		} else if (letter == 'f') {
			if (!fork())
				_exit(collect(NULL) != NULL);
			wait(&status);
		} else if (letter == 't') {
			status = pthread_create(&thread, NULL, collect, NULL) ?:
					 pthread_join(thread, NULL);
		} else if (letter == 'w' || letter == 'h') {
			dprintf(STDOUT_FILENO, "left=%d\n", take_registers(letter == 'h'));
		} else if (letter == '.') {
			dprintf(STDOUT_FILENO, "done=%d\n", pauses);
		}
		if (status)
			return 1;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * A known number of cheap events, for the module's tests and its benchmark.
 *
 *	module_load getppid|pingpong|calls ROUNDS [alone]
 *
 * "alone" stops the parent process, a collector, while the loop runs.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static __attribute__((noipa)) void counted(void)
{
	syscall(SYS_getppid);
}

static void run_getppid(long rounds)
{
	while (rounds--)
		syscall(SYS_getppid);
}

static void run_calls(long rounds)
{
	while (rounds--)
		counted();
}

static int there[2], back[2];

static void start_echo(void)
{
	char byte;

	if (pipe(there) || pipe(back))
		exit(1);
	if (fork())
		return;
	close(there[1]);
	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		continue;
	_exit(0);
}

static void run_pingpong(long rounds)
{
	char byte = 0;

	while (rounds--) {
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			exit(1);
	}
}

int main(int argc, char **argv)
{
	void (*run)(long rounds) = run_getppid;
	long long start_ns, end_ns;
	pid_t collector;

	if (argc < 3)
		return 2;
	collector = argc > 3 ? getppid() : 0;
	if (!strcmp(argv[1], "calls"))
		run = run_calls;
	if (!strcmp(argv[1], "pingpong")) {
		run = run_pingpong;
		start_echo();
	}

	if (collector) {
		kill(collector, SIGSTOP);
		/* Lets it take the signal. */
		usleep(10000);
	}
	start_ns = now_ns();
	run(atol(argv[2]));
	end_ns = now_ns();
	if (collector)
		kill(collector, SIGCONT);

	if (run == run_pingpong) {
		close(there[1]);
		wait(NULL);
	}
	printf("pid=%d start_ns=%lld end_ns=%lld ns=%lld\n", getpid(), start_ns, end_ns,
	       end_ns - start_ns);
	return 0;
}

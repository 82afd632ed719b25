// SPDX-License-Identifier: GPL-2.0-only
/* The ways in which a thread's id stops meaning what it meant. */
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CALLS 100

static char *self;
static pthread_t leader;

static long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static pid_t run_child(const char *name, pid_t wanted)
{
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = wanted ? (uintptr_t)&wanted : 0,
				   .set_tid_size = !!wanted };
	pid_t child = (pid_t)syscall(SYS_clone3, &args, sizeof(args));

	if (!child) {
		prctl(PR_SET_NAME, name);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	return child;
}

static void *execute(void *unused)
{
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < 100000000)
		;
	printf("pid=%d old_tid=%d cpu_before_ns=%ld\n", getpid(), gettid(),
	       clock_ns(CLOCK_THREAD_CPUTIME_ID));
	execl("./successor", self, "nap", NULL);
	return unused;
}

static void *outlive(void *unused)
{
	pthread_join(leader, NULL);
	for (int i = 0; i < CALLS; i++)
		syscall(SYS_getppid);
	printf("worker=%d calls=%d\n", gettid(), CALLS);
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	long start = clock_ns(CLOCK_MONOTONIC);
	pthread_t thread;

	self = argv[0];
	leader = pthread_self();
	setlinebuf(stdout);
	if (!strcmp(mode, "reuse")) {
		pid_t id;

		/* Another process may take the id in between. */
		do
			id = run_child("first", 0);
		while (id > 0 && run_child("second", id) != id);
		printf("id=%d\n", id);
	} else if (!strcmp(mode, "exec")) {
		pthread_create(&thread, NULL, execute, NULL);
		pause();
	} else if (!strcmp(mode, "leader-exits")) {
		pthread_create(&thread, NULL, outlive, NULL);
		pthread_exit(NULL);
	} else {
		usleep(200000);
		printf("own_pid=%d nap_ns=%ld\n", getpid(), clock_ns(CLOCK_MONOTONIC) - start);
	}
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* What the critical path's workloads measure themselves with. */
#ifndef WORKLOADS_TIMING_H
#define WORKLOADS_TIMING_H

#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L

#define MUST(call)                           \
	({                                   \
		long result_ = (call);       \
		if (result_ < 0)             \
			err(1, "%s", #call); \
		result_;                     \
	})

static inline long clock_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static inline long now_ns(void)
{
	return clock_now(CLOCK_MONOTONIC);
}

static inline void spin_for(long ns)
{
	for (long end = now_ns() + ns; now_ns() < end;)
		;
}

static inline void sleep_for(long ns)
{
	struct timespec span = { ns / (1000 * MS), ns % (1000 * MS) };

	nanosleep(&span, NULL);
}

/* The tests find a span by the two of these around it. */
static inline void mark(void)
{
	syscall(SYS_getpgid, 0);
}

/* A thread that is late for its wait would be on the path in place of the one it waits for. */
static inline void await_sleep_of(int tid)
{
	char path[64], text[256] = "";

	snprintf(path, sizeof(path), "/proc/%d/wchan", tid);
	/* This is "0" until the thread is really off its CPU. */
	while (!*text || *text == '0') {
		FILE *file = fopen(path, "r");

		if (!file || !fgets(text, sizeof(text), file))
			err(1, "%s", path);
		fclose(file);
	}
}

static inline pid_t start_process(void (*body)(void))
{
	pid_t pid = (pid_t)MUST(fork());

	if (!pid) {
		body();
		_exit(0);
	}
	return pid;
}

#endif

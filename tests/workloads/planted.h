/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For workloads in which a waiter meets one planted wait, beside a helper process. If there is a
 * FIFO "gate", the waiter begins once that is read, so that either can be recorded alone:
 *
 *	wakeline record -p WAITER -- cat gate
 */
#ifndef WORKLOADS_PLANTED_H
#define WORKLOADS_PLANTED_H

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "timing.h"

static int to_helper[2], to_waiter[2];
static pid_t waiter, helper;

static inline void tell(const int *pipe)
{
	MUST(write(pipe[1], "", 1));
}

static inline void hear(const int *pipe)
{
	char byte;

	MUST(read(pipe[0], &byte, 1));
}

static inline void start_helper(void (*body)(void))
{
	MUST(pipe(to_helper));
	MUST(pipe(to_waiter));
	waiter = getpid();
	prctl(PR_SET_NAME, "helper");
	helper = start_process(body);
	prctl(PR_SET_NAME, "waiter");
}

static inline void pass_gate(void)
{
	printf("waiter=%d helper=%d\n", waiter, helper);
	fflush(stdout);
	/* It stays open, so that its reader ends with this process. */
	if (!access("gate", F_OK))
		MUST(open("gate", O_WRONLY));
}

/* What the helper spent on a CPU, or waiting for one, may be part of the waiter's time too. */
static inline void end_helper(void)
{
	char path[64], text[128], *rest;
	FILE *file;
	long ran;

	MUST(waitid(P_PID, helper, &(siginfo_t){}, WEXITED | WNOWAIT));
	snprintf(path, sizeof(path), "/proc/%d/schedstat", helper);
	file = fopen(path, "r");
	if (!file || !fgets(text, sizeof(text), file))
		err(1, "%s", path);
	fclose(file);
	ran = strtol(text, &rest, 10);
	printf("helper_awake_ns=%ld\n", ran + strtol(rest, NULL, 10));
	wait(NULL);
}

/* For the helper: returns when the waiter has said that it will wait, and does. */
static inline void await_waiter(void)
{
	hear(to_helper);
	await_sleep_of(waiter);
}

#endif

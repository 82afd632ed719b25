/* SPDX-License-Identifier: GPL-2.0-only */
/* What a walk asks about a thread's sleep: what it was for, and where the wait really began. */
#ifndef ANALYSIS_PATH_SLEEPS_H
#define ANALYSIS_PATH_SLEEPS_H

#include "analysis/path_private.h"

/*
 * A thread that collects several children, or goes back to a wait that timed
 * out, was waiting for the last waker all along. Never before floor.
 */
u64 start_of_wait(struct paths *paths, const struct thread *thread, const struct interval *sleep,
		  u64 floor);
/* The first thread of the child that a wait is for; of several, the oldest that still lives. */
u32 awaited_child(struct paths *paths, const struct thread *thread, s32 pid);

/* Whether it is an event loop's wait for work. */
bool is_idle(struct paths *paths, const struct thread *thread, const struct interval *sleep);
/* Whether, between these times, the thread read or wrote for another request than this one. */
bool served_others(struct paths *paths, const struct thread *thread, struct receipt_ref request,
		   u64 from, u64 to);
/* The start of the idle sleeps before this one, between which only others were served. */
u64 start_of_parking(struct paths *paths, const struct thread *thread, struct receipt_ref request,
		     const struct interval *sleep, u64 floor);

#endif

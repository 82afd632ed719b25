/* SPDX-License-Identifier: GPL-2.0-only */
/* Times calls and spans as their events pass, with no trace to look back at. */
#ifndef TRACE_CALL_TIMER_H
#define TRACE_CALL_TIMER_H

#include "trace/event.h"

/* Besides the entries, exits, beginnings and ends of interest, it needs all of these. */
#define CALL_TIMER_TYPES                                                                     \
	WL_EV_STACK_UNWOUND, WL_EV_TASK, WL_EV_SCHED_PROCESS_FORK, WL_EV_SCHED_PROCESS_EXEC, \
		WL_EV_SCHED_PROCESS_EXIT

struct timed_call {
	u64 function; /* or the span's probe */
	u64 start;
	u64 end;
};

struct call_timer;

struct call_timer *call_timer_create(void);
void call_timer_destroy(struct call_timer *timer);

/* True if the event completes a call or a span. */
bool call_timer_follow(struct call_timer *timer, const struct event *ev, struct timed_call *done);
/* When the oldest that is still open began; 0 if there is none. */
u64 call_timer_oldest(const struct call_timer *timer);

#endif

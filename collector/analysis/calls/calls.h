/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Pairs function entries with exits, and spans' beginnings with their ends, and
 * says where each call's time went. It keeps only the open calls: observers
 * (call_stats.h, call_store.h, exports) keep what they need.
 *
 *	calls = calls_create(timeline);
 *	store = call_store_create(calls);
 *	err = timeline_load(timeline);
 */
#ifndef ANALYSIS_CALLS_CALLS_H
#define ANALYSIS_CALLS_CALLS_H

#include "analysis/calls/call_tree.h"
#include "analysis/thread_filter.h"
#include "analysis/timeline.h"

#define CALL_GROUPS (WL_GROUP_BIT(CALL) | WL_GROUP_BIT(PROBE))

enum call_part {
	CALL_CPU,
	CALL_RUNNABLE,
	/* Blocked, by what ended the sleep. */
	CALL_TIMER,
	CALL_DISK,
	CALL_NETWORK,
	CALL_INTERRUPT,
	CALL_THREAD, /* another thread, or something that was not recorded */
	CALL_SUSPENDED, /* its coroutine was switched out; counts as blocked */
	CALL_UNKNOWN,
	NR_CALL_PARTS
};

#define CALL_FIRST_BLOCKED CALL_TIMER
#define CALL_LAST_BLOCKED CALL_SUSPENDED

extern const char *const call_part_names[NR_CALL_PARTS];

static inline enum call_part call_part_of(enum state state)
{
	return state == STATE_UNKNOWN ? CALL_UNKNOWN : (enum call_part)state;
}

/* The parts sum to the wall time. */
struct call_times {
	u64 ns[NR_CALL_PARTS];
};

static inline u64 call_times_sum(const struct call_times *times, int first, int last)
{
	u64 sum = 0;

	for (int part = first; part <= last; part++)
		sum += times->ns[part];
	return sum;
}

static inline u64 call_times_wall(const struct call_times *times)
{
	return call_times_sum(times, 0, NR_CALL_PARTS - 1);
}

static inline u64 call_times_blocked(const struct call_times *times)
{
	return call_times_sum(times, CALL_FIRST_BLOCKED, CALL_LAST_BLOCKED);
}

static inline void call_times_add(struct call_times *to, const struct call_times *times)
{
	for (int part = 0; part < NR_CALL_PARTS; part++)
		to->ns[part] += times->ns[part];
}

#define ALL_CALL_PARTS ((1U << NR_CALL_PARTS) - 1)
#define for_each_call_part(part, parts)                                                 \
	for (u32 rest_ = (parts), part; rest_ && ((part) = __builtin_ctz(rest_), true); \
	     rest_ &= rest_ - 1)

#define CALL_UNWOUND 0x01 /* left without returning: an exception, longjmp, exec or exit */
#define CALL_CUT_START 0x02 /* entered before the window, or by the parent before a fork */
#define CALL_CUT_END 0x04 /* still open at the end, or its exit was lost */
#define CALL_ACROSS_LOSS 0x08 /* events were lost while it was open */
#define CALL_SPAN 0x10
#define CALL_MOVED 0x20 /* ended on another thread than it began on */
#define CALL_JUMPED 0x40 /* left by a tail call that is missing from its time */
#define CALL_IN_PIECES 0x80 /* its coroutine was switched out at least once */
#define CALL_CUT (CALL_CUT_START | CALL_CUT_END)

struct call {
	const struct call_node *node; /* its function, and its callers */
	const struct thread *thread; /* where it began */
	const struct thread *end_thread;
	u64 start;
	u64 end;
	u32 flags;
	u32 parts; /* a bit for each part that may be other than zero: seldom more than one */
	struct call_times total; /* with its callees */
	struct call_times self;
};

/*
 * Every member is optional. Events may show only later that a call has ended,
 * so times can lie in the past.
 */
struct call_observer {
	void *context;
	/* Once for each call and span, when it is over. */
	void (*call)(void *context, const struct call *call);
	/*
	 * A call goes onto a thread's stack, and comes off it: once each, or each
	 * time that its coroutine runs. Within a thread these nest properly and time
	 * never goes back. Spans, which need not nest, are left out. call is NULL
	 * if it was only suspended, or inherited by a child that never used it.
	 */
	void (*push)(void *context, const struct thread *thread, const struct call_node *node,
		     u64 time);
	void (*pop)(void *context, const struct thread *thread, const struct call_node *node,
		    u64 time, const struct call *call);
	/* An exit whose entry is not in the trace. symbol may be NULL. */
	void (*stray_exit)(void *context, const struct thread *thread, const struct symbol *symbol);
};

struct calls;

/* Joins the timeline's pass, and is complete once that is loaded. */
struct calls *calls_create(struct timeline *timeline);
void calls_destroy(struct calls *calls);

/* Before loading. The observer is copied. */
void calls_observe(struct calls *calls, const struct call_observer *observer);

/* Nodes live as long as calls. */
const struct call_tree *calls_tree(const struct calls *calls);
struct timeline *calls_timeline(const struct calls *calls);

#endif

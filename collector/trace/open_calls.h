/* SPDX-License-Identifier: GPL-2.0-only */
/* The calls that are open while a recording runs, by trace/call_rules.h, in bounded memory. */
#ifndef TRACE_OPEN_CALLS_H
#define TRACE_OPEN_CALLS_H

#include "trace/call_rules.h"

struct open_call {
	struct call_entry entry;
	u64 start;
};

/* Those of one stack. All zeroes is none. */
struct open_calls {
	struct open_call *at; /* outermost first */
	u32 depth;
	u32 capacity;
};

enum call_ending {
	CALL_RETURNED,
	CALL_WAS_UNWOUND,
	CALL_MAY_RETURN, /* unwound, unless it is on a coroutine's stack that has no id */
};

typedef void (*call_ended_fn)(void *context, const struct open_call *call, enum call_ending ending);

struct open_calls open_calls_copy(const struct open_calls *calls);
void open_calls_clear(struct open_calls *calls);
/* Grown, or at the limit without its outer half. By value, so that it can stay in registers. */
struct open_calls open_calls_with_room(struct open_calls calls);

/* Tells ended, which may be NULL, of each call that the site ends. False for a stray exit. */
static inline __attribute__((always_inline)) bool open_calls_follow(struct open_calls *calls,
								    const struct call_site *site,
								    call_ended_fn ended,
								    void *context)
{
	struct call_entries open = CALL_ENTRIES(calls->at, calls->depth);
	u32 match = site->is_exit ? calls_match_exit(open, site) : 0;
	u32 keep = match ?: calls_surviving(open, site);

	if (ended) {
		u32 unwound = calls_surely_unwound(open, keep, site);

		for (u32 i = open.depth; i-- > keep;)
			ended(context, &calls->at[i],
			      i < unwound ? CALL_WAS_UNWOUND : CALL_MAY_RETURN);
		if (match)
			ended(context, &calls->at[match - 1], CALL_RETURNED);
	}
	calls->depth = match ? match - 1 : keep;
	if (site->is_exit)
		return match;
	if (site->function) {
		if (unlikely(calls->depth == calls->capacity))
			*calls = open_calls_with_room(*calls);
		calls->at[calls->depth++] = (struct open_call){ call_entry_of(site), site->time };
	}
	return true;
}

/* A stack that has an id, and may move between the threads of its process. */
struct coroutine {
	u64 context;
	u32 tid; /* where it last ran */
	struct open_calls calls;
};

/* A process's coroutines with open calls, by context. NULL is an empty table. */
struct coroutine *coroutine_find(GHashTable *coroutines, u64 context);
struct coroutine *coroutine_get(GHashTable **coroutines, u64 context);
/* Frees it if it has no open call. */
void coroutine_put(GHashTable *coroutines, struct coroutine *coroutine);

#endif

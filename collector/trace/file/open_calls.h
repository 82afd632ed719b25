/* SPDX-License-Identifier: GPL-2.0-only */
/* The calls that are open on one stack. All zeroes is none. */
#ifndef TRACE_FILE_OPEN_CALLS_H
#define TRACE_FILE_OPEN_CALLS_H

#include <wakeline/calls.h>

#include "trace/event.h"

struct open_calls {
	struct wl_func_entry *at; /* outermost first */
	u32 depth;
	u32 capacity;
};

struct open_calls open_calls_copy(const struct open_calls *calls);
void open_calls_clear(struct open_calls *calls);
/* Grown, or at the limit without its outer half. By value, so that it can stay in registers. */
struct open_calls open_calls_with_room(struct open_calls calls);

/* An exception or a long jump has left the frames that lie below this address. */
static inline u32 open_calls_above(const struct open_calls *calls, u64 sp)
{
	u32 depth = calls->depth;

	while (depth && unlikely(calls->at[depth - 1].sp < sp) && calls->at[depth - 1].sp)
		depth--;
	return depth;
}

static inline void open_calls_enter(struct open_calls *calls, const struct wl_func_entry *call)
{
	calls->depth = open_calls_above(calls, call->sp + !(call->flags & WL_CALL_TAIL));
	if (unlikely(calls->depth == calls->capacity))
		*calls = open_calls_with_room(*calls);
	calls->at[calls->depth++] = *call;
}

static inline void open_calls_leave(struct open_calls *calls, const struct wl_func_exit *exit)
{
	calls->depth = open_calls_above(calls, exit->sp);
	for (u32 depth = calls->depth; depth--;) {
		const struct wl_func_entry *call = &calls->at[depth];

		if (exit->sp && call->sp > exit->sp)
			return;
		if (!exit->function || call->function == exit->function) {
			calls->depth = depth;
			return;
		}
	}
}

/* Takes in the fields of a func_entry or a func_exit. */
static inline void open_calls_follow(struct open_calls *calls, u8 type, const void *fields)
{
	if (type == WL_EV_FUNC_ENTRY)
		open_calls_enter(calls, fields);
	else
		open_calls_leave(calls, fields);
}

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include "trace/file/open_calls.h"

#include <wakeline/calls.h>

#define MAX_OPEN_CALLS 4096

GArray *open_calls_create(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct wl_func_entry));
}

static const struct wl_func_entry *call_at(const GArray *calls, guint depth)
{
	return &g_array_index(calls, struct wl_func_entry, depth);
}

/* An exception or a long jump has left the frames that lie below this address. */
static void drop_below(GArray *calls, u64 sp)
{
	while (calls->len && call_at(calls, calls->len - 1)->sp &&
	       call_at(calls, calls->len - 1)->sp < sp)
		calls->len--;
}

static void on_entry(GArray *calls, const struct wl_func_entry *call)
{
	drop_below(calls, call->sp + !(call->flags & WL_CALL_TAIL));
	if (unlikely(calls->len == MAX_OPEN_CALLS))
		g_array_remove_range(calls, 0, MAX_OPEN_CALLS / 2);
	g_array_append_vals(calls, call, 1);
}

static void on_return(GArray *calls, const struct wl_func_exit *exit)
{
	drop_below(calls, exit->sp);
	for (guint depth = calls->len; depth--;) {
		const struct wl_func_entry *call = call_at(calls, depth);

		if (exit->sp && call->sp > exit->sp)
			return;
		if (!exit->function || call->function == exit->function) {
			calls->len = depth;
			return;
		}
	}
}

void open_calls_follow(GArray *calls, const struct event *ev)
{
	if (ev->type == WL_EV_FUNC_ENTRY)
		on_entry(calls, &ev->func_entry);
	else
		on_return(calls, &ev->func_exit);
}

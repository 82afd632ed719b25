// SPDX-License-Identifier: GPL-2.0-only
#include "trace/file/open_calls.h"

#define MAX_OPEN_CALLS 4096

struct open_calls open_calls_copy(const struct open_calls *calls)
{
	return (struct open_calls){ g_memdup2(calls->at, calls->capacity * sizeof(*calls->at)),
				    calls->depth, calls->capacity };
}

void open_calls_clear(struct open_calls *calls)
{
	g_free(calls->at);
	*calls = (struct open_calls){};
}

struct open_calls open_calls_with_room(struct open_calls calls)
{
	if (calls.capacity < MAX_OPEN_CALLS) {
		calls.capacity = MAX(4, 2 * calls.capacity);
		calls.at = g_renew(struct wl_func_entry, calls.at, calls.capacity);
	} else {
		calls.depth /= 2;
		memcpy(calls.at, calls.at + calls.depth, calls.depth * sizeof(*calls.at));
	}
	return calls;
}

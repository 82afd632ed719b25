// SPDX-License-Identifier: GPL-2.0-only
#include "trace/open_calls.h"

#define MAX_OPEN_CALLS 4096
#define MAX_COROUTINES 131072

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
		calls.at = g_renew(struct open_call, calls.at, calls.capacity);
	} else {
		calls.depth /= 2;
		memcpy(calls.at, calls.at + calls.depth, calls.depth * sizeof(*calls.at));
	}
	return calls;
}

static void coroutine_destroy(void *pointer)
{
	struct coroutine *coroutine = pointer;

	open_calls_clear(&coroutine->calls);
	g_free(coroutine);
}

struct coroutine *coroutine_find(GHashTable *coroutines, u64 context)
{
	return coroutines ? g_hash_table_lookup(coroutines, INT_KEY(context)) : NULL;
}

struct coroutine *coroutine_get(GHashTable **coroutines, u64 context)
{
	struct coroutine *coroutine = coroutine_find(*coroutines, context);

	if (coroutine)
		return coroutine;
	if (!*coroutines)
		*coroutines = g_hash_table_new_full(NULL, NULL, NULL, coroutine_destroy);
	/* So many can only be ones that were abandoned in the middle of a call. */
	if (g_hash_table_size(*coroutines) == MAX_COROUTINES)
		g_hash_table_remove_all(*coroutines);
	coroutine = g_new0(struct coroutine, 1);
	coroutine->context = context;
	g_hash_table_insert(*coroutines, INT_KEY(context), coroutine);
	return coroutine;
}

void coroutine_put(GHashTable *coroutines, struct coroutine *coroutine)
{
	if (!coroutine->calls.depth)
		g_hash_table_remove(coroutines, INT_KEY(coroutine->context));
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* Every call, kept by thread and time for look-ups after the trace is read. Spills to disk. */
#ifndef ANALYSIS_CALLS_CALL_STORE_H
#define ANALYSIS_CALLS_CALL_STORE_H

#include "analysis/calls/calls.h"

struct call_store;

/* A call, or one stretch of a coroutine's call on one thread. */
struct stored_call {
	const struct call_node *node;
	const struct thread *thread;
	u64 start;
	u64 end;
	u64 cpu_ns; /* of the whole call, and set only in its last stretch */
	u32 flags; /* CALL_* */
};

/* Returns false to stop. */
typedef bool (*stored_call_fn)(void *context, const struct stored_call *call);

/* Observes calls, which must outlive it. Look-ups come after timeline_load(). */
struct call_store *call_store_create(struct calls *calls);
void call_store_destroy(struct call_store *store);
const struct call_tree *call_store_tree(const struct call_store *store);

/* The innermost call at this time, whose parents are the rest of the stack; NULL if none. */
const struct call_node *call_store_stack_at(struct call_store *store, const struct thread *thread,
					    u64 time);

/* The same, and since when that has been so. */
const struct call_node *call_store_stack_since(struct call_store *store,
					       const struct thread *thread, u64 time, u64 *since);

/* False if those two can find nothing. */
bool call_store_has_calls(const struct call_store *store, const struct thread *actor);

/* The rows of the thread's flame chart: one for each depth, then those of its spans. */
u32 call_store_rows(const struct call_store *store, const struct thread *thread);
/* The first call in this row that ends after time. A row's calls never overlap. */
bool call_store_next(struct call_store *store, const struct thread *thread, u32 row, u64 time,
		     struct stored_call *call);

struct call_query {
	const char *name; /* as symbol_has_name() takes it */
	/* Optional: chooses by the thread on which a call began. */
	bool (*wants)(const void *context, const struct thread *thread);
	const void *context;
};

/* These see whole calls and spans. Each returns how many calls match. */
u64 call_store_each_named(struct call_store *store, const struct call_query *query,
			  stored_call_fn visit, void *context); /* in no set order */
u64 call_store_slowest(struct call_store *store, const struct call_query *query,
		       struct stored_call *call);
/* Counts entries only, from 1: not CALL_CUT_START calls. call is set only if there are that many. */
u64 call_store_nth(struct call_store *store, const struct call_query *query, u64 nth,
		   struct stored_call *call);

#endif

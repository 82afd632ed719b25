// SPDX-License-Identifier: GPL-2.0-only
/*
 * A window cuts through waits, and a wait is explained by its two ends:
 *
 *	curl  write ..........|....... window .......|.......... read
 *	      |<-- margin --->|                      |<-- margin -->|
 *
 * What ends the wait lies after the window, and which request it is for, before.
 * Totals must stop at the window's edges, so the paths come from a second reading
 * with a margin on each side. A margin grows until it holds the whole of the wait
 * that the subject is in at that edge.
 */
#include "query/surroundings.h"

/* The first margins are as long as this many events take within the window. */
#define MARGIN_EVENTS 250000
#define MARGIN_GROWTH 8

static u64 times_saturated(u64 value, double factor)
{
	double product = (double)value * factor;

	return product >= (double)INT64_MAX ? INT64_MAX : (u64)product + 1;
}

static u64 first_margin(const struct query *query)
{
	u64 events = trace_group_events(query->trace, ~0U);
	u64 length = query->timeline->end - query->timeline->start;

	return events && length ? times_saturated(length, (double)MARGIN_EVENTS / (double)events) :
				  INT64_MAX;
}

/* A process's goroutines all have its id, and only the key's low half is hashed. */
static void *id_key(const struct thread *thread, bool by_first)
{
	u32 tid = by_first ? thread->first_tid : thread->tid;

	return INT_KEY((u64)thread->host << 32 | (tid ^ thread->goroutine));
}

/* Ids are reused, but not while their thread lives. */
static bool lives_overlap(const struct query *inner, const struct thread *ours,
			  const struct query *outer, const struct thread *theirs)
{
	const struct life *a = states_life(inner->timeline->states, ours);
	const struct life *b = states_life(outer->timeline->states, theirs);

	return a && b ? a->start <= b->end && b->start <= a->end : !a && !b;
}

/* An exec changes a thread's id, so each is known by its first one, or else by its last. */
static void match_threads(struct surroundings *surroundings, const struct query *inner,
			  bool by_first)
{
	g_autoptr(GHashTable)
		by_id = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	const GPtrArray *outer_threads = surroundings->trace->catalog->threads;

	for (guint i = 0; i < outer_threads->len; i++) {
		struct thread *thread = outer_threads->pdata[i];
		void *key = id_key(thread, by_first);

		if (!g_hash_table_contains(by_id, key))
			g_hash_table_insert(by_id, key, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(by_id, key), thread);
	}
	for (guint i = 0; i < inner->catalog->threads->len; i++) {
		struct thread *thread = inner->catalog->threads->pdata[i];
		const GPtrArray *candidates = g_hash_table_lookup(by_id, id_key(thread, by_first));

		for (guint n = 0; candidates && n < candidates->len; n++) {
			struct thread *other = candidates->pdata[n];

			if (surroundings_outer(surroundings, thread) ||
			    surroundings_inner(surroundings, other) ||
			    thread->goroutine != other->goroutine ||
			    !lives_overlap(inner, thread, surroundings->query, other))
				continue;
			g_hash_table_insert(surroundings->outer_threads, thread, other);
			g_hash_table_insert(surroundings->inner_threads, other, thread);
		}
	}
}

static void surroundings_release(void *object)
{
	struct surroundings *surroundings = object;

	g_hash_table_unref(surroundings->outer_threads);
	g_hash_table_unref(surroundings->inner_threads);
	query_destroy(surroundings->query);
	trace_destroy(surroundings->trace);
}

void surroundings_put(struct surroundings *surroundings)
{
	g_rc_box_release_full(surroundings, surroundings_release);
}

/* Replaces the query's surroundings, unless it fails. */
static int read_surroundings(struct query *query, u32 parts, u64 before, u64 after)
{
	u64 from = query->trace->from, to = query->trace->to;
	struct surroundings *surroundings;
	struct trace *trace;
	int err = query->scope.reopen(query->scope.context, &trace);

	if (err)
		return err;
	trace_set_window(trace, from - MIN(from, before), to + MIN(UINT64_MAX - to, after));
	surroundings = g_rc_box_new0(struct surroundings);
	*surroundings = (struct surroundings){
		.trace = trace,
		.query = query_create(trace, &(struct query_scope){ query->scope.filter },
				      &(struct query_needs){ parts }),
		.margin_before = before,
		.margin_after = after,
		.outer_threads = g_hash_table_new(NULL, NULL),
		.inner_threads = g_hash_table_new(NULL, NULL),
	};
	err = query_load(surroundings->query);
	if (!err && trace->origin != query->trace->origin)
		err = fail(-ESTALE, "the trace was replaced while it was being read");
	if (err) {
		surroundings_put(surroundings);
		return err;
	}
	match_threads(surroundings, query, true);
	match_threads(surroundings, query, false);
	g_clear_pointer(&query->surroundings, surroundings_put);
	query->surroundings = surroundings;
	return 0;
}

/* A wait that comes within half a margin of its far end may be the cut part of a longer one. */
static bool widen_for(const struct query *query, const struct path_query *span, u64 *before,
		      u64 *after)
{
	const struct surroundings *surroundings = query->surroundings;
	const struct thread *thread = surroundings_outer(surroundings, span->thread);
	const struct trace *trace = surroundings->trace;
	struct graph *graph = surroundings->query->graph;
	bool short_before, short_after;

	if (!thread)
		return false;
	short_before = trace->from && graph_start_of_wait(graph, thread->index, span->from) <
					      trace->from + *before / 2;
	short_after = trace->end == trace->to &&
		      graph_end_of_wait(graph, thread->index, span->to) > trace->to - *after / 2;
	*before = short_before ? times_saturated(*before, MARGIN_GROWTH) : *before;
	*after = short_after ? times_saturated(*after, MARGIN_GROWTH) : *after;
	return short_before || short_after;
}

int surroundings_get(struct query *query, const struct path_query *span,
		     struct surroundings **surroundings)
{
	u64 before, after;
	int err = 0;

	*surroundings = NULL;
	if (query->paths)
		return 0;
	if (!query->surroundings || !query->surroundings->query->paths)
		err = read_surroundings(query, NEED_PATHS, first_margin(query),
					first_margin(query));
	while (!err && span) {
		before = query->surroundings->margin_before;
		after = query->surroundings->margin_after;
		if (!widen_for(query, span, &before, &after))
			break;
		err = read_surroundings(query, NEED_PATHS, before, after);
	}
	/* More than can be read at once: what there is must do, and the wait shows as unexplained. */
	if (err && !(query->surroundings && query->surroundings->query->paths &&
		     error_code(err) == -E2BIG))
		return err;
	*surroundings = g_rc_box_acquire(query->surroundings);
	return 0;
}

int surroundings_get_for_reasons(struct query *query, struct surroundings **surroundings)
{
	const struct query *source;
	int err = 0;

	*surroundings = NULL;
	if (query->paths || !query->scope.reopen)
		return 0;
	/* A stall is known only at its end, which may lie beyond the window. */
	if (query_has_window(query) && !query->surroundings)
		err = read_surroundings(query, NEED_REASONS, first_margin(query),
					first_margin(query));
	if (err)
		return err;
	source = query->surroundings ? query->surroundings->query : query;
	if (source->reasons && reasons_may_be_on_links(source->reasons))
		return surroundings_get(query, NULL, surroundings);
	*surroundings = query->surroundings ? g_rc_box_acquire(query->surroundings) : NULL;
	return 0;
}

int surroundings_widen_fully(struct query *query)
{
	const struct surroundings *now = query->surroundings;

	if (query->paths ||
	    (now && now->query->paths && !now->trace->from && now->trace->to == UINT64_MAX))
		return 0;
	return read_surroundings(query, NEED_PATHS, UINT64_MAX, UINT64_MAX);
}

const struct thread *surroundings_outer(const struct surroundings *surroundings,
					const struct thread *thread)
{
	return surroundings ? g_hash_table_lookup(surroundings->outer_threads, thread) : thread;
}

const struct thread *surroundings_inner(const struct surroundings *surroundings,
					const struct thread *thread)
{
	return surroundings ? g_hash_table_lookup(surroundings->inner_threads, thread) : thread;
}

// SPDX-License-Identifier: GPL-2.0-only
/* Wires the analyses that a question needs into one pass over the trace. */
#include "query/query.h"

#include "analysis/fatal_stacks.h"
#include "query/surroundings.h"

/* In an order in which one round is enough. */
static const struct {
	u32 part;
	u32 needs;
} dependencies[] = {
	{ NEED_OUTLIER, NEED_PATHS | NEED_CALL_STATS },
	{ NEED_REQUESTS | NEED_PREDICTIONS, NEED_PATHS },
	{ NEED_STEPS, NEED_MOMENTS },
	{ NEED_PATHS | NEED_MOMENTS, NEED_CALL_STORE },
	{ NEED_CALL_STORE | NEED_CALL_STATS | NEED_PROFILE, NEED_CALLS },
};

static u32 with_dependencies(u32 parts)
{
	for (size_t i = 0; i < ARRAY_SIZE(dependencies); i++)
		if (parts & dependencies[i].part)
			parts |= dependencies[i].needs;
	return parts;
}

static bool has_own_paths(const struct query *query)
{
	return query->parts & NEED_PATHS && !(query_has_window(query) && query->scope.reopen);
}

static u32 series_to_keep(const struct query *query)
{
	return (query->parts & NEED_STATES ? KEEP_STATES : 0) |
	       (query->parts & NEED_CPU_HISTORY ? KEEP_CPUS : 0) |
	       (query->parts & NEED_MOMENTS ? MOMENT_KEEP : 0) |
	       (has_own_paths(query) ? PATH_KEEP : 0);
}

static void add_calls(struct query *query, const struct query_needs *needs)
{
	const struct thread_filter *filter = &query->scope.filter;

	query->calls = calls_create(query->timeline);
	if (query->parts & NEED_CALL_STORE)
		query->call_store = call_store_create(query->calls);
	if (query->parts & NEED_CALL_STATS)
		query->call_stats = call_stats_create(query->calls, filter, needs->per_thread);
	if (query->parts & NEED_PROFILE)
		query->profile =
			profile_create(query->calls, filter, needs->frames, needs->per_thread);
	if (query->parts & NEED_MOMENTS)
		query->moments = moments_create(query->timeline, query->call_store);
	if (query->parts & NEED_STEPS)
		query->steps = steps_create(query->timeline, query->calls);
}

static void add_heap(struct query *query, struct heap_options options)
{
	options.since = query->heap_since;
	options.filter = query->scope.filter;
	query->heap = heap_create(query->trace, &options);
	if (query->timeline)
		heap_listen(query->heap, query->timeline);
}

struct query *query_create(struct trace *trace, const struct query_scope *scope,
			   const struct query_needs *needs)
{
	struct query *query = g_new0(struct query, 1);

	query->trace = trace;
	query->catalog = trace->catalog;
	query->scope = *scope;
	query->parts = with_dependencies(needs->parts);
	query->per_thread = needs->per_thread;
	query->request_choice =
		(struct request_choice){ scope->filter, trace->from, trace->to,
					 needs->request_label,
					 needs->outermost_requests || query->parts & NEED_OUTLIER };
	if (query->parts & (NEED_REQUESTS | NEED_PREDICTIONS))
		trace_set_window(trace, 0, UINT64_MAX);
	if (query->parts & NEED_WHOLE_HEAP) {
		query->heap_since = trace->from < trace->to ? trace->from : 0;
		trace_set_window(trace, 0, trace->to);
	}
	/* Alone, these two read the trace themselves, and skip the events that they do not need. */
	if (query->parts & ~(NEED_WHOLE_HEAP | NEED_CPU_STATS))
		query->timeline = timeline_create(trace, series_to_keep(query));
	if (query->parts & NEED_CALLS)
		add_calls(query, needs);
	if (has_own_paths(query) || query->parts & (NEED_OUTLIER | NEED_IO_STATS))
		query->graph = graph_create(query->timeline);
	if (query->graph)
		query->reasons = graph_reasons(query->graph);
	else if (query->parts & NEED_REASONS)
		query->reasons = reasons_create(query->timeline);
	if (has_own_paths(query))
		query->paths = paths_create(query->graph, query->call_store);
	if (query->parts & NEED_PREDICTIONS)
		query->exchanges = exchanges_create(query->timeline);
	if (query->parts & NEED_SYSCALL_STATS)
		query->syscall_stats = syscall_stats_create(query->timeline, scope->filter);
	if (query->parts & NEED_FATAL_STACKS)
		query->fatal_stacks = fatal_stacks_create(query->timeline);
	if (query->parts & NEED_IO_STATS) {
		query->disk_stats = disk_stats_create(query->timeline, scope->filter);
		query->transfer_stats = transfer_stats_create(query->graph, scope->filter);
	}
	if (query->parts & (NEED_HEAP | NEED_WHOLE_HEAP))
		add_heap(query, needs->heap);
	return query;
}

void query_destroy(struct query *query)
{
	if (!query)
		return;
	g_clear_pointer(&query->every_request, request_list_destroy);
	g_clear_pointer(&query->surroundings, surroundings_put);
	g_clear_pointer(&query->requests, request_list_destroy);
	g_clear_pointer(&query->heap, heap_destroy);
	g_clear_pointer(&query->cpu_stats, cpu_stats_destroy);
	g_clear_pointer(&query->transfer_stats, transfer_stats_destroy);
	g_clear_pointer(&query->disk_stats, disk_stats_destroy);
	g_clear_pointer(&query->fatal_stacks, fatal_stacks_destroy);
	g_clear_pointer(&query->syscall_stats, syscall_stats_destroy);
	g_clear_pointer(&query->exchanges, exchanges_destroy);
	g_clear_pointer(&query->paths, paths_destroy);
	if (!query->graph)
		reasons_destroy(query->reasons);
	g_clear_pointer(&query->graph, graph_destroy);
	g_clear_pointer(&query->steps, steps_destroy);
	g_clear_pointer(&query->moments, moments_destroy);
	g_clear_pointer(&query->profile, profile_destroy);
	g_clear_pointer(&query->call_stats, call_stats_destroy);
	g_clear_pointer(&query->call_store, call_store_destroy);
	g_clear_pointer(&query->calls, calls_destroy);
	timeline_destroy(query->timeline);
	g_free(query);
}

int query_load(struct query *query)
{
	int err;

	if (query->parts & NEED_CPU_STATS)
		return cpu_stats_create(query->trace, query->scope.filter, &query->cpu_stats);
	err = query->timeline ? timeline_load(query->timeline) : heap_load(query->heap);
	if (!err && query->parts & (NEED_REQUESTS | NEED_OUTLIER))
		query->requests =
			request_list_create(query->graph, query->paths, &query->request_choice);
	return err;
}

int query_error(const struct query *query)
{
	int err = query->timeline ? spool_error(query->timeline->spool) : 0;

	return err || !query->surroundings ?
		       err :
		       spool_error(query->surroundings->query->timeline->spool);
}

bool query_covers(const struct query *query, const struct thread *thread)
{
	const struct life *life = states_life(query->timeline->states, thread);
	u64 from = query->trace->from;

	/* Events before the window all come at its start. */
	return life && !thread->goroutine && thread_filter_wants(&query->scope.filter, thread) &&
	       !(from && life->end == from);
}

bool query_has_scheduling(const struct query *query)
{
	const struct timeline *timeline = query->timeline;

	for (guint i = 0; i < query->catalog->threads->len; i++) {
		struct times times;

		states_times(timeline->states, timeline_thread(timeline, i), timeline->end, &times);
		if (times_total(&times) > times.ns[STATE_UNKNOWN])
			return true;
	}
	return trace_group_events(query->trace, WL_GROUP_BIT(SCHED));
}

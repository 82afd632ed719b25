// SPDX-License-Identifier: GPL-2.0-only
/* What a report begins with, when nobody has said what they want to know. */
#include "query/subject.h"

/*
 * A call is an outlier if it takes this many times its function's median, and if the
 * excess is over a millisecond, or over this part of the trace.
 */
#define OUTLIER_FACTOR 3
#define OUTLIER_MIN_PERCENT 2
/*
 * Calls or requests are trivial if the longest is under that part of the trace, and all
 * together are under this part of the time that the threads were busy.
 */
#define TRIVIAL_PERCENT 5
#define MIN_REQUESTS_UNDER_LOAD 20

static u64 length_of(const struct query *query)
{
	return query->timeline->end - query->timeline->start;
}

static bool descends_from(const struct thread *thread, const struct thread *ancestor)
{
	const struct process *process = thread ? thread->process : NULL;

	while (process && process != ancestor->process)
		process = process->parent;
	return process;
}

/* Of the scope's own threads; with an ancestor, only of its descendants. */
static u64 total_busy_ns(const struct query *query, const struct thread *ancestor)
{
	u64 ns = 0;

	for (guint i = 0; i < query->catalog->threads->len; i++) {
		const struct thread *thread = query->catalog->threads->pdata[i];

		if (query_covers(query, thread) && !(thread->flags & WL_TASK_KERNEL) &&
		    (!ancestor || descends_from(thread, ancestor)))
			ns += thread_busy_ns(query, thread);
	}
	return ns;
}

static const struct thread *covered_command(const struct query *query)
{
	const struct thread *command = query_command_thread(query);

	return command && query_covers(query, command) ? command : NULL;
}

/* A command's whole run wants explaining, even if it sleeps; a server's idle time does not. */
static bool is_trivial(const struct query *query, u64 max_ns, u64 total_ns)
{
	u64 length = length_of(query);

	if (max_ns >= length / 100 * OUTLIER_MIN_PERCENT)
		return false;
	return total_ns < (covered_command(query) ? length : total_busy_ns(query, NULL)) / 100 *
				  TRIVIAL_PERCENT;
}

static u64 excess_ns(const struct function_stats *function)
{
	const struct histogram *durations = function_durations(function);
	u64 median = histogram_percentile(durations, 50);

	return durations->max >= OUTLIER_FACTOR * median ? durations->max - median : 0;
}

static u64 longest_ns(const struct function_stats *function)
{
	return function_max_ns(function);
}

static bool choose_call(const struct query *query, u64 (*score)(const struct function_stats *),
			u64 at_least, struct subject *subject)
{
	g_autoptr(GPtrArray) functions = call_stats_functions(query->call_stats, BY_WALL);
	const struct function_stats *best = NULL;

	/* They come by total time, so a caller wins against the callee that made it slow. */
	for (guint i = 0; i < functions->len; i++) {
		const struct function_stats *function = functions->pdata[i];

		if (function->slowest_thread && score(function) > at_least &&
		    !is_trivial(query, function_max_ns(function),
				function_durations(function)->sum) &&
		    (!best || score(function) > score(best) + score(best) / 20))
			best = function;
	}
	if (!best)
		return false;
	*subject = call_subject(query, best->totals.symbol->name, best->slowest_thread,
				best->slowest_start, best->slowest_start + function_max_ns(best));
	subject->count = best->totals.calls;
	return true;
}

static bool choose_request(const struct query *query, struct subject *subject)
{
	const struct request_list *list = query->requests;
	struct request request;

	if (!list->slowest->len)
		return false;
	request_list_get(list, list->slowest, 0, &request);
	*subject = request_subject(query->requests, &request);
	subject->count -= g_hash_table_size(list->long_polls);
	return true;
}

/* It may be the service, its load, a mere timer for the recording, or something else altogether. */
static bool is_about_service(const struct query *query, const struct thread *command)
{
	const struct request_list *list = query->requests;
	u64 made = 0, served = 0, first = UINT64_MAX, last = 0;
	struct request request;

	for (guint i = 0; i < list->whole->len; i++) {
		request_list_get(list, list->whole, i, &request);
		made += descends_from(timeline_thread(query->timeline, request.client), command);
		served += descends_from(timeline_thread(query->timeline, request.thread), command);
		first = MIN(first, request.start);
		last = MAX(last, request.end);
	}
	if ((made && made < MIN_REQUESTS_UNDER_LOAD) || last - first < length_of(query) / 4)
		return false;
	return made || served || total_busy_ns(query, command) < length_of(query) / 20;
}

enum service_rank service_rank(const struct query *query)
{
	const struct histogram *durations = &query->requests->durations;
	const struct thread *command = covered_command(query);

	if (durations->count < MIN_REQUESTS_UNDER_LOAD || !query_has_scheduling(query) ||
	    (durations->max < length_of(query) / 100 * OUTLIER_MIN_PERCENT &&
	     durations->sum < total_busy_ns(query, NULL) / 100 * TRIVIAL_PERCENT))
		return SERVICE_NONE;
	return !command || is_about_service(query, command) ? SERVICE_FIRST : SERVICE_SECOND;
}

int subject_of_report(const struct query *query, struct subject *subject)
{
	const struct histogram *requests = &query->requests->durations;
	u64 excess = MIN(length_of(query) / 100 * OUTLIER_MIN_PERCENT, NSEC_PER_MSEC);

	if (!query_has_scheduling(query))
		return 0;
	if (choose_call(query, excess_ns, excess, subject) ||
	    (service_rank(query) == SERVICE_FIRST && choose_request(query, subject)))
		return 1;
	if (!covered_command(query) &&
	    (choose_call(query, longest_ns, 0, subject) ||
	     (!is_trivial(query, requests->max, requests->sum) && choose_request(query, subject))))
		return 1;
	/* A report has more to say than a path, so one that is empty is no failure. */
	return (query->scope.filter.wants ? subject_of_thread : subject_of_busiest)(query,
										    subject) > 0;
}

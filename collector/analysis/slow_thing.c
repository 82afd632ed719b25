// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/slow_thing.h"

#include "analysis/path_private.h"
#include "base/units.h"

/* An outlier takes this many times the median, and a millisecond or this part of the trace more. */
#define OUTLIER_FACTOR 3
#define OUTLIER_MIN_PERCENT 2

static u64 excess_ns(const struct function_stats *function)
{
	const struct histogram *durations = function_durations(function);
	u64 median = histogram_percentile(durations, 50);

	return durations->max >= OUTLIER_FACTOR * median ? durations->max - median : 0;
}

static bool choose_call(const GPtrArray *functions, u64 (*score)(const struct function_stats *),
			u64 at_least, struct slow_thing *thing)
{
	const struct function_stats *best = NULL;

	/* They come by total time, so a caller wins against the callee that made it slow. */
	for (guint i = 0; i < functions->len; i++) {
		const struct function_stats *function = functions->pdata[i];

		if (function->slowest_thread && score(function) > at_least &&
		    (!best || score(function) > score(best) + score(best) / 20))
			best = function;
	}
	if (!best)
		return false;
	thing->query.thread = best->slowest_thread;
	thing->query.from = best->slowest_start;
	thing->query.to = best->slowest_start + function_max_ns(best);
	thing->function = best->totals.symbol->name;
	thing->title = best->totals.calls > 1 ?
			       g_strdup_printf("%s, slowest of %s calls", thing->function,
					       COUNT(best->totals.calls)) :
			       g_strdup(thing->function);
	return true;
}

static u64 longest_ns(const struct function_stats *function)
{
	return function_max_ns(function);
}

static bool choose_thread(struct paths *paths, const struct thread *thread, const char *title,
			  struct slow_thing *thing)
{
	if (!thread || !path_query_for_thread(paths, thread, &thing->query))
		return false;
	thing->title = g_strdup(title);
	return true;
}

static bool choose_reply(struct paths *paths, const struct thread_filter *filter,
			 struct slow_thing *thing)
{
	const struct reply *reply = messages_slowest_reply(paths->messages);

	if (!reply->thread || !thread_filter_wants(filter, reply->thread))
		return false;
	thing->query = (struct path_query){ reply->thread, reply->asked, reply->answered,
					    .of_reply = true };
	thing->title = g_strdup_printf("slowest of %s replies, on %s", COUNT(reply->nr_replies),
				       reply->socket->name);
	return true;
}

static const struct thread *busiest_thread(struct paths *paths, const struct thread_filter *filter)
{
	const struct timeline *timeline = paths->timeline;
	const struct thread *best = NULL;
	u64 best_ns = 0;

	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		const struct thread *thread = timeline_thread(timeline, i);
		struct times times;
		u64 ns;

		if (!states_life(timeline->states, thread) || !thread_filter_wants(filter, thread))
			continue;
		states_times(timeline->states, thread, timeline->end, &times);
		ns = times.ns[STATE_RUNNING] + times.ns[STATE_RUNNABLE] + times.ns[STATE_DISK];
		/* Any user thread comes before every kernel thread. */
		ns += thread->flags & WL_TASK_KERNEL ? 0 : timeline->end + 1;
		if (!best || ns > best_ns) {
			best = thread;
			best_ns = ns;
		}
	}
	return best;
}

bool slow_thing_find(struct paths *paths, const GPtrArray *functions,
		     const struct thread_filter *filter, struct slow_thing *thing)
{
	const struct thread *command = paths_command_thread(paths);
	u64 span = paths->timeline->end - paths->timeline->start;

	*thing = (struct slow_thing){};
	if (command && !thread_filter_wants(filter, command))
		command = NULL;
	return choose_call(functions, excess_ns,
			   MIN(span / 100 * OUTLIER_MIN_PERCENT, NSEC_PER_MSEC), thing) ||
	       choose_thread(paths, command, "the command", thing) ||
	       choose_call(functions, longest_ns, 0, thing) || choose_reply(paths, filter, thing) ||
	       choose_thread(paths, busiest_thread(paths, filter), "the busiest thread", thing);
}

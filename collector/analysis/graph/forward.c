// SPDX-License-Identifier: GPL-2.0-only
/*
 * All links in time order, for a walk forwards.
 *
 *	A  ....|1 ======== ....|3 ====
 *	B  ==== ....|2 ====== read|4 ==
 *
 * Each actor has two cursors: one over its sleeps (1, 2, 3), and one over the
 * data that it read without having slept for it (4). They are merged by the time
 * at which the actor went on, so memory grows only with the number of actors, and
 * with the number of parts in the longest wait.
 */
#include "analysis/goroutines/goroutines.h"
#include "analysis/graph/provider.h"
#include "base/ranking.h"

/* Sleeps whose links are worked out at a time, from the last to the first. */
#define BATCH_SLEEPS 64

struct cursor {
	const struct thread *thread;
	bool over_reads;
	u64 next; /* in the series */
	u64 last_read;
	GArray *ready; /* struct link, the earliest last */
};

static const struct link *head(const struct cursor *cursor)
{
	return &g_array_index(cursor->ready, struct link, cursor->ready->len - 1);
}

static int earliest_first(const void *a, const void *b, void *unused)
{
	const struct cursor *first = a, *second = b;

	return least_first(head(first)->resumed, head(second)->resumed) ?:
		       least_first(2ULL * first->thread->index + first->over_reads,
				   2ULL * second->thread->index + second->over_reads);
}

/* A batch ends where no later link can reach back into it: after the last part of a wait. */
static u64 end_of_batch(struct graph *graph, const struct cursor *cursor, struct series *states)
{
	u64 last = MIN(cursor->next + BATCH_SLEEPS, series_count(states)) - 1;
	struct interval interval;

	if (!series_get(states, last, &interval) || !interval.end)
		return last + 1;
	return MAX(last + 1,
		   series_count_until(
			   states, end_of_parts(graph, cursor->thread->index, interval.end) - 1));
}

/* Only a wait's last part knows how far back it reaches, so each batch is gone through backwards. */
static void fill_from_sleeps(struct graph *graph, struct cursor *cursor)
{
	struct series *states = timeline_states(graph->timeline, cursor->thread);

	while (!cursor->ready->len && cursor->next < series_count(states)) {
		u64 end = end_of_batch(graph, cursor, states), joined_since = UINT64_MAX;
		struct sleep_context context = { .acted_at = UINT64_MAX, .between_threads = true };
		struct interval interval;
		struct link link;

		for (u64 i = end; i-- > cursor->next && series_get(states, i, &interval);) {
			bool joined = interval.start >= joined_since &&
				      interval.start < interval.end;

			/* A parent needs each of its children, not only the last. */
			if (!state_is_sleep(interval.state) ||
			    (joined && !graph_ended_by_exit(graph, &interval)))
				continue;
			context.floor = joined ? interval.start : 0;
			graph_link_of_sleep(graph, cursor->thread->index, &interval, &context,
					    &link);
			link.sent = MIN(link.sent, link.resumed);
			g_array_append_val(cursor->ready, link);
			joined_since = MIN(joined_since, link.since);
		}
		cursor->next = end;
	}
}

/* Whether a sleep's link stands for this one already: one that it ended, or only just missed. */
static bool was_slept_for(struct graph *graph, const struct cursor *cursor, const struct link *link)
{
	struct sleep_context context = { .acted_at = UINT64_MAX, .between_threads = true };
	struct interval sleep = graph_interval_before(graph, link->target, link->arrived ?: 1);
	struct link slept;
	u64 ran;

	if (state_is_sleep(sleep.state) && link_ends_sleep(link, &sleep))
		return true;
	if (!sleep_before(graph, cursor->thread, link->resumed, cursor->last_read, &sleep, &ran) ||
	    sleep.state != STATE_TIMER)
		return false;
	context.floor = sleep.start;
	graph_link_of_sleep(graph, link->target, &sleep, &context, &slept);
	return slept.source == link->source;
}

static void fill_from_reads(struct graph *graph, struct cursor *cursor)
{
	struct read_ref read = { cursor->thread->index };
	struct link link;

	while (!cursor->ready->len) {
		read.index = cursor->next++;
		if (!graph_link_of_request(graph, read, &link))
			return;
		link.since = link.resumed;
		if (graph_has_history(graph, link.source) && link.source != link.target &&
		    !was_slept_for(graph, cursor, &link))
			g_array_append_val(cursor->ready, link);
		cursor->last_read = link.resumed;
	}
}

static void cursor_destroy(void *object)
{
	struct cursor *cursor = object;

	g_array_unref(cursor->ready);
	g_free(cursor);
}

/* False at the cursor's end. */
static bool fill(struct graph *graph, struct cursor *cursor)
{
	(cursor->over_reads ? fill_from_reads : fill_from_sleeps)(graph, cursor);
	return cursor->ready->len;
}

static void add_cursor(struct graph *graph, GSequence *cursors, const struct thread *thread,
		       bool over_reads)
{
	struct cursor *cursor = g_new0(struct cursor, 1);

	cursor->thread = thread;
	cursor->over_reads = over_reads;
	cursor->ready = g_array_new(FALSE, FALSE, sizeof(struct link));
	if (fill(graph, cursor))
		g_sequence_insert_sorted(cursors, cursor, earliest_first, NULL);
	else
		cursor_destroy(cursor);
}

static u32 carrier_of(const struct timeline *timeline, u32 actor, u64 time)
{
	return actor == NO_INDEX ?
		       actor :
		       goroutine_carrier(timeline, timeline_thread(timeline, actor), time)->index;
}

static void visit_between_threads(struct graph *graph, struct link link,
				  void (*visit)(void *context, const struct link *link),
				  void *context)
{
	link.source = carrier_of(graph->timeline, link.source, link.sent);
	link.target = carrier_of(graph->timeline, link.target, link.resumed);
	if (link.source != link.target || link.kind != LINK_MESSAGE)
		visit(context, &link);
}

void graph_each_link(struct graph *graph, u64 from, u64 to,
		     void (*visit)(void *context, const struct link *link), void *context)
{
	g_autoptr(GSequence) cursors = g_sequence_new(cursor_destroy);

	for (u32 actor = 0; actor < graph->timeline->catalog->threads->len; actor++) {
		const struct thread *thread = timeline_thread(graph->timeline, actor);

		if (!thread->goroutine)
			add_cursor(graph, cursors, thread, false);
		add_cursor(graph, cursors, thread, true);
	}
	while (!g_sequence_is_empty(cursors)) {
		GSequenceIter *first = g_sequence_get_begin_iter(cursors);
		struct cursor *cursor = g_sequence_get(first);

		if (head(cursor)->resumed > to)
			break;
		if (head(cursor)->resumed >= from)
			visit_between_threads(graph, *head(cursor), visit, context);
		g_array_set_size(cursor->ready, cursor->ready->len - 1);
		if (fill(graph, cursor))
			g_sequence_sort_changed(first, earliest_first, NULL);
		else
			g_sequence_remove(first);
	}
}

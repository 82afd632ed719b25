// SPDX-License-Identifier: GPL-2.0-only
#include "query/threads.h"

#include "base/ranking.h"
#include "query/surroundings.h"

const char *const thread_order_names[NR_THREAD_ORDERS] = {
	"running", "runnable", "blocked", "disk", "network", "tid",
};

static u64 rank_of(const struct thread_row *row, enum thread_order order)
{
	static const enum state states[NR_THREAD_ORDERS] = {
		[THREADS_BY_RUNNING] = STATE_RUNNING,
		[THREADS_BY_RUNNABLE] = STATE_RUNNABLE,
		[THREADS_BY_DISK] = STATE_DISK,
		[THREADS_BY_NETWORK] = STATE_NETWORK,
	};

	if (order == THREADS_BY_TID)
		return UINT32_MAX - row->thread->tid;
	return order == THREADS_BY_BLOCKED ? times_asleep(&row->times) :
					     row->times.ns[states[order]];
}

static int highest_first(const void *a, const void *b)
{
	const struct thread_row *first = a, *second = b;

	return most_first(first->rank, second->rank);
}

static void row_release(void *object)
{
	struct thread_row *row = object;

	g_clear_pointer(&row->reasons, g_array_unref);
	g_clear_pointer(&row->surroundings, surroundings_put);
}

GArray *thread_rows(const struct query *query, enum thread_order order)
{
	const struct timeline *timeline = query->timeline;
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct thread_row));

	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		struct thread_row row = { .thread = timeline_thread(timeline, i) };

		if (!query_covers(query, row.thread))
			continue;
		row.life = states_life(timeline->states, row.thread);
		states_times(timeline->states, row.thread, timeline->end, &row.times);
		row.rank = rank_of(&row, order);
		g_array_append_val(rows, row);
	}
	g_array_set_clear_func(rows, row_release);
	g_array_sort(rows, highest_first);
	return rows;
}

int thread_rows_add_reasons(struct query *query, GArray *rows)
{
	struct surroundings *around;
	int err = surroundings_get_for_reasons(query, &around);
	const struct query *source = around ? around->query : query;
	struct graph *graph;

	if (err || !source->reasons)
		return err;
	graph = source->paths && reasons_may_be_on_links(source->reasons) ? source->graph : NULL;
	for (guint i = 0; i < rows->len; i++) {
		struct thread_row *row = &g_array_index(rows, struct thread_row, i);
		const struct thread *thread = surroundings_outer(around, row->thread);

		if (thread)
			row->reasons = thread_reasons(source->reasons, graph, thread,
						      MAX(row->life->start, query->timeline->start),
						      MIN(row->life->end, query->timeline->end));
		if (row->reasons && around)
			row->surroundings = g_rc_box_acquire(around);
	}
	g_clear_pointer(&around, surroundings_put);
	return query_error(query);
}

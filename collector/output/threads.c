// SPDX-License-Identifier: GPL-2.0-only
#include "output/threads.h"

#include "base/ranking.h"
#include "base/units.h"
#include "output/path_json.h"
#include "output/table.h"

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

GArray *thread_rows(const struct timeline *timeline, const struct thread_filter *filter,
		    enum thread_order order)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct thread_row));

	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		struct thread_row row = { .thread = timeline_thread(timeline, i) };

		row.life = states_life(timeline->states, row.thread);
		if (!row.life || !thread_filter_wants(filter, row.thread) ||
		    (timeline->start && row.life->end == timeline->start))
			continue;
		states_times(timeline->states, row.thread, timeline->end, &row.times);
		row.rank = rank_of(&row, order);
		g_array_append_val(rows, row);
	}
	g_array_sort(rows, highest_first);
	return rows;
}

static void add_times(struct table *table, const struct times *times)
{
	table_duration(table, times->ns[STATE_RUNNING]);
	table_duration(table, times->ns[STATE_RUNNABLE]);
	table_duration(table, times_asleep(times));
	table_duration(table, times->ns[STATE_TIMER]);
	table_duration(table, times->ns[STATE_DISK]);
	table_duration(table, times->ns[STATE_NETWORK]);
	table_duration(table, times->ns[STATE_UNKNOWN]);
}

struct left_out {
	u64 threads;
	struct times times;
};

static void add_left_out(struct table *table, const struct left_out *sum, const char *kind)
{
	if (!sum->threads)
		return;
	table_cell(table, "%s", "");
	table_cell(table, "%s", "");
	add_times(table, &sum->times);
	table_cell(table, "(%s %s thread%s)", COUNT(sum->threads), kind,
		   sum->threads == 1 ? "" : "s");
}

void threads_print(struct catalog *catalog, const GArray *rows, u64 limit, bool kernel_threads)
{
	struct table *table = table_create(">pid", ">tid", ">running", ">runnable", ">blocked",
					   ">(timer", ">disk", ">network)", ">unknown", "name",
					   NULL);
	struct left_out kernel = {}, more = {};
	u64 shown = 0;

	for (guint i = 0; i < rows->len; i++) {
		const struct thread_row *row = &g_array_index(rows, struct thread_row, i);
		const struct thread *thread = row->thread;
		bool hidden = thread->flags & WL_TASK_KERNEL && !kernel_threads;
		struct left_out *sum = hidden ? &kernel : &more;

		if (hidden || (limit && shown == limit)) {
			sum->threads++;
			for (int state = 0; state < NR_STATES; state++)
				sum->times.ns[state] += row->times.ns[state];
			continue;
		}
		shown++;
		table_cell(table, "%u", thread->process->pid);
		table_cell(table, "%u", thread->tid);
		add_times(table, &row->times);
		table_cell(table, "%s%s%s", thread->comm, catalog->nr_hosts > 1 ? "@" : "",
			   catalog->nr_hosts > 1 ? host_label(catalog, thread->host) : "");
	}
	add_left_out(table, &more, "more");
	add_left_out(table, &kernel, "kernel");
	table_print(table);
}

void threads_json(struct json *json, struct catalog *catalog, const GArray *rows, u64 limit)
{
	json_begin_array(json, "threads");
	for (guint i = 0; i < rows->len && (!limit || i < limit); i++) {
		const struct thread_row *row = &g_array_index(rows, struct thread_row, i);

		json_begin_object(json, NULL);
		thread_identity_json(json, catalog, row->thread);
		json_put_string(json, "command_line", row->thread->process->command_line);
		json_put_bool(json, "kernel", row->thread->flags & WL_TASK_KERNEL);
		json_put_uint(json, "start_ns", row->life->start);
		json_put_uint(json, "end_ns", row->life->end);
		json_put_uint(json, "running_ns", row->times.ns[STATE_RUNNING]);
		json_put_uint(json, "runnable_ns", row->times.ns[STATE_RUNNABLE]);
		json_put_uint(json, "blocked_ns", times_asleep(&row->times));
		json_put_uint(json, "unknown_ns", row->times.ns[STATE_UNKNOWN]);
		json_begin_object(json, "blocked_by");
		for (int state = STATE_TIMER; state <= STATE_BLOCKED; state++)
			json_put_uint(json, state == STATE_BLOCKED ? "thread" : state_names[state],
				      row->times.ns[state]);
		json_end_object(json);
		json_put_uint(json, "sleeps", row->life->sleeps);
		json_put_uint(json, "preemptions", row->life->preemptions);
		json_end_object(json);
	}
	json_end_array(json);
}

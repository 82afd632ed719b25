// SPDX-License-Identifier: GPL-2.0-only
#include "output/system/threads.h"

#include "base/units.h"
#include "output/format/table.h"
#include "output/path/path_json.h"
#include "output/reasons/thread_reasons.h"
#include "output/system/cgroups.h"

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

static void add_name(struct table *table, struct catalog *catalog, const struct thread *thread)
{
	g_autofree char *owner = thread_owner_text(catalog, thread);

	table_cell(table, "%s%s%s%s%s", thread->comm, catalog->nr_hosts > 1 ? "@" : "",
		   catalog->nr_hosts > 1 ? host_label(catalog, thread->host) : "",
		   owner ? " in " : "", owner ?: "");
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
		add_name(table, catalog, thread);
	}
	add_left_out(table, &more, "more");
	add_left_out(table, &kernel, "kernel");
	table_print(table);
	thread_reasons_print(catalog, rows, limit, kernel_threads);
}

void threads_print_missed(u64 switches)
{
	if (switches)
		printf("\n%s switch%s never reached the trace; the time around %s is unknown\n",
		       COUNT(switches), switches == 1 ? "" : "es", switches == 1 ? "it" : "them");
}

void threads_json(struct json *json, struct catalog *catalog, const GArray *rows, u64 limit)
{
	json_begin_array(json, "threads");
	for (guint i = 0; i < rows->len && (!limit || i < limit); i++) {
		const struct thread_row *row = &g_array_index(rows, struct thread_row, i);

		json_begin_object(json, NULL);
		thread_identity_json(json, catalog, row->thread);
		json_put_string(json, "command_line", row->thread->process->command_line);
		file_json(json, catalog, row->thread->process);
		thread_cgroup_json(json, catalog, row->thread);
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
		thread_reasons_json(json, catalog, row);
		json_put_uint(json, "sleeps", row->life->sleeps);
		json_put_uint(json, "preemptions", row->life->preemptions);
		json_end_object(json);
	}
	json_end_array(json);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "output/system/syscalls.h"

#include "base/errno_name.h"
#include "base/units.h"
#include "output/system/views.h"

#define TOP_SYSCALLS 20
#define BAR_COLUMNS 8

static void add_row(struct table *table, const struct syscall_row *row, u64 most_ns)
{
	g_autofree char *bar =
		plot_bar((double)row->wall_ns / (double)MAX(most_ns, 1), BAR_COLUMNS);
	g_autoptr(GString) errors = g_string_new(NULL);

	for (guint i = 0; i < row->by_errno->len; i++) {
		const struct errno_count *error = &g_array_index(row->by_errno, typeof(*error), i);

		g_string_append_printf(errors, "%s%s %s", i ? ", " : "", COUNT(error->count),
				       errno_name(error->ret));
	}
	table_cell(table, "%s", row->name);
	table_count(table, row->calls);
	table_duration(table, row->wall_ns);
	table_cell(table, "%s", bar);
	table_percentiles(table, &row->latency);
	table_duration(table, row->latency.max);
	if (row->unsized_messages)
		table_cell(table, "%s", "unknown");
	else
		table_cell(table, "%s", row->bytes ? SIZE(row->bytes) : "");
	table_cell(table, "%s", errors->str);
}

static void print_failures(const struct syscall_stats *stats, struct catalog *catalog, bool all)
{
	struct table *table = NULL;
	size_t shown = 0;

	for (guint i = 0; i < stats->failures->len && (all || shown < TOP_ROWS); i++) {
		const struct syscall_failure *failure = stats->failures->pdata[i];

		if (!all && syscall_failure_is_routine(failure))
			continue;
		if (!shown++)
			table = table_create("failed", "error", ">times", "process", "on", NULL);
		table_cell(table, "%s", failure->name);
		table_cell(table, "%s", errno_name(failure->ret));
		table_count(table, failure->count);
		table_process(table, catalog, failure->thread);
		table_cell(table, "%s", failure->subject);
	}
	if (!table)
		return;
	putchar('\n');
	table_print_top(table, shown, stats->failures->len);
	if (stats->failures_left_out)
		printf("%s more failures are only counted above\n",
		       COUNT(stats->failures_left_out));
}

void syscalls_print(const struct syscall_stats *stats, struct catalog *catalog, bool all)
{
	struct table *table = table_create("syscall", ">calls", ">time", "", ">median", ">p99",
					   ">max", ">bytes", "errors", NULL);
	struct syscall_row *const *rows = (struct syscall_row *const *)stats->rows->pdata;
	size_t shown = all ? stats->rows->len : MIN(stats->rows->len, TOP_SYSCALLS);

	for (size_t i = 0; i < shown; i++)
		add_row(table, rows[i], rows[0]->wall_ns);
	table_print_top(table, shown, stats->rows->len);
	print_failures(stats, catalog, all);
}

static void put_row(struct json *json, const struct syscall_row *row)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", row->name);
	json_put_uint(json, "calls", row->calls);
	json_put_uint(json, "errors", row->errors);
	json_put_uint(json, "wall_ns", row->wall_ns);
	if (row->traits->transfer) {
		json_put_uint(json, "bytes", row->bytes);
		json_put_uint(json, "unsized_messages", row->unsized_messages);
	}
	json_begin_object(json, "errors_by_name");
	for (guint i = 0; i < row->by_errno->len; i++) {
		const struct errno_count *error = &g_array_index(row->by_errno, typeof(*error), i);

		json_put_uint(json, errno_name(error->ret), error->count);
	}
	json_end_object(json);
	json_put_histogram(json, "latency", &row->latency);
	json_end_object(json);
}

static void put_failure(struct json *json, const struct syscall_failure *failure)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", failure->name);
	json_put_string(json, "error", errno_name(failure->ret));
	json_put_string(json, "object", failure->subject);
	json_put_uint(json, "count", failure->count);
	json_put_uint(json, "last_ns", failure->time);
	json_put_uint(json, "host", failure->thread->host);
	json_put_process(json, failure->thread);
	json_put_bool(json, "routine", syscall_failure_is_routine(failure));
	json_end_object(json);
}

void syscalls_json(struct json *json, const struct syscall_stats *stats, u64 limit)
{
	json_begin_array(json, "syscalls");
	for (guint i = 0; i < stats->rows->len; i++)
		put_row(json, stats->rows->pdata[i]);
	json_end_array(json);
	json_begin_array(json, "failures");
	for (guint i = 0; i < stats->failures->len && (!limit || i < limit); i++)
		put_failure(json, stats->failures->pdata[i]);
	json_end_array(json);
	json_put_uint(json, "failures_left_out", stats->failures_left_out);
}

void syscalls_print_json(const struct syscall_stats *stats)
{
	struct json *json = json_begin_answer();

	syscalls_json(json, stats, 0);
	json_end_answer(json);
}

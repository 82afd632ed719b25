// SPDX-License-Identifier: GPL-2.0-only
/* The verbs threads, syscalls and heap, over the selection. */
#include "output/heap_report.h"
#include "output/syscalls.h"
#include "output/threads.h"
#include "viewer/api.h"
#include "viewer/pass.h"

#define FAILURES_LISTED 200
#define HEAP_STACKS_LISTED 100
#define LEAK_STEPS 128

static int answer_threads(struct model *model, const struct query *query, struct json *json)
{
	struct pass pass;
	int err = pass_begin(&pass, model, query);

	if (err)
		return err;
	err = pass_read(&pass);
	if (!err) {
		g_autoptr(GArray)
			rows = thread_rows(pass.timeline, &pass.filter, THREADS_BY_RUNNING);

		threads_json(json, pass.trace->catalog, rows, API_MAX_ROWS);
		json_put_uint(json, "nr_threads", rows->len);
	}
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(threads, answer_threads, true);

static int answer_syscalls(struct model *model, const struct query *query, struct json *json)
{
	struct syscall_stats *stats;
	struct pass pass;
	int err = pass_begin(&pass, model, query);

	if (err)
		return err;
	stats = syscall_stats_create(pass.timeline, pass.filter);
	err = pass_read(&pass);
	if (!err) {
		syscalls_json(json, stats, FAILURES_LISTED);
		json_put_uint(json, "nr_failures", stats->failures->len);
	}
	syscall_stats_destroy(stats);
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(syscalls, answer_syscalls, true);

/* How much of what is live at the end had been allocated by each step of the span. */
static void put_leak_history(struct json *json, const struct heap_report *report)
{
	g_autoptr(GPtrArray) blocks = heap_blocks(report->heap);
	u64 length = report->end - MIN(report->end, report->since), bytes = 0;
	guint next = 0;

	json_begin_array(json, "leak_history");
	for (u64 step = 1; step <= LEAK_STEPS; step++) {
		u64 until = report->since + (u64)((unsigned __int128)length * step / LEAK_STEPS);

		for (; next < blocks->len; next++) {
			const struct heap_block *block = blocks->pdata[next];

			if (block->time > until)
				break;
			bytes += block->stands_for.bytes;
		}
		json_put_uint(json, NULL, bytes);
	}
	json_end_array(json);
}

static int answer_heap(struct model *model, const struct query *query, struct json *json)
{
	struct heap_report report = {};
	struct pass pass;
	int err = pass_begin(&pass, model, query);

	if (err)
		return err;
	/* What is allocated at the span's end depends on all that came before. */
	report.since = pass.trace->from < pass.trace->to ? pass.trace->from : 0;
	trace_set_window(pass.trace, 0, pass.trace->to);
	report.heap = heap_create(pass.trace, &(struct heap_options){ report.since, pass.filter });
	heap_listen(report.heap, pass.timeline);
	err = pass_read(&pass);
	if (!err) {
		report.end = pass.timeline->end;
		report.sites = heap_report_sites(report.heap, report.since);
		heap_report_json(json, &report, HEAP_STACKS_LISTED);
		put_leak_history(json, &report);
		json_put_uint(json, "nr_stacks", report.sites->len);
		g_ptr_array_unref(report.sites);
	}
	heap_destroy(report.heap);
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(heap, answer_heap, true);

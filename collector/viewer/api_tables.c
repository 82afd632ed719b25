// SPDX-License-Identifier: GPL-2.0-only
/* The verbs threads, syscalls and heap, over the selection. */
#include "output/heap_report.h"
#include "output/system/syscalls.h"
#include "output/system/threads.h"
#include "viewer/api.h"
#include "viewer/pass.h"

#define FAILURES_LISTED 200
#define HEAP_STACKS_LISTED 100
#define LEAK_STEPS 128

static int answer_threads(struct model *model, const struct params *params, struct json *json)
{
	struct pass pass;
	int err = pass_begin(&pass, model, params, NEED_REASONS);

	if (err)
		return err;
	err = pass_read(&pass);
	if (!err) {
		g_autoptr(GArray) rows = thread_rows(pass.query, THREADS_BY_RUNNING);

		err = thread_rows_add_reasons(pass.query, rows);
		threads_json(json, pass.trace->catalog, rows, API_MAX_ROWS);
		json_put_uint(json, "nr_threads", rows->len);
	}
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(threads, answer_threads, true);

static int answer_syscalls(struct model *model, const struct params *params, struct json *json)
{
	struct pass pass;
	int err = pass_begin(&pass, model, params, NEED_SYSCALL_STATS);

	if (err)
		return err;
	err = pass_read(&pass);
	if (!err) {
		syscalls_json(json, pass.query->syscall_stats, FAILURES_LISTED);
		json_put_uint(json, "nr_failures", pass.query->syscall_stats->failures->len);
	}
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

static int answer_heap(struct model *model, const struct params *params, struct json *json)
{
	struct heap_report report = {};
	struct pass pass;
	int err = pass_begin(&pass, model, params, NEED_WHOLE_HEAP);

	if (err)
		return err;
	report.heap = pass.query->heap;
	report.since = pass.query->heap_since;
	err = pass_read(&pass);
	if (!err) {
		report.end = pass.query->timeline->end;
		report.sites = heap_report_sites(report.heap, report.since);
		heap_report_json(json, &report, HEAP_STACKS_LISTED);
		put_leak_history(json, &report);
		json_put_uint(json, "nr_stacks", report.sites->len);
		g_ptr_array_unref(report.sites);
	}
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(heap, answer_heap, true);

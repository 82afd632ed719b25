// SPDX-License-Identifier: GPL-2.0-only
/*
 * The heap over the selection, and what the selection leaked. The two differ:
 *
 *	                |---- span ----|
 *	a	  +------------------------------	in use at its end, but older
 *	b	           +--------------+		in use at its end, but freed later
 *	c	                +----------------	in use, and leaked by the span
 */
#include "base/ranking.h"
#include "output/calls/stack_frames.h"
#include "output/heap_report.h"
#include "viewer/api.h"
#include "viewer/pass.h"

#define HEAP_STACKS_LISTED 100
#define LEAK_STEPS 128

/* How much of these blocks, which are oldest first, had been allocated by each step of a span. */
static void put_leak_history(struct json *json, const GPtrArray *blocks, u64 from, u64 to)
{
	u64 length = to - MIN(to, from), bytes = 0;
	guint next = 0;

	json_begin_array(json, "leak_history");
	for (u64 step = 1; step <= LEAK_STEPS; step++) {
		u64 until = from + (u64)((unsigned __int128)length * step / LEAK_STEPS);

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
		g_autoptr(GPtrArray) blocks = heap_blocks(report.heap);

		report.end = pass.query->timeline->end;
		report.sites = heap_report_sites(report.heap, report.since);
		heap_report_json(json, &report, HEAP_STACKS_LISTED);
		put_leak_history(json, blocks, report.since, report.end);
		json_put_uint(json, "nr_stacks", report.sites->len);
		g_ptr_array_unref(report.sites);
	}
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(heap, answer_heap, true);

struct leak {
	const struct heap_site *site;
	struct heap_amount amount;
};

static int largest_first(const void *left, const void *right)
{
	const struct leak *a = left, *b = right;

	return most_first(a->amount.bytes, b->amount.bytes) ?:
		       most_first(a->amount.count, b->amount.count);
}

/* The live blocks that were allocated in a span, oldest first. */
static GPtrArray *blocks_of_span(const struct heap *heap, u64 from, u64 to)
{
	g_autoptr(GPtrArray) live = heap_blocks(heap);
	GPtrArray *blocks = g_ptr_array_new();

	for (guint i = 0; i < live->len; i++) {
		struct heap_block *block = live->pdata[i];

		/* Events before the window all come at its start. */
		if ((!from || block->time > from) && block->time <= to)
			g_ptr_array_add(blocks, block);
	}
	return blocks;
}

/* A struct leak for each site that has one of the blocks, the largest first. */
static GArray *leaks_by_site(const struct heap *heap, const GPtrArray *blocks)
{
	GArray *leaks = g_array_new(FALSE, TRUE, sizeof(struct leak));

	g_array_set_size(leaks, heap->sites->len);
	for (guint i = 0; i < blocks->len; i++) {
		const struct heap_block *block = blocks->pdata[i];
		struct leak *leak = &g_array_index(leaks, struct leak, block->site->index);

		leak->site = block->site;
		leak->amount.bytes += block->stands_for.bytes;
		leak->amount.count += block->stands_for.count;
	}
	g_array_sort(leaks, largest_first);
	while (leaks->len && !g_array_index(leaks, struct leak, leaks->len - 1).site)
		g_array_set_size(leaks, leaks->len - 1);
	return leaks;
}

static void put_leak(struct json *json, const struct leak *leak)
{
	json_begin_object(json, NULL);
	json_put_uint(json, "pid", leak->site->process->pid);
	json_put_uint(json, "live_bytes", leak->amount.bytes);
	json_put_uint(json, "live_count", leak->amount.count);
	json_put_bool(json, "truncated", leak->site->stack && leak->site->stack->truncated);
	stack_frames_json(json, leak->site->stack);
	json_end_object(json);
}

static void put_leaks(struct json *json, const struct heap *heap, u64 from, u64 to)
{
	g_autoptr(GPtrArray) blocks = blocks_of_span(heap, from, to);
	g_autoptr(GArray) leaks = leaks_by_site(heap, blocks);
	struct heap_amount total = {};

	json_begin_array(json, "stacks");
	for (guint i = 0; i < leaks->len; i++) {
		const struct leak *leak = &g_array_index(leaks, struct leak, i);

		total.bytes += leak->amount.bytes;
		total.count += leak->amount.count;
		if (i < HEAP_STACKS_LISTED)
			put_leak(json, leak);
	}
	json_end_array(json);
	json_put_uint(json, "nr_stacks", leaks->len);
	json_put_uint(json, "live_bytes", total.bytes);
	json_put_uint(json, "live_count", total.count);
	json_put_uint(json, "start_ns", from);
	json_put_uint(json, "end_ns", to);
	json_put_bool(json, "incomplete", heap->incomplete);
	put_leak_history(json, blocks, from, to);
}

/* What was allocated in the span and never freed. */
static int answer_leaks(struct model *model, const struct params *params, struct json *json)
{
	const struct pass_options options = { .needs.parts = NEED_HEAP, .reads_on = true };
	u64 from = 0, to = UINT64_MAX;
	struct pass pass;
	int err = params_span(params, "span", &from, &to) ?:
			  pass_begin_with(&pass, model, params, &options);

	if (err)
		return err;
	err = pass_read(&pass);
	if (!err)
		put_leaks(json, pass.query->heap, pass.trace->from,
			  MIN(to, pass.query->timeline->end));
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(leaks, answer_leaks, true);

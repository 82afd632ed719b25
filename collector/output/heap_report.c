// SPDX-License-Identifier: GPL-2.0-only
#include "output/heap_report.h"

#include "base/ranking.h"
#include "base/text.h"
#include "base/units.h"
#include "output/calls/stack_frames.h"
#include "output/format/plot.h"
#include "output/format/table.h"
#include "output/format/terminal.h"

#define PLOT_COLUMNS 40
#define PLOTTED_THREADS 12

static const char *const source_names[] = {
	[HEAP_FROM_ALLOCATOR] = "allocator",
	[HEAP_FROM_MMAP] = "mmap",
	[HEAP_FROM_BRK] = "brk",
};

const char *heap_trend_name(enum heap_trend trend)
{
	static const char *const names[] = {
		[HEAP_STEADY] = "steady",
		[HEAP_GROWING] = "growing",
		[HEAP_INCOMPLETE] = "incomplete",
	};

	return names[trend];
}

static s64 change_in_bytes(const struct heap_site *site)
{
	return (s64)(site->live.bytes - site->at_since.bytes);
}

/* The sort is stable, so the growing ones keep their order. */
static int by_change(const void *left, const void *right)
{
	const struct heap_site *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->trend != HEAP_STEADY || b->trend != HEAP_STEADY)
		return (a->trend == HEAP_STEADY) - (b->trend == HEAP_STEADY);
	return (change_in_bytes(a) < change_in_bytes(b)) -
	       (change_in_bytes(a) > change_in_bytes(b));
}

GPtrArray *heap_report_sites(const struct heap *heap, u64 since)
{
	GPtrArray *sites = g_ptr_array_new();

	for (guint i = 0; i < heap->sites->len; i++) {
		struct heap_site *site = heap->sites->pdata[i];

		if (site->live.count || site->at_since.count)
			g_ptr_array_add(sites, site);
	}
	if (since)
		g_ptr_array_sort(sites, by_change);
	return sites;
}

static bool shows_stack(const struct heap_report *report, u64 number)
{
	return !report->only_stack || report->only_stack == number;
}

static void for_each_block(const struct heap_report *report,
			   void (*visit)(void *context, const struct heap_block *block, u32 stack),
			   void *context)
{
	g_autoptr(GPtrArray) blocks = heap_blocks(report->heap);
	u32 *numbers = g_new0(u32, report->heap->sites->len + 1);

	for (guint i = 0; i < report->sites->len; i++)
		numbers[((struct heap_site *)report->sites->pdata[i])->index] = i + 1;
	for (guint i = 0; i < blocks->len; i++) {
		const struct heap_block *block = blocks->pdata[i];
		u32 number = numbers[block->site->index];

		if (shows_stack(report, number) && (!report->since || block->time > report->since))
			visit(context, block, number);
	}
	g_free(numbers);
}

/* Text */

static const char *sign_of(s64 change)
{
	return change < 0 ? "-" : "+";
}

static u64 magnitude(s64 change)
{
	return change < 0 ? -(u64)change : (u64)change;
}

static void print_amount(struct heap_amount amount)
{
	printf("%s in %s block%s", SIZE(amount.bytes), COUNT(amount.count),
	       amount.count == 1 ? "" : "s");
}

static void print_change(struct heap_amount before, struct heap_amount after)
{
	s64 bytes = (s64)(after.bytes - before.bytes), count = (s64)(after.count - before.count);

	printf("%s%s and %s%s blocks, to ", sign_of(bytes), SIZE(magnitude(bytes)), sign_of(count),
	       COUNT(magnitude(count)));
}

static void print_summary(const struct heap_report *report)
{
	const struct heap *heap = report->heap;

	printf("%s", terminal_style(STYLE_BOLD));
	if (report->since) {
		printf("from %s to %s: ", DURATION(report->since), DURATION(report->end));
		print_change(heap->at_since, heap->live);
	} else {
		printf("live at %s: ", DURATION(report->end));
	}
	print_amount(heap->live);
	printf("%s\npeak %s at %s; allocated ", terminal_style(STYLE_PLAIN), SIZE(heap->peak_bytes),
	       DURATION(heap->peak_time));
	print_amount(heap->allocated);
	printf("\n");
	if (heap->incomplete)
		printf("incomplete: events were lost, so blocks shown as live may have been freed\n");
	if (heap->estimated)
		printf("allocations were sampled: counts and sizes are estimates\n");
	if (heap->attached_late)
		printf("attached to a running process: earlier allocations are unknown\n");
}

static char *process_name(const struct heap *heap, const struct process *process)
{
	for (guint i = 0; i < heap->threads->len; i++) {
		const struct thread *thread =
			((struct heap_thread *)heap->threads->pdata[i])->thread;

		if (thread->process == process)
			return text_printable(thread->comm);
	}
	return g_strdup("");
}

static void print_untracked(const struct heap *heap)
{
	for (guint i = 0; i < heap->untracked->len; i++) {
		const struct heap_untracked *untracked =
			&g_array_index(heap->untracked, struct heap_untracked, i);

		printf("%s%s%s: process %u grew by at least %s that no recorded call explains\n",
		       terminal_style(untracked->growing ? STYLE_RED : STYLE_BOLD),
		       untracked->growing ? "untracked and growing" : "untracked",
		       terminal_style(STYLE_PLAIN), untracked->process->pid,
		       SIZE(untracked->bytes));
	}
}

static void print_site(const struct heap_report *report, const struct heap_site *site, u32 number)
{
	g_autofree char *name = process_name(report->heap, site->process);
	u32 depth = site->stack ? site->stack->depth : 0;
	u32 shown = report->max_frames && !report->only_stack ? MIN(depth, report->max_frames) :
								depth;

	printf("\n%3u  %s%s%s  ", number,
	       terminal_style(site->trend == HEAP_GROWING ? STYLE_RED : STYLE_BOLD),
	       heap_trend_name(site->trend), terminal_style(STYLE_PLAIN));
	if (report->since)
		print_change(site->at_since, site->live);
	print_amount(site->live);
	if (site->source != HEAP_FROM_ALLOCATOR)
		printf(" from %s", source_names[site->source]);
	if (site->trend != HEAP_STEADY)
		printf(", +%s/s", SIZE(site->bytes_per_second));
	printf("  %s/%u\n", name, site->process->pid);
	if (depth)
		stack_frames_print(site->stack, shown);
	else
		printf("      (no stack)\n");
}

static void print_sites(const struct heap_report *report)
{
	struct heap_amount rest = {};
	u64 shown = 0, hidden = 0;

	for (guint i = 0; i < report->sites->len; i++) {
		const struct heap_site *site = report->sites->pdata[i];

		if (!shows_stack(report, i + 1))
			continue;
		if (!report->max_stacks || shown++ < report->max_stacks) {
			print_site(report, site, i + 1);
			continue;
		}
		hidden++;
		rest.count += site->live.count;
		rest.bytes += site->live.bytes;
	}
	if (!hidden)
		return;
	printf("\n%s more stack%s: ", COUNT(hidden), hidden == 1 ? "" : "s");
	print_amount(rest);
	printf("; --top 0 lists all\n");
}

static void plot_cell(struct table *table, struct heap *heap, struct gauge *history)
{
	const u64 *peaks = gauge_peaks(history, &heap->scale);
	u32 steps = heap->scale.step + 1;
	g_autofree char *plot = NULL;
	double values[PLOT_COLUMNS];

	for (u32 column = 0; column < PLOT_COLUMNS; column++) {
		u32 step = column * steps / PLOT_COLUMNS;
		u64 value = peaks[step];

		while (++step < (column + 1) * steps / PLOT_COLUMNS)
			value = MAX(value, peaks[step]);
		values[column] = (double)value;
	}
	plot = plot_sparkline(values, PLOT_COLUMNS, 0);
	table_cell(table, "%s", plot);
}

static int by_peak(const void *left, const void *right)
{
	const struct heap_thread *a = *(void *const *)left, *b = *(void *const *)right;

	return most_first(a->peak_bytes, b->peak_bytes);
}

static void print_threads(const struct heap_report *report)
{
	struct heap *heap = report->heap;
	g_autofree char *span = g_strdup_printf("use from %s to %s, each to its own peak",
						DURATION(report->since), DURATION(report->end));
	struct table *table = table_create("allocated by", ">live", ">peak", span, NULL);
	guint shown = report->max_stacks ? MIN(heap->threads->len, PLOTTED_THREADS) :
					   heap->threads->len;

	g_ptr_array_sort(heap->threads, by_peak);
	if (heap->threads->len != 1) {
		table_cell(table, "all threads");
		table_cell(table, "%s", SIZE(heap->live.bytes));
		table_cell(table, "%s", SIZE(heap->peak_bytes));
		plot_cell(table, heap, heap->history);
	}
	for (guint i = 0; i < shown; i++) {
		const struct heap_thread *owner = heap->threads->pdata[i];

		table_cell(table, "%s/%u", owner->thread->comm, owner->thread->tid);
		table_cell(table, "%s", SIZE(owner->live.bytes));
		table_cell(table, "%s", SIZE(owner->peak_bytes));
		plot_cell(table, heap, owner->history);
	}
	printf("\n");
	table_print(table);
	if (shown < heap->threads->len)
		printf("%s more threads; --top 0 lists all\n", COUNT(heap->threads->len - shown));
}

/* Row by row, as there may be millions. */
static void print_block(void *context, const struct heap_block *block, u32 stack)
{
	g_autofree char *comm = text_printable(block->owner->thread->comm);

	printf("%5" PRIu64 ".%09" PRIu64 "s  %#16" PRIx64 "  %12" PRIu64 "  %5u  %s/%u\n",
	       block->time / NSEC_PER_SEC, block->time % NSEC_PER_SEC, block->address, block->bytes,
	       stack, comm, block->owner->thread->tid);
}

void heap_report_print(const struct heap_report *report)
{
	print_summary(report);
	print_untracked(report->heap);
	print_sites(report);
	if (report->blocks) {
		printf("\n%16s  %16s  %12s  %5s  thread\n", "time", "address", "bytes", "stack");
		for_each_block(report, print_block, NULL);
	} else if (!report->only_stack) {
		print_threads(report);
	}
}

/* JSON */

static void put_amounts(struct json *json, struct heap_amount live, struct heap_amount allocated)
{
	json_put_uint(json, "live_bytes", live.bytes);
	json_put_uint(json, "live_count", live.count);
	json_put_uint(json, "allocated_bytes", allocated.bytes);
	json_put_uint(json, "allocated_count", allocated.count);
}

static void put_change(struct json *json, struct heap_amount before, struct heap_amount after)
{
	json_put_int(json, "change_bytes", (s64)(after.bytes - before.bytes));
	json_put_int(json, "change_count", (s64)(after.count - before.count));
}

static void put_history(struct json *json, struct heap *heap, struct gauge *history)
{
	const u64 *peaks = gauge_peaks(history, &heap->scale);

	json_begin_array(json, "history");
	for (u32 step = 0; step <= heap->scale.step; step++)
		json_put_uint(json, NULL, peaks[step]);
	json_end_array(json);
}

static void put_site(struct json *json, const struct heap_site *site, u32 number)
{
	json_begin_object(json, NULL);
	json_put_uint(json, "number", number);
	json_put_uint(json, "pid", site->process->pid);
	put_amounts(json, site->live, site->allocated);
	put_change(json, site->at_since, site->live);
	json_put_bool(json, "growing", site->trend == HEAP_GROWING);
	json_put_string(json, "verdict", heap_trend_name(site->trend));
	json_put_int(json, "bytes_per_second", site->bytes_per_second);
	json_put_string(json, "source", source_names[site->source]);
	json_put_bool(json, "truncated", site->stack && site->stack->truncated);
	stack_frames_json(json, site->stack);
	json_end_object(json);
}

static void put_identity(struct json *json, const struct thread *thread)
{
	json_put_uint(json, "pid", thread->process->pid);
	json_put_uint(json, "tid", thread->tid);
	json_put_string(json, "comm", thread->comm);
}

static void put_block(void *json, const struct heap_block *block, u32 stack)
{
	json_begin_object(json, NULL);
	json_put_uint(json, "time_ns", block->time);
	json_put_uint(json, "address", block->address);
	json_put_uint(json, "bytes", block->bytes);
	json_put_uint(json, "stack", stack);
	put_identity(json, block->owner->thread);
	json_end_object(json);
}

static void put_threads(struct json *json, struct heap *heap)
{
	json_begin_array(json, "threads");
	for (guint i = 0; i < heap->threads->len; i++) {
		const struct heap_thread *owner = heap->threads->pdata[i];

		json_begin_object(json, NULL);
		put_identity(json, owner->thread);
		put_amounts(json, owner->live, owner->allocated);
		json_put_uint(json, "peak_bytes", owner->peak_bytes);
		put_history(json, heap, owner->history);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_untracked(struct json *json, const struct heap *heap)
{
	json_begin_array(json, "untracked");
	for (guint i = 0; i < heap->untracked->len; i++) {
		const struct heap_untracked *untracked =
			&g_array_index(heap->untracked, struct heap_untracked, i);

		json_begin_object(json, NULL);
		json_put_uint(json, "pid", untracked->process->pid);
		json_put_uint(json, "bytes", untracked->bytes);
		json_put_bool(json, "growing", untracked->growing);
		json_end_object(json);
	}
	json_end_array(json);
}

void heap_report_json(struct json *json, const struct heap_report *report, u64 limit)
{
	struct heap *heap = report->heap;

	json_put_uint(json, "start_ns", report->since);
	json_put_uint(json, "end_ns", report->end);
	json_put_string(json, "verdict", heap_trend_name(heap_verdict(heap)));
	json_put_bool(json, "incomplete", heap->incomplete);
	json_put_bool(json, "estimated", heap->estimated);
	json_put_bool(json, "attached_late", heap->attached_late);
	put_amounts(json, heap->live, heap->allocated);
	put_change(json, heap->at_since, heap->live);
	json_put_uint(json, "peak_bytes", heap->peak_bytes);
	json_put_uint(json, "peak_time_ns", heap->peak_time);
	json_put_uint(json, "unknown_frees", heap->unknown_frees);
	json_put_uint(json, "history_step_ns", heap->scale.step_length);
	put_history(json, heap, heap->history);
	json_begin_array(json, "stacks");
	for (guint i = 0; i < report->sites->len && (!limit || i < limit); i++)
		if (shows_stack(report, i + 1))
			put_site(json, report->sites->pdata[i], i + 1);
	json_end_array(json);
	put_threads(json, heap);
	put_untracked(json, heap);
	if (report->blocks) {
		json_begin_array(json, "blocks");
		for_each_block(report, put_block, json);
		json_end_array(json);
	}
}

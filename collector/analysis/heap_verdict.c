// SPDX-License-Identifier: GPL-2.0-only
/* Tells a leak from a cache, and says when lost events leave that open. */
#include "analysis/heap_private.h"
#include "base/ranking.h"

/*
 * Growing: it rose in several steps, stayed above its earlier level throughout
 * the last quarter, and was still rising then. A cache that has filled up fails
 * the last test, however large it is.
 */
static bool keeps_growing(const u64 *peaks, u32 last, u64 live)
{
	u32 half = last / 2, late = last * 3 / 4, rises = peaks[0] > 0;
	u64 earlier = 0, lowest_late = live;

	for (u32 step = 1; step <= last; step++) {
		rises += peaks[step] > peaks[step - 1];
		if (step >= last / 4 && step <= half)
			earlier = MAX(earlier, peaks[step]);
		if (step >= late)
			lowest_late = MIN(lowest_late, peaks[step]);
	}
	if (rises < 4 || lowest_late <= earlier || peaks[last] <= peaks[late])
		return false;
	return peaks[last] - peaks[late] >= (peaks[last] - earlier) / 8 &&
	       live - earlier >= live / 50;
}

static u64 longest_activity(const struct heap *heap)
{
	u64 longest = 0;

	for (guint i = 0; i < heap->private->arenas.count; i++) {
		const struct arena *arena = heap->private->arenas.items[i];

		longest = MAX(longest, arena ? arena->activity : 0);
	}
	return longest;
}

static void judge(const struct heap *heap, struct heap_site *site, u64 longest)
{
	struct arena *arena = find_arena(heap, site->process);
	const u64 *peaks = gauge_peaks(site->history, &arena->scale);
	const u64 *times = gauge_peaks(arena->wall_clock, &arena->scale);
	u32 last = arena->scale.step, half = last / 2;
	double seconds = (double)(times[last] - times[half]) / NSEC_PER_SEC;
	double rise = (double)peaks[last] - (double)peaks[half];

	if (seconds > 0 && site->live.count)
		site->bytes_per_second = (s64)CLAMP(rise / seconds, -1e18, 1e18);
	site->gain = peaks[last] - MIN(peaks[last], peaks[half]);
	/* A helper that came and went did little but start up, and all of that looks like growth. */
	if (site->process->exited && arena->activity < longest / 10)
		return;
	if (keeps_growing(peaks, last, site->live.bytes))
		site->trend = heap->incomplete ? HEAP_INCOMPLETE : HEAP_GROWING;
}

static int by_rank(const void *left, const void *right)
{
	const struct heap_site *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->trend != b->trend)
		return most_first(a->trend, b->trend);
	if (a->trend != HEAP_STEADY && a->gain != b->gain)
		return most_first(a->gain, b->gain);
	return most_first(a->live.bytes, b->live.bytes) ?: most_first(a->live.count, b->live.count);
}

/* The preloaded library's rings belong to no CPU, and a uprobe never runs inside itself. */
static bool may_hide_frees(struct catalog *catalog, const struct loss *loss)
{
	if (loss->cause == WL_LOSS_RECURSION)
		return false;
	return loss->cpu == CPU_UNKNOWN ||
	       g_strcmp0(catalog_property(catalog, loss->host, "heap"), "preload") ||
	       catalog_property(catalog, loss->host, "heap_attached_late");
}

void heap_judge(struct heap *heap)
{
	struct trace *trace = heap->private->trace;
	u64 longest = longest_activity(heap);

	for (guint i = 0; i < trace->losses->len; i++)
		if (may_hide_frees(trace->catalog, &g_array_index(trace->losses, struct loss, i)))
			heap->incomplete = true;
	for (u32 host = 0; host < trace->catalog->nr_hosts; host++) {
		if (catalog_property(trace->catalog, host, "heap_attached_late"))
			heap->attached_late = true;
		if (catalog_property(trace->catalog, host, "heap_interrupted"))
			heap->incomplete = true;
	}
	for (guint i = 0; i < heap->sites->len; i++)
		judge(heap, heap->sites->pdata[i], longest);
	g_ptr_array_sort(heap->sites, by_rank);
}

const char *heap_trend_name(enum heap_trend trend)
{
	static const char *const names[] = { "steady", "growing", "incomplete" };

	return names[trend];
}

enum heap_trend heap_verdict(const struct heap *heap)
{
	if (heap->incomplete)
		return HEAP_INCOMPLETE;
	return heap->sites->len ? ((struct heap_site *)heap->sites->pdata[0])->trend : HEAP_STEADY;
}

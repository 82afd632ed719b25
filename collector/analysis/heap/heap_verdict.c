// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tells a leak from a cache, by the peak of a stack's live bytes in each step of time:
 *
 *	a leak		1 2 3 4 5 6 7 8		growing
 *	a cache		2 5 8 8 8 8 8 8		steady: it no longer rises in the last quarter
 *	a buffer	1 6 1 7 1 8 1 9		steady: it falls back to its earlier level
 *
 * If frees may be among the lost events, growing becomes incomplete.
 *
 * The steps are 16 to 32 equal parts of the time in which the process was allocating. A pause
 * counts for 10 ms at most, so idle time around the load hides nothing. The rate is that of the
 * later half, per second of real time.
 */
#include "analysis/heap/heap_private.h"
#include "base/ranking.h"

/* Less than this may be stacks, static data and an allocator's first arenas. */
#define UNTRACKED_FLOOR (UINT64_C(8) << 20)
#define RISES_OF_A_TREND 4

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
	if (rises < RISES_OF_A_TREND || lowest_late <= earlier || peaks[last] <= peaks[late])
		return false;
	return peaks[last] - peaks[late] >= (peaks[last] - earlier) / 8 &&
	       live - earlier >= live / 50;
}

static u64 longest_activity(const struct heap *heap)
{
	u64 longest = 0;

	for (guint i = 0; i < heap->private->processes.count; i++) {
		const struct process_heap *own = heap->private->processes.items[i];

		longest = MAX(longest, own ? own->activity : 0);
	}
	return longest;
}

static void judge(const struct heap *heap, struct heap_site *site, u64 longest)
{
	struct process_heap *own = find_process_heap(heap, site->process);
	const u64 *peaks = gauge_peaks(site->history, &own->scale);
	const u64 *times = gauge_peaks(own->wall_clock, &own->scale);
	u32 last = own->scale.step, half = last / 2;
	double seconds = (double)(times[last] - times[half]) / NSEC_PER_SEC;
	double rise = (double)peaks[last] - (double)peaks[half];

	if (seconds > 0 && site->live.count)
		site->bytes_per_second = (s64)CLAMP(rise / seconds, -1e18, 1e18);
	site->gain = peaks[last] - MIN(peaks[last], peaks[half]);
	/* A helper that came and went did little but start up, and all of that looks like growth. */
	if (site->process->exited && own->activity < longest / 10)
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

static void find_untracked(struct heap *heap, const struct process_heap *own, u64 end)
{
	struct heap_untracked untracked = { own->process,
					    own->resident - MIN(own->resident, own->explained) };
	/* As for a stack, idle time after the load hides nothing once the process has ended. */
	u64 span = (own->process->exited ? own->last_rise : end) - own->first_rise;

	untracked.growing = own->unexplained_rises >= RISES_OF_A_TREND &&
			    own->last_rise - own->first_rise >= span / 4 * 3;
	if (!own->filtered && untracked.bytes >= UNTRACKED_FLOOR)
		g_array_append_val(heap->untracked, untracked);
}

void heap_judge(struct heap *heap, u64 end)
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
	for (guint i = 0; i < heap->private->processes.count; i++)
		if (heap->private->processes.items[i])
			find_untracked(heap, heap->private->processes.items[i], end);
}

enum heap_trend heap_verdict(const struct heap *heap)
{
	if (heap->incomplete)
		return HEAP_INCOMPLETE;
	for (guint i = 0; i < heap->untracked->len; i++)
		if (g_array_index(heap->untracked, struct heap_untracked, i).growing)
			return HEAP_GROWING;
	return heap->sites->len ? ((struct heap_site *)heap->sites->pdata[0])->trend : HEAP_STEADY;
}

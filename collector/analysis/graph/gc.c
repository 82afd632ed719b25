// SPDX-License-Identifier: GPL-2.0-only
/*
 * The waits that are part of a pause for garbage collection.
 *
 *	handler      ====|.....................................|====
 *	VM Thread    ..|=== gc_begin ==|.........|== gc_end == wake
 *	GC Thread#0  ..................|=========|...................
 *
 * The collector's waits for its helpers get the reason, and so pass it on to the helpers' work.
 * A path from the handler comes to the collector by itself, and is `gc` for just the time of the
 * pause. The handler's own sleep needs the reason only where nothing is followed: in its totals.
 */
#include "analysis/goroutines/goroutines.h"
#include "analysis/graph/provider.h"
#include "analysis/reasons/gc_pauses.h"

/* The collector may meet a lock on its way out of a pause. A longer sleep is for the next job. */
#define LONGEST_LOCK_NS NSEC_PER_MSEC

static bool is_collector(const struct graph *graph, const struct sleep *sleep,
			 const struct gc_pause *pause)
{
	const struct thread *collector = timeline_thread(graph->timeline, pause->collector);

	return sleep->thread == collector ||
	       (sleep->thread->goroutine &&
		sleep->thread == goroutine_on(graph->timeline, collector, pause->start));
}

/* The collector also wakes threads that were idle before it began, and helpers for its next job. */
static bool was_stopped(struct graph *graph, const struct sleep *sleep, struct gc_pause *pause)
{
	const struct thread *collector = timeline_thread(graph->timeline, pause->collector);
	const struct interval *interval = sleep->interval;
	struct interval idle = { .start = pause->start };
	struct gc_pause earlier;
	u64 ran;

	if (interval->waker != pause->collector || interval->start >= pause->end ||
	    evidence_by_id(graph->reasons, pause->evidence)->variant != WL_RUNTIME_JVM ||
	    (sleep_before(graph, collector, interval->end, pause->end, &idle, &ran) &&
	     idle.end - idle.start > LONGEST_LOCK_NS))
		return false;
	/* A young collection that was not enough is followed by a full one at once. */
	while (gc_pause_before(reasons_gc_pauses(graph->reasons), sleep->thread->process,
			       pause->start, &earlier) &&
	       earlier.end > interval->start)
		*pause = earlier;
	for (u64 to = pause->start;
	     sleep_before(graph, collector, to, interval->start, &idle, &ran); to = idle.start)
		if (idle.end - MAX(idle.start, interval->start) > LONGEST_LOCK_NS)
			return false;
	return true;
}

void mark_gc_pause(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	struct gc_pause pause;

	if (likely(!gc_pause_before(reasons_gc_pauses(graph->reasons), sleep->thread->process,
				    sleep->interval->end, &pause)))
		return;
	if (sleep->interval->end <= pause.end) {
		if (sleep->interval->start < pause.start || !is_collector(graph, sleep, &pause))
			return;
	} else if (sleep->context->asked_at || !was_stopped(graph, sleep, &pause)) {
		return;
	} else {
		link->occurrences = 1;
	}
	link->since = MAX(link->since, pause.start);
	link->evidence = pause.evidence;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * A handler that sets off several jobs, and collects their results in turn, was waiting for the
 * last all along. exits.c has the same rule for children.
 *
 *	handler  submit submit result ......| result ..............|
 *	quick    ===========================|                      |
 *	slow            ===========================================|
 *
 * Had quick been faster, the handler would have ended no sooner. So both sleeps lead to slow,
 * provided that the handler had set slow off before the first ended, and has not woken it since.
 */
#include "analysis/goroutines/goroutines.h"
#include "analysis/graph/provider.h"

#define MAX_STATES_SEARCHED 256
#define MAX_RESULTS 1024

static bool waits_for_colleague(struct graph *graph, const struct thread *thread,
				const struct interval *sleep)
{
	const struct thread *waker = timeline_thread(graph->timeline, sleep->waker);
	struct syscall_span span;

	if (!waker || waker->process != thread->process || sleep->state != STATE_BLOCKED)
		return false;
	if (sleep->flags & INTERVAL_PARKED)
		return !(sleep->flags & INTERVAL_FORKED) && sleep->request != WL_GO_MUTEX;
	return graph_syscall_at(graph, thread, sleep->start, &span) == SYSCALL_FUTEX;
}

/*
 * When the target last woke or started the source; 0 if it has not since the floor. A pool's threads
 * also wake each other, which counts only if the source was amid a wait of its own as the target's began:
 * it may be a lock's holder, and otherwise may have taken the lock just then.
 */
static u64 set_off_at(struct graph *graph, const struct link *link, u64 floor)
{
	const struct thread *source = timeline_thread(graph->timeline, link->source);
	struct series *states = timeline_states(graph->timeline, source);
	u64 index = series_count_until(states, link->sent), by_colleague = 0;
	struct interval interval;

	for (int i = 0; i < MAX_STATES_SEARCHED && series_get(states, --index, &interval) &&
			interval.end >= floor;
	     i++) {
		if (state_is_sleep(interval.state) && interval.waker == link->target)
			return interval.end;
		if (interval.flags & INTERVAL_FORKED)
			break;
		if (!source->goroutine && waits_for_colleague(graph, source, &interval))
			by_colleague = interval.end;
	}
	interval = graph_interval_before(graph, link->source, link->since);
	return state_is_sleep(interval.state) && !waits_for_colleague(graph, source, &interval) ?
		       by_colleague :
		       0;
}

void join_collected_results(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	u64 floor = sleep->context->floor, start = link->since, set_off = 0, ran;
	struct interval earlier;

	if ((link->kind != LINK_FUTEX && link->kind != LINK_READY) || link->evidence ||
	    !waits_for_colleague(graph, sleep->thread, sleep->interval) ||
	    works_for_another(graph, sleep, link))
		return;
	for (int i = 0;
	     i < MAX_RESULTS && sleep_before(graph, sleep->thread, start, floor, &earlier, &ran) &&
	     ran <= brief_work(earlier.end - earlier.start) && earlier.waker != link->source &&
	     waits_for_colleague(graph, sleep->thread, &earlier);
	     i++) {
		set_off = set_off ?: set_off_at(graph, link, floor);
		if (!set_off || earlier.end <= set_off)
			break;
		start = earlier.start;
	}
	link->since = start;
}

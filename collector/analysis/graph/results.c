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
 * provided that the handler had set slow off before the first ended, and has given it nothing since.
 *
 * A thread's wait for a mutex that slow holds looks the same, which is why the link is inferred.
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
 * also wake each other, and then the first such wake-up stands for it. That counts only if the
 * source was amid a wait of its own as the target's began, as a lock's new holder would not be.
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

/*
 * Whether the source's work may have been started by a question that was asked after this time.
 * The wake-ups do not show that: a connection's reader gets it by way of the peer.
 */
static bool was_asked_after(struct graph *graph, const struct link *link, u64 time)
{
	struct series *writes = messages_writes(graph->messages, link->target);
	struct series *reads = messages_reads(graph->messages, link->source);
	struct write_record write;
	struct read_record read;

	return (series_at(writes, link->since, &write) && write.start >= time) ||
	       (series_get(reads, series_count_until(reads, time), &read) &&
		read.time <= link->sent && read.awaited_since >= time);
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
		/* Calls that are walked together share a floor, which must not change their paths. */
		set_off = set_off ?: set_off_at(graph, link, sleep->context->request ? floor : 0);
		if (!set_off || earlier.end <= set_off || was_asked_after(graph, link, earlier.end))
			break;
		start = earlier.start;
		link->flags |= LINK_INFERRED;
	}
	link->since = start;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Links between goroutines, and where they end when Go's scheduler was not probed.
 *
 *	handler    lock ..........................................| === write(client)
 *	holder     select ...............................| == unlock
 *	reader     read(upstream) ..............| == send
 *	upstream   ======================== write
 *
 * The scheduler's events say who readied the handler and the holder. The netpoller readies
 * the reader on nobody's behalf, so that sleep is left to data.c, as a thread's read is.
 *
 * Without those events there are only Go's threads. One sleeps when no goroutine at all can run,
 * and whatever wakes it may be for any of them. So such a sleep leads nowhere.
 */
#include "analysis/goroutines/goroutines.h"
#include "analysis/graph/provider.h"

/* Nothing readied it, so it was the netpoller's if the first thing that it read had just come. */
static bool was_reading(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct interval *interval = sleep->interval;
	struct read_ref ref = { sleep->thread->index };
	struct read_record read;
	struct link data;

	if (sleep->context->stated_only ||
	    !graph_read_after(graph, sleep->thread, interval, &read) ||
	    read.message.arrived <= interval->start || read.message.arrived > interval->end)
		return false;
	ref.index = series_count_until(messages_reads(graph->messages, ref.thread), read.time) - 1;
	if (!graph_link_of_request(graph, ref, &data))
		return false;
	link->kind = LINK_MESSAGE;
	link->state = STATE_NETWORK;
	link->flags |= LINK_INFERRED;
	link->object = data.object;
	if (graph_has_history(graph, data.source)) {
		link->source = data.source;
		link->sent = data.sent;
		link->request = data.request;
	}
	return true;
}

bool provide_parking(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct interval *interval = sleep->interval;
	bool is_birth = interval->flags & INTERVAL_FORKED;

	if (!(interval->flags & INTERVAL_PARKED) || interval->state == STATE_NETWORK)
		return false;
	/* What came before was another goroutine's. */
	if (is_birth)
		link->since = 0;
	if (interval->request == PARKED_UNFOLLOWED)
		return end_in_runtime(link);
	if (interval->state == STATE_TIMER) {
		link->kind = LINK_TIMER;
		return true;
	}
	if (link_to_waker(sleep, link)) {
		link->kind = is_birth ? LINK_FORK : LINK_READY;
		link->flags |= interval->request == WL_GO_MUTEX ? LINK_MUTEX : 0;
		return true;
	}
	if (interval->request == PARKED_UNSEEN && !(interval->flags & INTERVAL_WOKEN) &&
	    was_reading(graph, sleep, link))
		return true;
	return end_in_runtime(link);
}

static bool is_scheduler_idle(const struct sleep *sleep)
{
	return sleep->interval->state != STATE_DISK &&
	       !(sleep->interval->flags & (INTERVAL_FORKED | INTERVAL_STOPPED)) &&
	       (sleep->kind == SYSCALL_UNCLASSIFIED || sleep->kind == SYSCALL_FUTEX ||
		syscall_polls(sleep->kind) || syscall_only_sleeps(sleep->kind, &sleep->syscall));
}

bool provide_idle_scheduler(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	return !sleep->context->between_threads && is_scheduler_idle(sleep) &&
	       graph_hides_goroutines(graph, sleep->thread->index, sleep->interval->end) &&
	       end_in_runtime(link);
}

bool graph_hides_goroutines(const struct graph *graph, u32 actor, u64 time)
{
	const struct thread *thread = timeline_thread(graph->timeline, actor);

	return !thread->goroutine && goroutines_in_process(graph->timeline, thread->process, time);
}

bool graph_idles_between(struct graph *graph, u32 actor, u64 from, u64 to)
{
	const struct thread *thread = timeline_thread(graph->timeline, actor);
	struct interval interval;
	struct sleep sleep;

	for (u64 ran; sleep_before(graph, thread, to, from, &interval, &ran); to = interval.start) {
		sleep_init(graph, &sleep, thread, &interval, NULL);
		if (is_scheduler_idle(&sleep))
			return true;
	}
	return false;
}

u64 graph_last_ran(struct graph *graph, u32 goroutine, u64 from, u64 to)
{
	struct series *states =
		timeline_states(graph->timeline, timeline_thread(graph->timeline, goroutine));
	struct interval interval;
	u64 last = from;

	for (u64 i = series_count_until(states, from);
	     series_get(states, i, &interval) && interval.start < to &&
	     !(interval.flags & INTERVAL_FORKED);
	     i++)
		if (interval.state == STATE_RUNNING)
			last = MIN(interval.end, to);
	return last;
}

void credit_goroutine(const struct graph *graph, struct interval *sleep)
{
	const struct timeline *timeline = graph->timeline;
	const struct thread *waker = timeline_thread(timeline, sleep->waker), *goroutine;
	u64 time = sleep->end - sleep->woken_ago;

	if (!waker || sleep->flags & INTERVAL_PARKED)
		return;
	goroutine = goroutine_exiting(timeline, waker->process, time) ?:
			    goroutine_on(timeline, waker, time);
	if (goroutine)
		sleep->waker = goroutine->index;
}

u32 graph_actor_of_call(const struct graph *graph, const struct thread *thread, u64 start)
{
	return (goroutine_on(graph->timeline, thread, start) ?: thread)->index;
}

u32 graph_actor_of_thread(const struct graph *graph, const struct thread *thread, u64 time)
{
	return (goroutine_standing_for(graph->timeline, thread, time) ?: thread)->index;
}

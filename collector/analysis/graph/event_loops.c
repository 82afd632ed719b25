// SPDX-License-Identifier: GPL-2.0-only
/*
 * An event loop that goes idle with a request unanswered has put it aside.
 *
 *	loop  read(A) epoll ....| read(B) write(B) epoll ....| read(C) write(C) write(A)
 *
 * B and C woke the loop, but say nothing about what A waited for. So both sleeps
 * are one wait of A's, which leads to neither client. It is a timer's if the
 * loop's time-out had fallen due by the time of the reply.
 */
#include "analysis/graph/provider.h"

#define MAX_GENERATIONS 16

static bool is_idle(struct graph *graph, const struct thread *thread, const struct interval *sleep)
{
	struct syscall_span span;
	enum syscall_kind kind = graph_syscall_at(graph, thread, sleep->start, &span);

	return syscall_polls_descriptors(kind, &span);
}

static bool is_deferral(const struct sleep *sleep)
{
	return sleep->context->serving && syscall_polls_descriptors(sleep->kind, &sleep->syscall);
}

/* Whether, between these times, the thread read or wrote for another request than its own. */
static bool served_others(struct graph *graph, const struct sleep *sleep, u64 from, u64 to)
{
	struct series *reads = messages_reads(graph->messages, sleep->thread->index);
	struct series *writes = messages_writes(graph->messages, sleep->thread->index);
	const struct read_ref *own = sleep->context->serving;
	struct write_record write;
	struct read_record read;

	for (u64 i = series_count_until(reads, from); series_get(reads, i, &read) && read.time < to;
	     i++)
		if (read.flags & READ_TAKES_UP)
			return true;
	for (u64 i = series_count_until(writes, from);
	     series_get(writes, i, &write) && write.start < to; i++)
		if (!read_refs_equal(write.request.taken_up_by, *own))
			return true;
	return false;
}

/* A loop that is followed for a request it never answered has no later action to go by. */
static bool woke_for_others(struct graph *graph, const struct sleep *sleep)
{
	struct read_record read;

	if (sleep->context->acted_at > sleep->interval->end)
		return served_others(graph, sleep, sleep->interval->end, sleep->context->acted_at);
	return graph_read_after(graph, sleep->thread, sleep->interval, &read) &&
	       read.flags & READ_TAKES_UP;
}

/* A ring's time-out that runs out while its thread is being woken has no wake-up of its own. */
static bool timer_ran_out_meanwhile(struct graph *graph, const struct sleep *sleep)
{
	return sleep->context->timer_due &&
	       ring_woke_without_result(graph, sleep->thread, sleep->interval,
					MAX(sleep->context->acted_at, sleep->interval->end));
}

/* A command that the thread started while it had this request in hand, or a part of that command. */
static bool woken_by_own_command(struct graph *graph, const struct sleep *sleep)
{
	const struct thread *waker = timeline_thread(graph->timeline, sleep->interval->waker);
	const struct process *child = waker ? waker->process : NULL;
	const struct thread *first;
	struct interval birth;

	for (int i = 0; child && child->parent != sleep->thread->process; i++)
		child = i < MAX_GENERATIONS ? child->parent : NULL;
	if (!child || !sleep->context->request)
		return false;
	first = catalog_find_thread(graph->timeline->catalog, child->host, child->pid);
	return first && first->process == child &&
	       series_get(timeline_states(graph->timeline, first), 0, &birth) &&
	       birth.flags & INTERVAL_FORKED && birth.waker == sleep->thread->index &&
	       graph_turn_before(graph, birth.waker, birth.end).request == sleep->context->request;
}

bool provide_deferral(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	if (!is_deferral(sleep) || woken_by_own_command(graph, sleep) ||
	    !(woke_for_others(graph, sleep) || timer_ran_out_meanwhile(graph, sleep)))
		return false;
	link->state = sleep->context->timer_due ? STATE_TIMER : STATE_BLOCKED;
	link->evidence = sleep->context->timer_due ? REASON_NONE : REASON_RUNTIME;
	link->flags |= LINK_DEFERRED | LINK_INFERRED;
	return true;
}

static bool waits_in_ring_for_poller(struct graph *graph, const struct thread *thread,
				     const struct interval *sleep)
{
	struct syscall_span span;

	return graph_syscall_at(graph, thread, sleep->start, &span) == SYSCALL_POLL_RING &&
	       waits_for_poller(graph, thread, sleep);
}

u64 start_of_deferral(struct graph *graph, const struct sleep *sleep)
{
	u64 start = sleep->interval->start, ran;
	struct interval earlier;

	while (is_deferral(sleep) &&
	       sleep_before(graph, sleep->thread, start, sleep->context->floor, &earlier, &ran) &&
	       is_idle(graph, sleep->thread, &earlier) &&
	       (served_others(graph, sleep, earlier.end, start) ||
		waits_in_ring_for_poller(graph, sleep->thread, &earlier) ||
		ring_woke_without_result(graph, sleep->thread, &earlier, start)))
		start = earlier.start;
	return start;
}

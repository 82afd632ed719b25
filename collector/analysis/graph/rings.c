// SPDX-License-Identifier: GPL-2.0-only
/*
 * io_uring's own threads carry data and completions for others, and are not their cause.
 *
 *	client   write ....................................................| read
 *	iou-sqp  ==== complete(recv) wake ================== submit(send) wake
 *	server   ........................| works, and fills in the send |.........
 *
 * The poller woke the client, but the reply is the server's, and the link leads there.
 */
#include "analysis/graph/provider.h"
#include "analysis/io_uring/kernel_threads.h"

bool waits_for_poller(struct graph *graph, const struct thread *thread,
		      const struct interval *sleep)
{
	const struct thread *waker = timeline_thread(graph->timeline, sleep->waker);

	return waker && is_uring_poller(waker) && waker->process == thread->process &&
	       !uring_cause_of_sleep(graph->ring_wakeups, thread, sleep);
}

/* A worker also wakes it for a completion that it has seen already, or for the ring's lock. */
static bool worker_had_no_result(struct graph *graph, const struct thread *thread,
				 const struct interval *sleep, u64 until)
{
	const struct thread *waker = timeline_thread(graph->timeline, sleep->waker);

	return waker && is_uring_worker(waker) && waker->process == thread->process &&
	       !uring_had_result(graph->ring_wakeups, thread->process, sleep->start, until);
}

bool ring_woke_without_result(struct graph *graph, const struct thread *thread,
			      const struct interval *sleep, u64 until)
{
	struct syscall_span span;

	return graph_syscall_at(graph, thread, sleep->start, &span) == SYSCALL_POLL_RING &&
	       (sleep->state == STATE_NETWORK ||
		uring_cause_of_sleep(graph->ring_wakeups, thread, sleep) == STATE_NETWORK ||
		worker_had_no_result(graph, thread, sleep, until));
}

bool provide_ring_completion(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct thread *waker = timeline_thread(graph->timeline, sleep->interval->waker);
	enum state cause =
		uring_cause_of_sleep(graph->ring_wakeups, sleep->thread, sleep->interval);

	if (cause == STATE_TIMER || cause == STATE_DISK) {
		link->kind = cause == STATE_TIMER ? LINK_TIMER : LINK_COMPLETION;
		link->state = cause;
		return true;
	}
	if (likely(!waker || !is_uring_thread(waker)) || is_uring_thread(sleep->thread))
		return false;
	if ((cause == STATE_NETWORK || waker->process != sleep->thread->process) &&
	    link_to_packet(graph, sleep, link))
		return true;
	if (cause != STATE_NETWORK)
		return false;
	link->kind = LINK_MESSAGE;
	link->state = STATE_NETWORK;
	return true;
}

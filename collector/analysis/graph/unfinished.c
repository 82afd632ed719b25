// SPDX-License-Identifier: GPL-2.0-only
/*
 * A sleep that never got what it was for: the trace ended first, or the sleeper
 * was killed at a deadline. No waker says what it was stuck on, but its syscall does.
 *
 *	sh      wait4 ...............................| killed
 *	curl    write(A) poll .......................| killed
 *	server           read(A) nanosleep ..........| killed
 *
 * sh waits for its child, curl for whoever is handling its request, and the
 * server for a timer.
 */
#include "analysis/graph/provider.h"

static void link_to_awaited(struct graph *graph, struct link *link, enum link_kind kind, u32 source)
{
	link->kind = kind;
	link->flags |= LINK_INFERRED;
	link->source = source;
	link->sent = graph_end_of_wait(graph, source, link->resumed);
}

static bool link_to_child(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct thread *child = NULL;
	const struct process *parent = sleep->thread->process;
	u64 time = sleep->interval->end - 1;

	if (sleep->kind == SYSCALL_WAIT)
		child = living_child(graph, parent, (s32)sleep->syscall.arg, time);
	else if (sleep->kind == SYSCALL_SIGNAL_WAIT &&
		 checked_on_children(graph, sleep->thread, sleep->interval))
		child = living_child(graph, parent, 0, time);
	if (child)
		link_to_awaited(graph, link, LINK_EXIT, child->index);
	return child;
}

static bool link_to_handler(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	struct unanswered request;
	struct interval handling;

	if (sleep->kind == SYSCALL_UNCLASSIFIED ||
	    !messages_unanswered(graph->messages, link->target, link->resumed, sleep->syscall.end,
				 &request))
		return false;
	link->kind = LINK_MESSAGE;
	link->object = request.object;
	if (request.handler.thread != link->target &&
	    graph_has_history(graph, request.handler.thread) &&
	    timeline_state_at(graph->timeline,
			      timeline_thread(graph->timeline, request.handler.thread),
			      link->resumed - 1, &handling)) {
		link_to_awaited(graph, link, LINK_MESSAGE, request.handler.thread);
		if (request.handler.index != NO_INDEX)
			link->request.taken_up_by = request.handler;
	}
	return true;
}

bool provide_unfinished(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct interval *interval = sleep->interval;
	bool follows = !sleep->context->stated_only;
	bool outlasts_trace = !(interval->flags & (INTERVAL_WOKEN | INTERVAL_STOPPED)) &&
			      interval->end >= graph->timeline->end;

	if (!outlasts_trace) {
		link->killer = follows ? killer_at_deadline(graph, sleep) : NO_INDEX;
		if (link->killer == NO_INDEX)
			return false;
		link->victim = link->target;
	}
	if (syscall_only_sleeps(sleep->kind, &sleep->syscall)) {
		link->kind = LINK_TIMER;
		link->state = STATE_TIMER;
		return true;
	}
	if (follows && (link_to_child(graph, sleep, link) || link_to_handler(graph, sleep, link))) {
		link->state = STATE_BLOCKED;
		return true;
	}
	/* One that waits for nothing but a signal has got what it was waiting for. */
	if (sleep->kind == SYSCALL_SIGNAL_WAIT && !outlasts_trace) {
		link->killer = link->victim = NO_INDEX;
		return false;
	}
	link->state = STATE_BLOCKED;
	return true;
}

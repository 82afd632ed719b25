// SPDX-License-Identifier: GPL-2.0-only
/* The links that a wake-up states all by itself. */
#include "analysis/graph/provider.h"

bool link_to_waker(const struct sleep *sleep, struct link *link)
{
	const struct interval *interval = sleep->interval;
	bool inferred = interval->flags & INTERVAL_WAKER_INFERRED;

	/* A packet can be an answer to the sleeper's own, made by the kernel alone. */
	if (interval->waker == NO_INDEX || interval->waker == sleep->thread->index ||
	    (inferred && sleep->context->stated_only))
		return false;
	link->source = interval->waker;
	link->sent = interval->end - interval->woken_ago;
	link->flags |= inferred ? LINK_INFERRED : 0;
	return true;
}

bool provide_fork(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	if (!(sleep->interval->flags & INTERVAL_FORKED) || !link_to_waker(sleep, link))
		return false;
	link->kind = LINK_FORK;
	return true;
}

bool provide_wakeup(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	if (!link_to_waker(sleep, link))
		return false;
	if (syscall_was_interrupted(&sleep->syscall) || sleep->kind == SYSCALL_SIGNAL_WAIT ||
	    sleep->interval->flags & INTERVAL_STOPPED)
		link->kind = LINK_SIGNAL;
	else
		link->kind = sleep->kind == SYSCALL_FUTEX ? LINK_FUTEX : LINK_WAKEUP;
	return true;
}

bool provide_interrupt(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	static const u8 kinds[NR_STATES] = {
		[STATE_TIMER] = LINK_TIMER,
		[STATE_DISK] = LINK_COMPLETION,
		[STATE_NETWORK] = LINK_MESSAGE,
		[STATE_INTERRUPT] = LINK_INTERRUPT,
	};

	link->kind = kinds[sleep->interval->state];
	return true;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A limit on how often something dear is done. A budget is the time up to which it is paid for:
 * each use moves that on by the price, and it may run a burst of uses ahead of the clock.
 *
 * CPUs share a budget with no lock. Two that race both go ahead and pay once, which is harmless.
 */
#ifndef WAKELINE_HOOKS_BUDGET_H
#define WAKELINE_HOOKS_BUDGET_H

#include <wakeline/hooks/task.h>

/* The price is in the clock's own unit. False, and nothing is paid, if it cannot be afforded. */
static __always_inline bool budget_spend(u64 *budget, u64 now, u64 price, u64 burst)
{
	u64 paid_until = READ_ONCE(*budget);

	if (paid_until > now + price * burst)
		return false;
	WRITE_ONCE(*budget, (paid_until > now ? paid_until : now) + price);
	return true;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The return addresses at a site with WL_SITE_CALLERS. They are far smaller than a copy of the
 * stack, but need frame pointers:
 *
 *	sp    -> [return 0]
 *	frame -> [next frame][return 1]
 *	          `-> [0][return 2]
 */
#ifndef WAKELINE_HOOKS_CALLERS_H
#define WAKELINE_HOOKS_CALLERS_H

#include <wakeline/hooks/budget.h>
#include <wakeline/hooks/samples.h>
#include <wakeline/uprobe.h>

#define CALLERS_BYTES (WL_UPROBE_MAX_CALLERS * sizeof(u64))
#define CALLERS_PRICE_NS 200000ULL
#define CALLERS_BURST 4096

static __attribute__((__noinline__)) bool can_afford_callers(struct session *s)
{
	return is_sampling(s) && budget_spend(&session(s, callers_paid_until), monotonic_ns(),
					      CALLERS_PRICE_NS, CALLERS_BURST);
}

static __attribute__((__noinline__)) int read_callers(u64 *callers, u64 sp, u64 frame)
{
	struct {
		u64 next;
		u64 return_address;
	} link;

	if (read_user(callers, sp, sizeof(*callers)))
		callers[0] = 0;
	for (u32 i = 1; i < WL_UPROBE_MAX_CALLERS; i++) {
		if (!frame || read_user(&link, frame, sizeof(link)))
			link.next = link.return_address = 0;
		callers[i] = link.return_address;
		frame = link.next;
	}
	return 0;
}

#endif

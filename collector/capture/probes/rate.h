/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether one probe has kept firing faster than --probe-budget allows. */
#ifndef CAPTURE_PROBES_RATE_H
#define CAPTURE_PROBES_RATE_H

#include "base/base.h"

#define RATE_PERIODS 4 /* in a second; a burst fills fewer */

struct probe_rate {
	u64 period_start;
	u32 period_hits;
	u32 busy_periods;
};

/* Counts a hit. True, with the hits a second, after a whole second above a budget that is not 0. */
static inline bool probe_rate_exceeds(struct probe_rate *probe, u64 budget, u64 now, u64 *rate)
{
	u64 elapsed = now - probe->period_start;

	probe->period_hits++;
	if (!budget || elapsed < NSEC_PER_SEC / RATE_PERIODS)
		return false;
	*rate = probe->period_hits * NSEC_PER_SEC / elapsed;
	*probe = (struct probe_rate){ now, 0, *rate > budget ? probe->busy_periods + 1 : 0 };
	return probe->busy_periods >= RATE_PERIODS;
}

#endif

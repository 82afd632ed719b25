/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether a difference is more than equal runs would show. */
#ifndef ANALYSIS_DIFF_NOISE_H
#define ANALYSIS_DIFF_NOISE_H

#include "analysis/diff/changes.h"

/* How one side's mean would vary. */
struct spread {
	double variance;
	u32 count; /* of the runs or batches that say so; 0 if nothing does */
	bool of_runs;
	double samples; /* of stacks, where those divided the time */
};

struct spread spread_of_runs(const double *means, u32 count);
struct spread spread_of_batches(const double *ns, const u64 *paths, u32 count);

/* These set the margin, and the second whether it is significant. */
void judge_total(struct change *total, const struct spread spreads[NR_SIDES]);
void judge_change(struct change *change, const struct spread spreads[NR_SIDES],
		  const struct change *total, const GArray *changes);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What sets two sides' runs apart. Times and counts are means, for one call or request. */
#ifndef ANALYSIS_DIFF_CHANGES_H
#define ANALYSIS_DIFF_CHANGES_H

#include "analysis/diff/run_times.h"

enum side {
	BEFORE,
	AFTER,
	NR_SIDES
};

/* A member that its parts do not mostly agree on is NULL. */
struct change {
	const char *comm;
	const char *function;
	const char
		*helper; /* where the function spent it, if that serves others too, and as before */
	const char *syscall;
	const char *object; /* of round trips, their peer */
	const char *lock; /* "" for one with no name */
	u32 nr_functions; /* if it is the sum of several, none of which is significant alone */
	enum state state;
	enum reason reason;
	bool queued;
	bool is_trips;
	bool significant;
	s64 ns[NR_SIDES];
	double count[NR_SIDES];
	s64 margin_ns; /* of the difference, 19 times in 20; negative if it cannot be told */
};

static inline s64 change_ns(const struct change *change)
{
	return change->ns[AFTER] - change->ns[BEFORE];
}

/*
 * runs holds each side's struct run_times, at least one. Returns struct change, the largest first;
 * they sum to *total, which is significant if any of them is.
 */
GArray *compare_runs(GPtrArray *const runs[NR_SIDES], struct change *total);

#endif

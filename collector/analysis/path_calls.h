/* SPDX-License-Identifier: GPL-2.0-only */
/* The paths of all calls of a function, and what sets the slowest apart. */
#ifndef ANALYSIS_PATH_CALLS_H
#define ANALYSIS_PATH_CALLS_H

#include "analysis/path_summary.h"

/* Mean nanoseconds of one call. */
struct contrast {
	enum state state;
	const char *text;
	u64 tail_ns;
	u64 median_ns;
};

struct call_band {
	u64 calls;
	u64 mean_ns;
	struct path_summary *summary;
};

struct call_paths {
	struct call_band all;
	struct call_band tail; /* the slowest 1%, and at least one */
	struct call_band median; /* the tenth around the median, and at least one */
	u64 first_start;
	u64 last_end;
	GArray *contrasts; /* struct contrast, by what it adds to a slow call */
};

/* NULL if no call matches. A recursive function's time counts once. */
struct call_paths *call_paths_create(struct paths *paths, struct call_store *calls,
				     const struct call_query *query, bool wakeups_only);
void call_paths_destroy(struct call_paths *result);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The paths of all calls of a function. */
#ifndef ANALYSIS_PATH_CALL_PATHS_H
#define ANALYSIS_PATH_CALL_PATHS_H

#include "analysis/path/bands.h"

struct call_paths_query {
	struct call_query calls;
	u64 from; /* only the calls' parts in this span count */
	u64 to;
	bool wakeups_only;
};

/* NULL if no call matches. A recursive function's time counts once. */
struct path_bands *paths_of_calls(struct paths *paths, const struct call_paths_query *query);

#endif

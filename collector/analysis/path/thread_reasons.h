/* SPDX-License-Identifier: GPL-2.0-only */
/* One thread's own time, summed by evidence. Unlike a path, it follows no link. */
#ifndef ANALYSIS_PATH_THREAD_REASONS_H
#define ANALYSIS_PATH_THREAD_REASONS_H

#include "analysis/graph/graph.h"

struct evidence_sum {
	const struct evidence *evidence;
	u64 ns;
	u64 occurrences;
};

/*
 * struct evidence_sum, the largest first; NULL if the span has no reason. Without a
 * graph, only stalls count. The caller frees the array.
 */
GArray *thread_reasons(const struct reasons *reasons, struct graph *graph,
		       const struct thread *thread, u64 from, u64 to);

#endif

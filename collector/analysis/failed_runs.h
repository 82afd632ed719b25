/* SPDX-License-Identifier: GPL-2.0-only */
/* The recorded command, and the launches of --on-launch, that failed: and how. */
#ifndef ANALYSIS_FAILED_RUNS_H
#define ANALYSIS_FAILED_RUNS_H

#include "analysis/syscall_stats.h"

struct run {
	const struct process *process;
	GArray *failures; /* struct syscall_failure: the last of it and its descendants */
};

/* struct run, in order of their start. The caller frees the array. */
GPtrArray *failed_runs_find(struct catalog *catalog, const struct syscall_stats *stats);

#endif

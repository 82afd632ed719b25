/* SPDX-License-Identifier: GPL-2.0-only */
/* The recorded command, and the launches of --on-launch, that failed: and how. */
#ifndef ANALYSIS_FAILED_RUNS_H
#define ANALYSIS_FAILED_RUNS_H

#include "analysis/fatal_stacks.h"
#include "analysis/syscalls/syscall_stats.h"

struct run {
	const struct process *process;
	GArray *failures; /* struct syscall_failure: the last of it and its descendants */
	GPtrArray *deaths; /* struct fatal_stack: its own, then those of descendants that crashed */
};

/* struct run, in order of their start. The caller frees the array. */
GPtrArray *failed_runs_find(struct catalog *catalog, const struct syscall_stats *stats,
			    const struct fatal_stacks *stacks);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The recorded command, and the launches of --on-launch, that failed: and how. */
#ifndef ANALYSIS_FAILED_RUNS_H
#define ANALYSIS_FAILED_RUNS_H

#include "analysis/timeline.h"

#define LAST_FAILURES 6

struct failed_syscall {
	u64 time;
	const struct thread *thread;
	const char *name;
	const char *object; /* its path, or what its descriptor was; "" if neither */
	s64 ret;
};

struct run {
	const struct process *process;
	/* Of it and its descendants, oldest first, without those that are routine. */
	struct failed_syscall failures[LAST_FAILURES];
	u32 nr_failures;
};

struct failed_runs;

/* Before the timeline is loaded. */
struct failed_runs *failed_runs_create(struct timeline *timeline);
void failed_runs_destroy(struct failed_runs *runs);

/* struct run, in order of their start. The caller frees the array. */
GPtrArray *failed_runs_list(struct failed_runs *runs);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* --on-launch: which files match the pattern, and a list of their runs. It decides nothing. */
#ifndef CAPTURE_SCOPE_LAUNCHES_H
#define CAPTURE_SCOPE_LAUNCHES_H

#include "capture/capture.h"

struct launch {
	u32 pid;
	u64 time;
	bool announced;
	bool passed;
};

struct launches {
	GPtrArray *runs; /* struct launch, in the order of their start */
	GHashTable *running; /* the same, by pid */
	guint nr_passed;
};

/* Also gives the kernel's filter the pattern's fixed start and end. */
int launches_create(const char *glob, struct wl_launch_filter *filter, struct launches **created);
void launches_destroy(struct launches *launches);

void launches_begin(struct launches *launches, u32 pid, u64 time);
/* NULL unless that process is a launch that has not ended. */
struct launch *launches_find(const struct launches *launches, u32 pid);
void launches_end(struct launches *launches, struct launch *run, bool passed);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The pauses in which a runtime collects garbage and its program stands still. */
#ifndef ANALYSIS_REASONS_GC_PAUSES_H
#define ANALYSIS_REASONS_GC_PAUSES_H

#include <wakeline/runtimes.h>

#include "analysis/reasons/reasons.h"

/* The variant of its evidence is an enum wl_runtime. */
struct gc_pause {
	u64 start;
	u64 end;
	u32 collector; /* the thread that made the pause */
	u32 evidence;
};

struct gc_pauses;

/* Joins the timeline's pass. */
struct gc_pauses *gc_pauses_create(struct timeline *timeline, struct reasons *reasons);
void gc_pauses_destroy(struct gc_pauses *pauses);

/* The process's last pause that began before this time; false if there is none. */
bool gc_pause_before(const struct gc_pauses *pauses, const struct process *process, u64 time,
		     struct gc_pause *pause);

#endif

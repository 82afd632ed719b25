/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by kernel_stalls.c and throttling.c. */
#ifndef ANALYSIS_REASONS_KERNEL_STALLS_PRIVATE_H
#define ANALYSIS_REASONS_KERNEL_STALLS_PRIVATE_H

#include "analysis/reasons/kernel_stalls.h"

struct stalled_thread {
	struct stall open; /* its evidence is 0 unless the thread is in one */
	struct stall after_sample; /* faults, if it leaves its CPU before this ends */
	u64 minor_ns; /* in all the minor faults that were sampled */
	bool ends_when_running;
	bool is_held; /* by a quota */
	u64 held_since;
	u32 quota; /* the evidence of the latest that throttled it; 0 if none did */
};

struct kernel_stalls {
	struct timeline *timeline;
	struct reasons *reasons;
	struct slots threads; /* struct stalled_thread */
	GHashTable *throttles; /* when each quota last stopped a CPU's queue */
	struct slots processes; /* struct throttled_process */
};

struct stalled_thread *stalled_thread(struct kernel_stalls *stalls, const struct thread *thread);
/* A stall that may lie within the thread's open one. */
void add_inner_stall(struct kernel_stalls *stalls, const struct thread *thread, struct stall stall);

static inline const char *object_name(struct kernel_stalls *stalls, const struct event *ev, u64 id)
{
	const struct object *object = catalog_object(stalls->timeline->catalog, ev->host, id);

	return object && *object->name ? object->name : NULL;
}

/* throttling.c */
void throttling_watch(struct kernel_stalls *stalls);
void throttling_release(struct kernel_stalls *stalls);
/* The thread is about to run, and no refill was reported for it. */
void throttling_end_hold(struct kernel_stalls *stalls, const struct thread *thread, u64 time);
void throttling_finish(struct kernel_stalls *stalls, u64 end);

#endif

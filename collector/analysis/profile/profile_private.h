/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the sources of a profile's entries. */
#ifndef ANALYSIS_PROFILE_PROFILE_PRIVATE_H
#define ANALYSIS_PROFILE_PROFILE_PRIVATE_H

#include "analysis/profile/profile.h"

struct entries {
	GPtrArray *all;
	GHashTable *by_stack;
};

struct profile {
	struct entries entries[NR_PROFILE_FRAMES];
	enum profile_frames frames;
	bool per_thread;
	struct thread_filter filter;
	struct timeline *timeline;
	struct samples *samples; /* its own; NULL for paths, which have theirs */
	const struct call_tree *tree;
	GPtrArray *recent; /* by node: the entry that was used last */
	GPtrArray *shallow; /* by node: itself, or its caller at the greatest depth */
	GArray *threads; /* see thread_stacks.c */
	struct paths *paths;
	GHashTable *counted; /* the serials of the samples that paths have passed */
};

/* Finds or adds the one with the key's stack. */
struct profile_entry *profile_entry_for(struct entries *entries, const struct profile_entry *key);

/* thread_stacks.c: FRAMES_THREADS */
void profile_watch_threads(struct profile *profile);

/* apportion.c: gives the entries' CPU time that has no stack to those that have samples. */
void apportion_cpu_time(GPtrArray *entries, bool per_thread, bool has_scheduling);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Time or bytes added up by stack: what flame graphs, pprof files and hot functions are made from. */
#ifndef ANALYSIS_PROFILE_PROFILE_H
#define ANALYSIS_PROFILE_PROFILE_H

#include "analysis/path/path.h"
#include "analysis/samples/hot_functions.h"

/* The calls of a deeper stack count for their caller at this depth. */
#define PROFILE_MAX_DEPTH 1000

/* Any part of the stack may be NULL. */
struct profile_entry {
	const struct thread *thread;
	const struct call_node *node;
	const struct full_stack *stack; /* an unwound one */
	const char *syscall;
	u64 for_others; /* 1 if, on a request's path, it was queueing or another request's work */

	struct call_times times; /* spent right here */
	u64 bytes;
	u64 count; /* of calls or blocks */
	u64 samples;

	/* private */
	u64 sampled_ns;
};

enum profile_frames {
	FRAMES_AUTO, /* the first of the others that the trace has */
	FRAMES_CALLS,
	FRAMES_SPANS,
	FRAMES_THREADS, /* their states, under their syscalls and their sampled or sleeping stacks */
	NR_PROFILE_FRAMES
};

struct profile;

/*
 * Joins the pass of the calls' timeline. filter may be NULL. Unless per_thread, threads that have
 * few samples share those of their namesakes, and so only their sum is exact.
 */
struct profile *profile_create(struct calls *calls, const struct thread_filter *filter,
			       enum profile_frames frames, bool per_thread);
/* For profile_add_segment(), once the timeline is loaded, and then profile_finish(). */
struct profile *profile_create_for_paths(struct paths *paths, bool per_thread);
/* For profile_add_bytes(). */
struct profile *profile_create_for_bytes(void);
void profile_destroy(struct profile *profile);

/* count: how many paths have this segment. */
void profile_add_segment(struct profile *profile, const struct segment *segment, u64 count,
			 bool of_request);
void profile_finish(struct profile *profile);
void profile_add_bytes(struct profile *profile, const struct thread *thread,
		       const struct stack *stack, u64 bytes, u64 blocks);

/* struct profile_entry, which stay the profile's. */
const GPtrArray *profile_entries(const struct profile *profile);

/* Fills the array with the entry's user frames, outermost first. */
void profile_entry_symbols(const struct profile_entry *entry, GPtrArray *symbols);

enum profile_time {
	PROFILE_ALL_TIME,
	PROFILE_OWN_CPU_TIME, /* but for what was done for others */
};

/* native is as for hot_functions_create(). The caller destroys the result. */
struct hot_functions *profile_functions(const struct profile *profile, enum profile_time time,
					bool native);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Time or bytes added up by stack: what flame graphs and pprof files are made from. */
#ifndef ANALYSIS_PROFILE_H
#define ANALYSIS_PROFILE_H

#include "analysis/path.h"

/* The calls of a deeper stack count for their caller at this depth. */
#define PROFILE_MAX_DEPTH 1000

/* Any part of the stack may be NULL. */
struct sample {
	const struct thread *thread;
	const struct call_node *node;
	const struct stack *stack; /* an unwound one, where there is no node */
	const char *syscall;

	struct call_times times; /* spent right here */
	u64 bytes;
	u64 count; /* of calls or blocks */
};

enum profile_frames {
	FRAMES_AUTO, /* the first of the others that the trace has */
	FRAMES_CALLS,
	FRAMES_SPANS,
	FRAMES_THREADS, /* their states, under their syscalls and sleeping stacks */
	NR_PROFILE_FRAMES
};

struct profile;

/* Joins the pass of the calls' timeline. filter may be NULL. */
struct profile *profile_create(struct calls *calls, const struct thread_filter *filter,
			       enum profile_frames frames);
/* Of a critical path, once the timeline is loaded. */
struct profile *profile_of_path(struct paths *paths, struct calls *calls,
				const struct path_query *query);
/* For profile_add_bytes(). */
struct profile *profile_create_empty(void);
void profile_destroy(struct profile *profile);

void profile_add_bytes(struct profile *profile, const struct thread *thread,
		       const struct stack *stack, u64 bytes, u64 blocks);

/* struct sample, which stay the profile's. */
const GPtrArray *profile_samples(const struct profile *profile);

/* Fills the array with the sample's symbols, outermost first. */
void sample_symbols(const struct sample *sample, GPtrArray *symbols);

#endif

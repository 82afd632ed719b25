/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The time on one run's paths, in terms that mean the same in another run. Its texts are
 * interned for good, so it outlives its trace, and equal ones are one pointer in any run.
 */
#ifndef ANALYSIS_DIFF_RUN_TIMES_H
#define ANALYSIS_DIFF_RUN_TIMES_H

#include "analysis/path/summary.h"

#define MAX_NESTED_TRIPS 4
/* Consecutive calls or requests are summed in up to this many batches, to see how they vary. */
#define NR_BATCHES 16

/* Any text may be NULL. */
struct meaning {
	const char *program; /* from name_without_numbers() */
	const char *function; /* a timed one, or the caller that a wait is known by */
	const char *sampled; /* the function that was running */
	const char *caller; /* of the one that a stack gave */
	const char *syscall;
	const char *object;
	const char *lock; /* on which another thread waited for this */
	const char *peers[MAX_NESTED_TRIPS]; /* of the round trips that it lay in, outermost first */
	u32 state; /* enum state */
	u16 reason; /* enum reason */
	bool queued;
	bool is_trip; /* it has no time, and counts round trips to the last of its peers */
};

guint meaning_hash(const void *meaning);
gboolean meaning_equal(const void *a, const void *b);

struct spent {
	struct meaning meaning;
	const char *comm; /* its threads' name, or program if they have several */
	double ns;
	double count; /* of sleeps, of turns on a CPU, or of round trips */
	double samples;
	double batch_ns[NR_BATCHES];

	/* private */
	struct tally stacks;
};

struct run_times {
	GPtrArray *spent;
	u64 ns;
	u64 nr_paths;
	u64 batch_paths[NR_BATCHES];
	bool is_sampled;
	/* For paths_observe(). */
	struct place_observer observer;

	/* private */
	GHashTable *by_meaning;
	u64 nr_walks;
	u64 walks_per_batch;
	u32 batch;
	struct open_trip {
		const char *peer;
		u64 from;
		u64 to;
	} trips[MAX_NESTED_TRIPS];
	u32 nr_trips;
	GHashTable *lasting; /* texts, by the catalog's; and peers' addresses, by socket */
	GHashTable *programs; /* names with no numbers, by the catalog's */
};

struct run_times *run_times_create(void);
/* After the walks, while their trace is still there. */
void run_times_finish(struct run_times *times);
void run_times_destroy(struct run_times *times);

/* "worker-12" and "worker-7" are both "worker-N". The result is interned. */
const char *name_without_numbers(const char *name);

#endif

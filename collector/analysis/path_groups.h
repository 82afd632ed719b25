/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the summary's two halves: grouping segments, and putting groups into words. */
#ifndef ANALYSIS_PATH_GROUPS_H
#define ANALYSIS_PATH_GROUPS_H

#include "analysis/path_summary.h"
#include "analysis/waits.h"

/* A coarser group leaves members NULL. */
struct group_key {
	const struct thread *thread;
	const char *comm;
	const char *function;
	const char *syscall;
	const char *object;
	const struct thread *counterpart; /* for a wait on the network or outside the recording */
	u32 state;
	u32 flags; /* SEGMENT_IN_TRANSIT, SEGMENT_PARKED */
};

enum group_detail {
	DETAIL_EXACT,
	DETAIL_BY_NAME,
	DETAIL_BY_STATE
};

enum group_tally {
	TALLY_THREADS,
	TALLY_WAITERS, /* by struct group_key, of which only the thread and its wait are set */
	TALLY_HOLDERS,
	TALLY_CPUS, /* by the number plus one */
	TALLY_HELPERS, /* names of the kernel threads that did the I/O */
	TALLY_DEVICES,
	TALLY_AHEAD, /* requests, not nanoseconds */
	NR_TALLIES
};

struct group {
	struct group_key key;
	enum group_detail detail;
	u64 places; /* the exact groups that it is made of */
	struct group_key first_place;
	u64 ns;
	u64 segments;
	u64 inferred_ns;
	u64 queued_ns;
	u64 service_ns;
	struct tally tallies[NR_TALLIES];
};

void group_describe(const struct path_summary *summary, const struct group *group,
		    struct path_line *line);
/* As wait_append(). */
void append_place(GString *text, const struct group_key *key);

#endif

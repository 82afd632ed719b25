/* SPDX-License-Identifier: GPL-2.0-only */
/* Segments added up by place, before it is known which of them get a line. */
#ifndef ANALYSIS_PATH_GROUPS_H
#define ANALYSIS_PATH_GROUPS_H

#include "analysis/path/summary.h"

enum group_tally {
	TALLY_THREADS,
	TALLY_WAITERS, /* by struct place, of which only the thread and its wait are set */
	TALLY_HOLDERS,
	TALLY_CPUS, /* by the number plus one */
	TALLY_HELPERS, /* names of the kernel threads that did the I/O */
	TALLY_DEVICES,
	TALLY_AHEAD, /* requests, not nanoseconds */
	TALLY_OTHER_REQUESTS, /* by id */
	TALLY_EVIDENCE,
	TALLY_OCCURRENCES, /* by evidence */
	TALLY_STACKS, /* the periods of its samples, by struct full_stack */
	TALLY_SAMPLES, /* by serial, to count each once */
	NR_TALLIES
};

struct group {
	struct place key;
	enum line_detail detail;
	u64 places; /* the exact groups that it is made of; 0 if it is one itself */
	struct place first_place;
	u64 ns;
	u64 segments;
	u64 inferred_ns;
	u64 queued_ns;
	u64 service_ns;
	struct tally tallies[NR_TALLIES];
};

/* summary.c */
guint place_hash(const void *pointer);
gboolean places_equal(const void *left, const void *right);
const GPtrArray *exact_groups(const struct path_summary *summary);

/* lines.c */
struct path_line line_of_group(const struct path_summary *summary, const struct group *group);
/* Who waited for most of it; all zeroes if nobody did. */
struct place main_waiter(const struct group *group);
/* NULL if no sample was taken in it. */
struct breakdown *breakdown_of_group(const struct group *group);
void lines_introduce_cgroups(GArray *lines);
void line_release(void *object);

#endif

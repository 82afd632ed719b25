/* SPDX-License-Identifier: GPL-2.0-only */
/* What a run did and how that went, to find where a failing one parts from a passing one. */
#ifndef ANALYSIS_DIFF_OUTCOMES_H
#define ANALYSIS_DIFF_OUTCOMES_H

#include "analysis/thread_filter.h"
#include "analysis/timeline.h"

enum deed_kind {
	DEED_SYSCALL,
	DEED_CHILD,
	DEED_EXIT,
	NR_DEED_KINDS
};

/* The first of its like. Texts are interned for good. */
struct deed {
	enum deed_kind kind;
	u64 time;
	const char *comm;
	const char *name; /* of the syscall, or of the process that started or ended */
	const char *file; /* may be NULL */
	s64 result; /* 0, a negative errno, or an exit status as wait() gives it */
};

struct outcomes;

/* Joins the timeline's pass. The result outlives the timeline. */
struct outcomes *outcomes_create(struct timeline *timeline, struct thread_filter filter);
void outcomes_destroy(struct outcomes *outcomes);

struct parting {
	const struct deed *deed;
	const struct deed
		*other; /* the same, with another result; NULL if the other run never did it */
};

/* struct parting: what one run did that the other did not, in time order. The caller frees it. */
GArray *outcomes_partings(const struct outcomes *own, const struct outcomes *other);

#endif

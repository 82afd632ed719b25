/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Running totals over a series, so that what falls into a column of the screen costs the same
 * whether that is ten records or a million.
 */
#ifndef VIEWER_TOTALS_H
#define VIEWER_TOTALS_H

#include "analysis/store/series.h"

#define TOTALS_MAX_PARTS 8

/* A record's contribution to one part, spread evenly over its span. Spans do not overlap. */
struct share {
	u64 start;
	u64 end;
	u64 amount;
	u32 part;
};

typedef struct share (*share_fn)(const void *context, const void *record);

struct totals;

/* The series may go on growing. */
struct totals *totals_create(struct series *series, u32 nr_parts, share_fn share,
			     const void *context);
void totals_destroy(struct totals *totals);

/* All TOTALS_MAX_PARTS totals before this time. Amounts may be misplaced in time by slack. */
void totals_until(struct totals *totals, u64 time, u64 slack, double *before);

#endif

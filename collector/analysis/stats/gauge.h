/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The history of values that rise and fall, in fixed memory. Gauges that share
 * a scale keep their peak in each of its steps, and a scale that runs out of
 * steps doubles their length.
 */
#ifndef ANALYSIS_STATS_GAUGE_H
#define ANALYSIS_STATS_GAUGE_H

#include "base/base.h"

struct gauge {
	u64 value;

	/* private */
	u32 step; /* the last one whose peak is set */
	u64 peaks[];
};

struct gauge_scale {
	u64 step_length;
	u32 step; /* the current one; earlier ones are complete */

	/* private */
	u32 capacity;
	u64 step_end;
	GPtrArray *gauges;
};

/* capacity is even. Positions start at 0. */
void gauge_scale_init(struct gauge_scale *scale, u32 capacity);
/* Frees its gauges too. */
void gauge_scale_release(struct gauge_scale *scale);
/* Goes back to position 0. The gauges keep only their values. */
void gauge_scale_restart(struct gauge_scale *scale);
void gauge_scale_extend(struct gauge_scale *scale, u64 position);

/* Positions never go back. */
static inline void gauge_scale_advance(struct gauge_scale *scale, u64 position)
{
	if (unlikely(position >= scale->step_end))
		gauge_scale_extend(scale, position);
}

/* It has been 0 so far. */
struct gauge *gauge_create(struct gauge_scale *scale);

/* The peak of each step, up to and with scale->step. */
const u64 *gauge_peaks(struct gauge *gauge, const struct gauge_scale *scale);

static inline void gauge_add(struct gauge *gauge, const struct gauge_scale *scale, s64 change)
{
	if (unlikely(gauge->step != scale->step))
		gauge_peaks(gauge, scale);
	gauge->value += change;
	gauge->peaks[gauge->step] = MAX(gauge->peaks[gauge->step], gauge->value);
}

#endif

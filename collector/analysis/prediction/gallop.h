/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A search for times that mostly lie a little after the one before. Its steps double until they
 * overshoot, and then halve, so it costs by the distance and not by the array's length.
 */
#ifndef ANALYSIS_PREDICTION_GALLOP_H
#define ANALYSIS_PREDICTION_GALLOP_H

#include "base/base.h"

static inline u64 time_of_record(const void *records, size_t size, u32 index)
{
	return *(const u64 *)((const char *)records + index * size);
}

/*
 * Each record has this size and starts with a u64, its time. Returns the last one before end whose
 * time is not after the given one; from itself, if no later one is.
 */
static inline u32 gallop_to(const void *records, size_t size, u32 from, u32 end, u64 time)
{
	u32 step = 1;

	for (; from + step < end && time_of_record(records, size, from + step) <= time; step *= 2)
		from += step;
	for (; step; step /= 2)
		if (from + step < end && time_of_record(records, size, from + step) <= time)
			from += step;
	return from;
}

#endif

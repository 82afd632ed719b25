/* SPDX-License-Identifier: GPL-2.0-only */
/* Relates two clocks by the one sure thing: no message arrives before it was sent. */
#ifndef TRACE_MERGE_CLOCK_FIT_H
#define TRACE_MERGE_CLOCK_FIT_H

#include "base/base.h"

/* From a clock's own time to the reference's. All zeros changes nothing. */
struct clock_map {
	s64 offset; /* at the pivot */
	double drift;
	u64 pivot;
};

/* The result is signed: a moment may lie before the reference's clock began. */
static inline s64 clock_map_apply(const struct clock_map *map, u64 time)
{
	return (s64)(time + map->offset + (s64)(map->drift * (double)(s64)(time - map->pivot)));
}

/* A message's two ends. */
struct crossing {
	u64 own_time;
	s64 reference_time;
};

struct clock_fit {
	struct clock_map map;
	u64 error_ns;
	u64 used;
	u64 ignored; /* because they contradict the rest */
};

/*
 * Both arrays hold struct crossing and must not be empty. The error holds from
 * own time first to last, if the drift is steady. False if no such drift fits.
 */
bool clock_fit(const GArray *received, const GArray *sent, u64 first, u64 last,
	       struct clock_fit *fit);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* How often a path asked each server something, and waited for the answer. */
#ifndef ANALYSIS_PATH_ROUND_TRIPS_H
#define ANALYSIS_PATH_ROUND_TRIPS_H

#include "analysis/path/path.h"

struct peer_trips {
	const struct object *connection; /* one of those to its address */
	const struct thread *server; /* one that answered; NULL if none was recorded */
	u64 count;
	u64 ns; /* in which any was under way */
	u64 sum_ns;

	/* private */
	u64 path;
	u64 last_answered;
	u64 covered_from;
};

struct round_trips;

struct round_trips *round_trips_create(struct graph *graph);
void round_trips_destroy(struct round_trips *trips);
void round_trips_begin_path(struct round_trips *trips);

/* Counts those whose answer was read in this segment, which so many paths have. */
void round_trips_add(struct round_trips *trips, const struct segment *segment, u64 paths);
/* struct peer_trips *, the longest first. The caller frees the array. */
GPtrArray *round_trips_by_peer(const struct round_trips *trips);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The paths of many calls or requests, and what sets the slowest apart. */
#ifndef ANALYSIS_PATH_BANDS_H
#define ANALYSIS_PATH_BANDS_H

#include "analysis/path/summary.h"

struct path_band {
	u64 count;
	u64 walked; /* fewer, if the summary is estimated from a sample */
	u64 mean_ns;
	struct path_summary *summary;
};

struct path_bands {
	struct path_band all;
	struct path_band tail; /* the slowest 1%, and at least one */
	struct path_band median; /* the tenth around the median, and at least one */
	struct path_band apart; /* those that are in none of the others, not even in all */
	u64 first_start;
	u64 last_end;
	GArray *contrasts; /* struct contrast: the mean of a slow one, and of a median one */
};

typedef void (*span_fn)(void *context, const struct path_query *query, bool is_apart);
/* Visits the same spans each time. */
typedef void (*span_source)(const void *spans, span_fn visit, void *context);

/* NULL if there is none, or all are apart. */
struct path_bands *path_bands_create(struct paths *paths, span_source each, const void *spans);
/* The same, and far quicker, with "all" left empty. */
struct path_bands *path_bands_create_without_sum(struct paths *paths, span_source each,
						 const void *spans);
/*
 * Two given sets of requests, as the tail and the median. Those that are apart go there from
 * either, and "all" is empty. NULL if the first set has no others.
 */
struct path_bands *path_bands_of_sides(struct paths *paths, span_source each,
				       const void *const sides[2]);
void path_bands_destroy(struct path_bands *result);

#endif

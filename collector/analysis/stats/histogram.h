/* SPDX-License-Identifier: GPL-2.0-only */
/* A distribution of durations or sizes, with percentiles within 1%. All zeros is empty. */
#ifndef ANALYSIS_STATS_HISTOGRAM_H
#define ANALYSIS_STATS_HISTOGRAM_H

#include "base/base.h"

struct histogram {
	u64 count;
	u64 sum;
	u64 min; /* 0 while empty */
	u64 max;

	/* private */
	u64 first;
	double squares; /* of the distances from the first: a small spread stays exact */
	u64 *buckets; /* only the range that is in use */
	u32 first_bucket;
	u32 nr_buckets;
};

void histogram_add(struct histogram *histogram, u64 value);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* Frees its memory and leaves it empty. */
void histogram_release(struct histogram *histogram);

/* The least value that percent of all are at or below. These give 0 if it is empty. */
u64 histogram_percentile(const struct histogram *histogram, double percent);
u64 histogram_mean(const struct histogram *histogram);
u64 histogram_deviation(const struct histogram *histogram);

/* How many values are below the limit; exact if that is a power of two. */
u64 histogram_count_below(const struct histogram *histogram, u64 limit);

#endif

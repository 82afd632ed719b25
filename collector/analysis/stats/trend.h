/* SPDX-License-Identifier: GPL-2.0-only */
/* An amount over time, in a fixed number of bins that widen as needed. All zeros is empty. */
#ifndef ANALYSIS_STATS_TREND_H
#define ANALYSIS_STATS_TREND_H

#include "base/base.h"

#define TREND_BINS 512
#define TREND_POINTS 40

struct trend {
	u32 shift; /* a bin is 1 << shift nanoseconds */
	double bins[TREND_BINS];
};

/* Times count from the start of what is analysed. */
void trend_add(struct trend *trend, u64 time, double amount);
/* Adds level for each nanosecond of the span. */
void trend_add_level(struct trend *trend, u64 start, u64 end, double level);

/* The amount per nanosecond, or the mean level, in each equal part of the length. */
void trend_rates(const struct trend *trend, u64 length, double rates[TREND_POINTS]);

#endif

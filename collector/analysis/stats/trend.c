// SPDX-License-Identifier: GPL-2.0-only
/* When a time lies past the last bin, neighbours merge: bins 1 2 3 4 become 3 7 0 0. */
#include "analysis/stats/trend.h"

static void reach(struct trend *trend, u64 time)
{
	for (; time >> trend->shift >= TREND_BINS; trend->shift++)
		for (size_t i = 0; i < TREND_BINS; i++)
			trend->bins[i] = i < TREND_BINS / 2 ?
						 trend->bins[2 * i] + trend->bins[2 * i + 1] :
						 0;
}

void trend_add(struct trend *trend, u64 time, double amount)
{
	reach(trend, time);
	trend->bins[time >> trend->shift] += amount;
}

void trend_add_level(struct trend *trend, u64 start, u64 end, double level)
{
	reach(trend, end);
	while (start < end) {
		u64 last = MIN(end - 1, start | ((UINT64_C(1) << trend->shift) - 1));

		trend->bins[start >> trend->shift] += level * (double)(last - start + 1);
		start = last + 1;
	}
}

void trend_rates(const struct trend *trend, u64 length, double rates[TREND_POINTS])
{
	double width = (double)(UINT64_C(1) << trend->shift), part = (double)length / TREND_POINTS;

	for (int point = 0; point < TREND_POINTS; point++) {
		rates[point] = 0;
		for (int bin = 0; length && bin < TREND_BINS; bin++) {
			/* The last bin in use reaches only as far as the length. */
			double start = MIN(bin * width, (double)length - 1);
			double end = MIN(start + width, (double)length);
			double shared = MIN(end, (point + 1) * part) - MAX(start, point * part);

			if (shared > 0)
				rates[point] += trend->bins[bin] * shared / (end - start) / part;
		}
	}
}

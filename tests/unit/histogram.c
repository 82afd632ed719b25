// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/stats/histogram.h"

#include <math.h>

#include "analysis/stats/trend.h"
#include "base/ranking.h"
#include "test.h"

#define NR_VALUES 10000
enum {
	PER_PERCENT = NR_VALUES / 100
};

static int ascending(const void *a, const void *b)
{
	return least_first(*(const u64 *)a, *(const u64 *)b);
}

TEST(percentiles_are_within_one_percent_also_after_a_merge)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct histogram halves[2] = {}, all = {};
	static u64 values[NR_VALUES];

	for (int i = 0; i < NR_VALUES; i++) {
		values[i] = (u64)exp2(g_rand_double_range(random, 0, 45)) - 1;
		histogram_add(&halves[values[i] > 1000000], values[i]);
	}
	histogram_merge(&all, &halves[1]);
	histogram_merge(&all, &halves[0]);
	qsort(values, NR_VALUES, sizeof(*values), ascending);
	for (int percent = 1; percent <= 100; percent++)
		EXPECT_WITHIN(values[percent * PER_PERCENT - 1],
			      histogram_percentile(&all, percent), 1);
	EXPECT_EQ(values[0], all.min);
	EXPECT_EQ(values[NR_VALUES - 1], all.max);
	for (int i = 0; i < 2; i++)
		histogram_release(&halves[i]);
	histogram_release(&all);
}

TEST(a_small_spread_of_large_values_is_exact)
{
	static const u64 spread[] = { 2, 4, 4, 4, 5, 5, 7, 9 };
	struct histogram histogram = {}, other = {};

	EXPECT_EQ(0, histogram_percentile(&histogram, 50));
	for (size_t i = 0; i < ARRAY_SIZE(spread); i++)
		histogram_add(i < 5 ? &histogram : &other, 1000 * NSEC_PER_SEC + spread[i]);
	histogram_merge(&histogram, &other);
	histogram_release(&other);
	EXPECT_EQ(1000 * NSEC_PER_SEC + 5, histogram_mean(&histogram));
	EXPECT_EQ(2, histogram_deviation(&histogram));
	histogram_release(&histogram);
}

TEST(a_trend_keeps_its_level_as_its_bins_widen)
{
	double rates[TREND_POINTS];
	struct trend trend = {};

	for (u64 start = 0; start < NSEC_PER_SEC; start += NSEC_PER_MSEC)
		trend_add_level(&trend, start, start + NSEC_PER_MSEC,
				start < NSEC_PER_SEC / 2 ? 1 : 3);
	trend_rates(&trend, NSEC_PER_SEC, rates);
	for (int i = 0; i < TREND_POINTS; i++)
		EXPECT_WITHIN(2 * i < TREND_POINTS ? 1000 : 3000, 1000 * rates[i], 5);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/series.h"

#include "test.h"

struct sample {
	u64 time;
	u64 wide;
	u32 seldom;
	s32 signed_value;
};

static struct sample sample_at(u64 index, u64 salt)
{
	u64 noise = (index + salt) * UINT64_C(0x9e3779b97f4a7c15);

	/* Each time comes three times. */
	return (struct sample){ index / 3 * 1000, noise, index / 500, (s32)(noise >> 32) };
}

static struct series *filled(struct spool *spool, u64 count, u64 salt)
{
	struct series *series = series_create(spool, sizeof(struct sample));

	for (u64 i = 0; i < count; i++) {
		struct sample sample = sample_at(i, salt);

		series_append(series, &sample);
	}
	return series;
}

static bool holds(struct series *series, u64 index, u64 salt)
{
	struct sample want = sample_at(index, salt), got;

	return series_get(series, index, &got) && !memcmp(&want, &got, sizeof(got));
}

TEST(records_come_back_from_memory_and_from_disk)
{
	struct spool *spool = spool_create(SPOOL_PAGE_SIZE);
	struct series *first = filled(spool, 200001, 1), *second = filled(spool, 100000, 2);

	EXPECT_GT(spool_spilled_bytes(spool), 4 * SPOOL_PAGE_SIZE);
	for (u64 i = 200001; i--;)
		ASSERT_TRUE(holds(first, i, 1) && holds(second, i * 7919 % 100000, 2));
	EXPECT_FALSE(holds(first, 200001, 1));
	EXPECT_EQ(0, spool_error(spool));
}

TEST(a_time_finds_the_last_record_at_or_before_it)
{
	struct spool *spool = spool_create(0);

	EXPECT_EQ(0, series_count_until(NULL, 5));
	for (u64 count = 0; count < 200; count++) {
		struct series *series = filled(spool, count, 0);

		for (u64 time = 0; time < 70000; time += 500)
			ASSERT_EQ(MIN(count, (time / 1000 + 1) * 3),
				  series_count_until(series, time));
	}
}

TEST(a_series_can_be_read_while_it_grows)
{
	struct series *series = filled(spool_create(0), 0, 0);

	for (u64 i = 0; i < 300; i++) {
		struct sample sample = sample_at(i, 0);

		series_append(series, &sample);
		ASSERT_TRUE(holds(series, i, 0) && holds(series, i / 2, 0));
	}
}

TEST(no_scratch_space_is_an_error_that_names_the_way_out)
{
	struct spool *spool = spool_create(0);

	setenv("TMPDIR", scratch_path("absent"), 1);
	filled(spool, 100000, 0);
	EXPECT_EQ(-ENOENT, spool_error(spool));
	EXPECT_CONTAINS(failure(), "set TMPDIR");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/store/series.h"

#include <sys/resource.h>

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
	struct series *first = filled(spool, 600001, 1), *second = filled(spool, 100000, 2);

	EXPECT_GT(spool->spilled_bytes, SPOOL_CACHED_PAGES * SPOOL_PAGE_SIZE);
	for (u64 i = 600001; i--;)
		ASSERT_TRUE(holds(first, i, 1) && holds(second, i * 7919 % 100000, 2));
	EXPECT_FALSE(holds(first, 600001, 1));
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
	EXPECT_ERROR(spool_error(spool), -ENOENT, "set TMPDIR");
}

TEST(records_of_every_size_and_spread_come_back)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct spool *spool = spool_create(SPOOL_DEFAULT_BUDGET);
	u32 records[200][SERIES_MAX_RECORD / 4], got[SERIES_MAX_RECORD / 4];

	for (u32 round = 0; round < 33 * SERIES_MAX_RECORD / 8; round++) {
		u32 size = 8 * (1 + round / 33);
		struct series *series = series_create(spool, size);

		for (u32 lane = 0; lane < size / 4; lane++) {
			u32 mask = (UINT64_C(1) << (round + lane) % 33) - 1;
			u32 base = lane % 2 ? g_rand_int(random) : -mask / 2;

			for (size_t i = 0; i < ARRAY_SIZE(records); i++)
				records[i][lane] = base + (g_rand_int(random) & mask);
		}
		for (size_t i = 0; i < ARRAY_SIZE(records); i++)
			series_append(series, records[i]);
		for (size_t i = 0; i < ARRAY_SIZE(records); i++)
			ASSERT_TRUE(series_get(series, i, got) && !memcmp(got, records[i], size));
	}
}

TEST(many_series_that_grow_together_spill_too)
{
	enum {
		NR_SERIES = 50000,
		EACH = PACKED_MAX_RECORDS - 1
	};
	struct spool *spool = spool_create(0);
	static struct series *all[NR_SERIES];

	for (u64 i = 0; i < EACH; i++)
		for (u64 n = 0; n < NR_SERIES; n++)
			series_add(&all[n], spool, (struct sample[]){ sample_at(i, n) },
				   sizeof(struct sample));
	EXPECT_GT(spool->spilled_bytes, 10 << 20);
	for (u64 n = 0; n < NR_SERIES; n += 97) {
		for (u64 i = 0; i < EACH; i++) {
			ASSERT_TRUE(holds(all[n], i, n));
			ASSERT_EQ(i / 3 * 3 + 3, series_count_until(all[n], sample_at(i, n).time));
		}
	}
}

TEST(a_scratch_file_that_cannot_grow_is_an_error_and_gives_no_wrong_record)
{
	struct spool *spool = spool_create(0);
	struct series *series;
	struct sample sample;

	signal(SIGXFSZ, SIG_IGN);
	ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1500000, 1500000 }));
	series = filled(spool, 600000, 0);

	EXPECT_EQ(-EFBIG, error_code(spool_error(spool)));
	EXPECT_FALSE(series_get(series, 200000, &sample));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Files of perf record. tests/unit/import_perf_samples.c has the forms of perf's text. */
#include "recorded/recording.h"
#include "test.h"

#define PERIOD_NS 1000000

static long samples_that_perf_lists(const char *pattern)
{
	return strtol(
		SHELL_OK("perf script -i perf.data --hide-call-graph -F ip,sym | grep -c '%s'",
			 pattern)
			.out,
		NULL, 10);
}

/* Returns the profile of the file, which must agree with perf's own listing and with its text. */
static json_t *checked_profile(const char *options)
{
	json_t *profile = NULL;

	SHELL_OK(
		"perf record -o perf.data -m 16M -q --no-buildid-cache -e cpu-clock -c %d %s %s runs",
		PERIOD_NS, options, workload_path("sampled"));
	SHELL_OK("perf script -i perf.data --no-inline >perf.txt");
	for (const char *const *file = ARGV("perf.txt", "perf.data"); *file; file++) {
		profile = WAKELINE_JSON("profile", "-i", *file);
		if (j_int(profile, "samples") != samples_that_perf_lists(".") ||
		    j_int(j_find(profile, "functions", "name", "burns"), "self_ns") !=
			    samples_that_perf_lists(" burns$") * PERIOD_NS)
			test_fail("the profile of %s is not what perf lists", *file);
	}
	return profile;
}

static json_t *function_named(json_t *profile, const char *name)
{
	return j_find(profile, "functions", "name", name);
}

TEST(samples_with_no_chains_have_no_callers)
{
	EXPECT_EQ(0, j_len(function_named(checked_profile(""), "burns"), "callers"));
}

TEST(chains_of_frame_pointers_lead_through_the_kernel_and_keep_none_of_its_addresses)
{
	json_t *vfs_read = function_named(checked_profile("-g"), "vfs_read");

	EXPECT_TRUE(j_bool(vfs_read, "kernel"));
	EXPECT_LT(0, j_len(vfs_read, "callees"));
	EXPECT_LACKS(WAKELINE_OK("dump", "-i", "perf.data", "--all").out, "ffffff");
}

TEST(unwound_chains_reach_main)
{
	json_t *profile = checked_profile("--call-graph dwarf");

	EXPECT_LT(0,
		  j_int(j_find(function_named(profile, "burns"), "callers", "name", "runs"), "ns"));
	EXPECT_STREQ("main", j_str(function_named(profile, "runs"), "callers.0.name"));
}

TEST_HARNESS_MAIN

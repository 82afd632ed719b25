// SPDX-License-Identifier: GPL-2.0-only
/* Sampling of Debian's own programs, and in what outlasts a recording. */
#include "recorded/recording.h"
#include "test.h"

#define TRACE "wakeline.data"

static bool has_frames(json_t *event, const char *part)
{
	return strstr(json_string_value(j_get(event, "frames")) ?: "", part);
}

TEST(stock_programs_are_unwound_to_their_start_although_they_have_exited)
{
	const char *script = "head -c 4M $(gcc -print-prog-name=cc1) | gzip >/dev/null;"
			     "/usr/bin/python3 -c 'import asyncio, json, unittest';"
			     "gcc -O2 -D_GNU_SOURCE -S $0";
	json_t *samples, *sample;
	size_t i;

	WAKELINE_OK("record", "--sample", "1999", "--", "sh", "-ec", script,
		    source_path("tests/workloads/sampled.c"));
	samples = events_named(TRACE, "cpu_sample");
	for (const char *const *comm = ARGV("gzip", "python3", "cc1"); *comm; comm++) {
		json_t *its = j_where(samples, "", "comm", *comm);
		int whole = 0, cut = 0;

		json_array_foreach(its, i, sample) {
			whole += has_frames(sample, "__libc_start_main < ");
			cut += has_frames(sample, "[truncated]");
		}
		EXPECT_LE(10, whole);
		EXPECT_LE(cut, 1 + whole / 100);
	}
}

TEST(a_flight_recorder_keeps_the_stack_of_a_sleep_older_than_its_memory)
{
	struct child *child = SPAWN(workload_path("sampled"), "obeys");
	int64_t sleeper = child_truth_int(child, "sleeper"), first_end;
	json_t *thread;

	use_private_sessions();
	WAKELINE_OK("start", "-p", strf("%d", child->pid), "--flight", "300ms");
	WAIT_UNTIL((WAKELINE_OK("snapshot", "-o", TRACE),
		    strstr(WAKELINE_OK("dump", "--all").out, "never_wakes")));
	first_end = j_int(WAKELINE_JSON("info"), "start_realtime_ns");
	first_end += j_int(WAKELINE_JSON("info"), "duration_ns");
	WAIT_UNTIL((child_send(child, "n"), WAKELINE_OK("snapshot", "-o", TRACE),
		    j_int(WAKELINE_JSON("info"), "start_realtime_ns") > first_end));
	WAKELINE_OK("stop");

	thread = j_find_int(WAKELINE_JSON("at", "1ms"), "threads", "tid", sleeper);
	EXPECT_STREQ("blocked", j_str(thread, "state"));
	EXPECT_CONTAINS(json_dumps(j_array(thread, "stack"), 0), "never_wakes");
}

TEST(a_stripped_programs_samples_share_their_functions_start_and_a_bundle_has_it)
{
	const char *start =
		SHELL_OK("nm %s | awk '$3 == \"burns\" { sub(/^0*/, \"\"); printf $1 }'",
			 workload_path("sampled"))
			.out;
	json_t *samples, *sample;
	int count = 0;
	size_t i;

	RUN_OK("strip", "-o", "bare", workload_path("sampled"));
	WAKELINE_OK("record", "--", "sh", "-c", "printf bb | ./bare obeys");
	samples = events_named(TRACE, "cpu_sample");
	json_array_foreach(samples, i, sample)
		count += has_frames(sample, strf("bare+0x%s < ", start));
	EXPECT_LE(10, count);
	WAKELINE_OK("bundle", "-o", "all.tar.gz");
	EXPECT_CONTAINS(RUN_OK("tar", "xOf", "all.tar.gz", "wakeline-bundle/binaries.txt").out,
			"/bare");
}

TEST(naming_groups_turns_sampling_off_and_a_bad_rate_is_refused)
{
	const char *burn = strf("printf b | %s obeys", workload_path("sampled"));

	WAKELINE_OK("record", "-e", "sched", "--", "sh", "-c", burn);
	EXPECT_EQ(0, j_len(events_named(TRACE, "cpu_sample"), ""));
	WAKELINE_OK("record", "--sample", "off", "--", "sh", "-c", burn);
	EXPECT_EQ(0, j_len(events_named(TRACE, "cpu_sample"), ""));
	WAKELINE_OK("record", "-e", "sched", "--sample", "1000", "--", "sh", "-c", burn);
	EXPECT_LT(0, j_len(events_named(TRACE, "cpu_sample"), ""));
	for (const char *const *rate = ARGV("0", "10001", "-1", "", "fast", "1.5"); *rate; rate++)
		EXPECT_FAILS(WAKELINE("record", "--sample", *rate, "--", "true"), 2, "1 to 10000");
}

TEST_HARNESS_MAIN

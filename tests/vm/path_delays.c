// SPDX-License-Identifier: GPL-2.0-only
/* Delays that are planted in a disk and in a link come back on the critical path. */
#include "distant_server.h"
#include "path_checks.h"
#include "test.h"

#define DELAY_NS (200 * NSEC_PER_MSEC)
#define TRIES 5

/*
 * A busy host makes the guest's timers late, and then the delay really is longer.
 * So no wait may be shorter than planted, and the shortest must be close to it.
 */
static s64 shortest_wait(json_t *path, const char *state)
{
	s64 shortest = INT64_MAX, count = 0;
	json_t *segment;
	size_t i;

	json_array_foreach(j_where(path, "segments", "state", state), i, segment) {
		s64 ns = j_int(segment, "end_ns") - j_int(segment, "start_ns");

		if (ns < (s64)DELAY_NS / 2)
			continue;
		shortest = MIN(shortest, ns);
		count++;
	}
	if (!count)
		test_fail("no long %s wait in:\n%s", state, path_lines(path));
	return shortest;
}

TEST(a_slow_disk_is_disk_time)
{
	struct outcome run;
	json_t *path;

	SHELL_OK("modprobe dm-delay && dmsetup create slow --noudevsync --table "
		 "'0 20480 delay /dev/vda 0 200' && dmsetup mknodes slow");
	run = WAKELINE("record", "--", "dd", "if=/dev/mapper/slow", "of=/dev/null", "iflag=direct",
		       "bs=4k", strf("count=%d", TRIES));
	SHELL_OK("dmsetup remove --noudevsync --retry slow");
	ASSERT_EQ(0, run.status);
	path = path_check(WAKELINE_JSON("path"));

	EXPECT_WITHIN(DELAY_NS, shortest_wait(path, "disk"), 10);
	EXPECT_GE(j_int(path, "by_state.disk"), TRIES * DELAY_NS * 9 / 10);
	EXPECT_CONTAINS(path_lines(path), "disk dd/");
}

TEST(a_slow_link_is_network_time)
{
	struct child *server = start_distant_server("200ms");
	struct outcome run = WAKELINE("record", "-p", strf("%d", server->pid), "--",
				      workload_path("web"), "fetch", "10.77.0.2", "80", "/slow",
				      strf("%d", TRIES));
	json_t *path;

	remove_distant_link();
	ASSERT_EQ(0, run.status);
	path = path_check(WAKELINE_JSON("path"));

	EXPECT_WITHIN(DELAY_NS, shortest_wait(path, "network"), 10);
	EXPECT_CONTAINS(path_lines(path), "network from worker/");
	EXPECT_CONTAINS(path_lines(path), "timer worker/");
}

TEST_HARNESS_MAIN

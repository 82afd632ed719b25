// SPDX-License-Identifier: GPL-2.0-only
/* syscalls, io, merging and bundles, on real recordings. */
#include <string.h>

#include "recorded/recording.h"
#include "test.h"

TEST(a_connection_has_the_bytes_that_the_program_sent_and_received)
{
	char *truth = WAKELINE_OK("record", "--", workload_path("io_truth"), "tcp").out;
	json_t *io = WAKELINE_JSON("io");
	json_t *client = j_find_int(io, "connections", "pid", truth_int(truth, "pid"));

	EXPECT_CONTAINS(j_str(client, "name"), strf("> 127.0.0.1:%s", truth_str(truth, "port")));
	EXPECT_EQ(truth_int(truth, "sent"), j_int(client, "sent_bytes"));
	EXPECT_EQ(truth_int(truth, "received"), j_int(client, "received_bytes"));
	EXPECT_EQ(truth_int(truth, "rounds"), j_int(client, "peer_latency.count"));
	EXPECT_GE(j_int(client, "sent_packets"), truth_int(truth, "rounds"));
}

/* The kernel keeps the first 64 descriptors in one way, and more in another. */
TEST(each_descriptor_names_its_own_file_and_a_closed_one_none)
{
	json_t *calls;

	WAKELINE_OK("record", "-e", "syscall", "--", workload_path("descriptors"));
	calls = j_where(events_named("wakeline.data", "sys_enter"), "", "syscall",
			"sync_file_range");
	ASSERT_EQ(4 * 197, json_array_size(calls));
	for (int i = 0; i < 2 * 197; i++) {
		json_t *closed = json_array_get(calls, 2UL * i);
		json_t *open = json_array_get(calls, 2UL * i + 1);
		int fd = 3 + i % 197;

		ASSERT_EQ(0, j_int(closed, "object"));
		ASSERT_EQ(fd, j_int(open, "arg"));
		ASSERT_STREQ(strf("/%d", i < 197 ? fd : -fd),
			     strrchr(j_str(open, "object_name"), '/'));
	}
}

TEST(a_failing_call_is_listed_with_its_file_also_from_a_bundle)
{
	char *cat = private_copy("cat");

	EXPECT_EQ(1, WAKELINE("record", "--", cat, "/no/such/file").status);
	EXPECT_GE(j_int(WAKELINE_JSON("bundle", "-o", "b.tar"), "binaries"), 1);
	SHELL_OK("rm wakeline.data cat");
	EXPECT_STREQ("ENOENT", j_str(j_find(WAKELINE_JSON("syscalls", "-i", "b.tar"), "failures",
					    "object", "/no/such/file"),
				     "error"));
}

TEST(what_two_recorders_both_saw_counts_once)
{
	struct child *shell = SPAWN("sh", "-c", "echo ready; read -r go; exec \"$0\" tcp",
				    workload_path("io_truth"));
	json_t *alone, *merged;
	char *truth;

	setenv("WAKELINE_SESSION_DIR", scratch_path("sessions"), 1);
	child_wait_for(shell, "ready");
	for (const char *const *name = ARGV("a", "b"); *name; name++)
		WAKELINE_OK("start", "--session", *name, "-o", strf("%s.data", *name), "-p",
			    strf("%d", shell->pid));
	child_send(shell, "go\n");
	truth = child_finish_ok(shell).out;
	for (const char *const *name = ARGV("a", "b"); *name; name++)
		WAKELINE("stop", "--session", *name);

	alone = WAKELINE_JSON("info", "-i", "a.data");
	merged = WAKELINE_JSON("info", "-i", "a.data", "-i", "b.data");
	EXPECT_EQ(1, j_len(merged, "hosts"));
	EXPECT_EQ(1, j_int(merged, "event_counts.sched_process_exec"));
	/* The hypervisor may hold a CPU between the two records of one event. */
	EXPECT_WITHIN(j_int(alone, "groups.syscall"), j_int(merged, "groups.syscall"), 3);
	EXPECT_GT(j_int(merged, "groups.syscall"), 12 * truth_int(truth, "rounds"));
}

TEST(a_session_can_be_followed_until_it_stops)
{
	struct child *shell =
		SPAWN("sh", "-c", "echo ready; while read -r name; do test -e $name; done");
	struct child *follower;

	setenv("WAKELINE_SESSION_DIR", scratch_path("sessions"), 1);
	child_wait_for(shell, "ready");
	WAKELINE_OK("start", "--session", "live", "-o", "live.data", "-p", strf("%d", shell->pid));
	follower = WAKELINE_SPAWN("dump", "--follow", "--session", "live", "-e", "sys_exit");
	child_send(shell, "/first\n");
	child_wait_for(follower, "path=/first");
	WAKELINE_OK("stop", "--session", "live");
	EXPECT_LACKS(child_finish_ok(follower).err, "incomplete");
	EXPECT_EQ(1, WAKELINE("dump", "--follow", "--session", "live").status);
}

TEST_HARNESS_MAIN

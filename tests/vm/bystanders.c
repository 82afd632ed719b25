// SPDX-License-Identifier: GPL-2.0-only
/* What -F does to the rest of the machine: its execs, and its system programs. */
#include <sched.h>
#include <sys/mount.h>

#include "recorded/probed.h"
#include "recorded/recording.h"
#include "test.h"

static bool is_stopped(const struct child *child)
{
	return strstr(test_read_file(strf("/proc/%d/status", child->pid), NULL), "State:\tT");
}

TEST(a_stopped_or_killed_collector_holds_no_exec_and_says_what_it_missed)
{
	struct child *recorder;

	probed_copy("forker");
	recorder = WAKELINE_SPAWN("record", "-e", "sched", "--on-launch", "awaited-*", "-F",
				  "counted");
	probed_await_recording();
	kill(recorder->pid, SIGSTOP);
	WAIT_UNTIL(is_stopped(recorder));
	SHELL_OK("/bin/true && cp forker awaited-1 && ./awaited-1");
	kill(recorder->pid, SIGCONT);
	child_wait_for(recorder, "timing 1 function");
	SHELL_OK("cp forker awaited-2 && ./awaited-2");
	EXPECT_CONTAINS(child_stop(recorder, SIGINT).err, "not held for their probes");
	EXPECT_EQ(1, probed_calls(WAKELINE_JSON("funcs"), "awaited-2", "counted"));

	unlink("wakeline.data");
	recorder = WAKELINE_SPAWN("record", "-e", "sched", "--on-launch", "awaited-*", "-F",
				  "counted");
	probed_await_recording();
	child_stop(recorder, SIGKILL);
	RUN_OK("./awaited-1");
}

TEST(a_launch_that_moves_its_code_survives)
{
	struct child *recorder;

	probed_copy("copier");
	recorder = WAKELINE_SPAWN("record", "-e", "sched", "--on-launch", "copier", "-F", "step");
	probed_await_recording();
	for (int i = 0; i < 2; i++)
		RUN_OK("./copier", "call", "mremap", "call");
	EXPECT_CONTAINS(child_stop(recorder, SIGINT).err, "has copied or moved code");
	EXPECT_EQ(2 * 5, probed_calls(WAKELINE_JSON("funcs"), "copier", "step"));
}

TEST(a_system_program_is_probed_only_if_nothing_else_was_meant_and_only_where_chosen)
{
	const char *installed = "/usr/local/sbin/forker";
	struct child *server = SPAWN(probed_copy("forker"), "orders"), *other, *recorder;
	struct outcome run;
	int orders = 0;

	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount("tmpfs", "/usr/local/sbin", "tmpfs", 0, NULL));
	RUN_OK("cp", "forker", installed);
	probed_order(server, 1, "look");
	run = WAKELINE_OK("record", "-e", "sched", "-p", strf("%d", server->pid), "-F", "counted",
			  "--", "sh", "-c", strf("echo look | %s orders", installed));
	EXPECT_CONTAINS(run.out, "probed1=0");
	EXPECT_CONTAINS(run.err, strf("not applied to the system program %s", installed));

	recorder = WAKELINE_SPAWN("record", "-e", "sched", "-F", "counted", "--", "sh", "-c",
				  strf("%s orders; true", installed));
	child_wait_for(recorder, "it is a system file");
	/* No exec is held in a system directory, so the probes go in while the program runs. */
	WAIT_UNTIL(probed_order(recorder, ++orders, "look"));
	EXPECT_EQ(1, probed_order(recorder, ++orders, "fork"));
	other = SPAWN(installed, "orders");
	EXPECT_EQ(0, probed_order(other, 1, "look"));
	probed_order(recorder, ++orders, "exec");
	child_finish_ok(recorder);
	EXPECT_EQ(2, probed_calls(WAKELINE_JSON("funcs"), "forker", "counted"));
}

TEST_HARNESS_MAIN

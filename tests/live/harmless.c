// SPDX-License-Identifier: GPL-2.0-only
/* Probes must not kill a program, reach one that is not chosen, or slow one without bound. */
#include <sched.h>
#include <sys/mount.h>

#include "recorded/probed.h"
#include "recorded/recording.h"
#include "test.h"

#define COPIER_CALLS 5

TEST(code_that_is_copied_in_any_way_runs_and_its_lost_calls_are_told)
{
	struct outcome run;
	json_t *row;

	probed_copy("copier");
	run = WAKELINE_OK(
		"record", "-e", "sched", "-F", "./copier:step", "--", "sh", "-ec",
		"for way in mremap memcpy shared function; do ./copier call fork $way fork trap call; done");
	EXPECT_CONTAINS(run.err, "has copied or moved code");
	row = probed_row(WAKELINE_JSON("funcs"), "copier", "step");
	EXPECT_EQ(4 * 2 * COPIER_CALLS, j_int(row, "calls"));
	EXPECT_TRUE(j_bool(row, "truncated"));
}

TEST(code_may_be_moved_by_a_library_that_only_another_library_needs)
{
	probed_copy("moved");
	EXPECT_CONTAINS(
		SHELL_OK("LD_LIBRARY_PATH='%s' \"$WAKELINE\" record -e sched -F ./moved:main "
			 "-- ./moved",
			 workload_path("funcs"))
			.err,
		"has copied or moved code");
}

TEST(a_copy_is_clean_after_the_collector_has_gone_and_a_bystander_never_had_breakpoints)
{
	probed_copy("copier");
	for (int kill = 0; kill <= 1; kill++) {
		struct child *target = SPAWN("./copier", "wait", "mremap", "wait", "call");
		const char *status = strf("/proc/%d/status", target->pid);
		struct child *recorder;

		child_truth_int(target, "waiting1");
		unlink("wakeline.data");
		recorder = WAKELINE_SPAWN("record", "-e", "sched", "-p", strf("%d", target->pid),
					  "-F", "step");
		probed_await_recording();
		RUN_OK("./copier", "mremap", "call");
		child_send(target, "\n");
		child_truth_int(target, "waiting2");
		child_stop(recorder, kill ? SIGKILL : SIGINT);
		WAIT_UNTIL(strstr(test_read_file(status, NULL), "TracerPid:\t0"));
		child_send(target, "\n");
		child_finish_ok(target);
	}
}

TEST(attaching_after_the_move_says_why_there_are_no_calls)
{
	struct child *target = SPAWN(probed_copy("copier"), "memcpy", "wait", "call"), *recorder;

	child_truth_int(target, "waiting1");
	recorder = WAKELINE_SPAWN("record", "-e", "sched", "-p", strf("%d", target->pid), "-F",
				  "step");
	probed_await_recording();
	child_send(target, "\n");
	child_finish_ok(target);
	EXPECT_CONTAINS(child_finish_ok(recorder).err, "has moved the code");
	EXPECT_FAILS(WAKELINE("funcs"), 1, "none was seen to run");
}

TEST(a_program_that_copies_its_code_survives_under_a_debugger)
{
	probed_copy("copier");
	for (const char *const *name = ARGV("debugger", "debugger-static"); *name; name++)
		EXPECT_CONTAINS(WAKELINE_OK("record", "-e", "sched", "-F", "./copier:step", "--",
					    probed_copy(*name), "./copier", "mremap", "call")
					.err,
				"has a debugger already");
}

/* For this case only. BPF's probes are then not inherited, on kernels that have another way. */
static void hide_tracefs(void)
{
	if (unshare(CLONE_NEWNS) || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL))
		test_fail("no mount namespace: %s", strerror(errno));
	umount2("/sys/kernel/tracing", MNT_DETACH);
}

TEST(other_users_of_a_program_get_no_breakpoints_and_no_child_loses_a_call)
{
	struct child *chosen = SPAWN(probed_copy("forker"), "orders"), *earlier, *later, *recorder;

	/* The other process comes after the probes, and then before them. */
	for (int round = 0, number = 0; round < 2; round++) {
		if (round)
			hide_tracefs();
		earlier = round ? SPAWN("./forker", "orders") : NULL;
		EXPECT_EQ(0, probed_order(chosen, ++number, "look"));
		if (earlier)
			probed_order(earlier, 1, "look");
		unlink("wakeline.data");
		recorder = WAKELINE_SPAWN("record", "-e", "sched", "-p", strf("%d", chosen->pid),
					  "-F", "counted");
		probed_await_recording();
		EXPECT_EQ(1, probed_order(chosen, ++number, "fork"));
		later = SPAWN("./forker", "orders");
		EXPECT_EQ(0, probed_order(later, 1, "look"));
		if (earlier)
			EXPECT_EQ(0, probed_order(earlier, 2, "look"));
		for (int i = 0; i < 3; i++) {
			probed_order(chosen, ++number, "fork");
			EXPECT_EQ(1, probed_order(chosen, ++number, "exec"));
		}
		/* The rings tell of these children only after some have ended. */
		probed_order(chosen, ++number, "burst");
		child_finish_ok(later);
		EXPECT_LACKS(child_stop(recorder, SIGINT).err, "missing");
		EXPECT_EQ(1 + 3 * 2 + 50,
			  probed_calls(WAKELINE_JSON("funcs"), "forker", "counted"));
	}
}

TEST(a_child_that_a_stopped_collector_misses_is_told_of)
{
	struct child *chosen = SPAWN(probed_copy("forker"), "orders"), *other, *recorder;
	char *said;

	hide_tracefs();
	other = SPAWN("./forker", "orders");
	probed_order(chosen, 1, "look");
	probed_order(other, 1, "look");
	recorder = WAKELINE_SPAWN("record", "-e", "sched", "-p", strf("%d", chosen->pid), "-F",
				  "counted");
	probed_await_recording();
	kill(recorder->pid, SIGSTOP);
	probed_order(chosen, 2, "burst");
	kill(recorder->pid, SIGINT);
	said = child_stop(recorder, SIGCONT).err;
	/* The module, and probes that children inherit, need no collector for it. */
	if (json_array_size(events_named("wakeline.data", "func_entry")) == 50)
		EXPECT_LACKS(said, "missing");
	else
		EXPECT_CONTAINS(said, "did not wait for their probes");
}

TEST(a_flood_spread_over_many_probes_loses_them_and_a_rare_one_stays)
{
	struct outcome run = WAKELINE_OK("record", "-e", "sched", "-F", "busy_*", "-F", "rare",
					 "--", probed_copy("spread"), "flood");
	json_t *funcs = WAKELINE_JSON("funcs"), *row;
	size_t i;

	EXPECT_CONTAINS(run.err, "times slower");
	EXPECT_EQ(9, j_len(funcs, "functions"));
	json_array_foreach(j_array(funcs, "functions"), i, row) {
		EXPECT_EQ(strcmp(j_str(row, "name"), "rare") != 0, j_bool(row, "truncated"));
		EXPECT_GE(j_int(row, "wall_ns"), j_int(row, "probe_ns"));
	}
	EXPECT_EQ(truth_int(run.out, "rare_calls"), probed_calls(funcs, "spread", "rare"));
}

static bool paced_is_dropped(const char *limit)
{
	return strstr(WAKELINE_OK("record", "-e", "sched", "-F", "busy_0", "--probe-budget", "off",
				  "--max-slowdown", limit, "--", "./spread", "paced")
			      .err,
		      "busy_0 was dropped");
}

TEST(a_fourfold_slowdown_is_within_a_limit_of_twenty_but_not_a_tight_one)
{
	probed_copy("spread");
	EXPECT_FALSE(paced_is_dropped("20"));
	EXPECT_TRUE(paced_is_dropped("1.5"));
}

TEST_HARNESS_MAIN

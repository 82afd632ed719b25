// SPDX-License-Identifier: GPL-2.0-only
/* --probe, on private copies of programs that say what they passed. */
#include "recorded/recording.h"
#include "recorded/rounds.h"
#include "test.h"

static json_t *hits(json_t *events, const char *probe)
{
	return j_where(events, "", "probe_name", probe);
}

static json_t *all_hits(void)
{
	return WAKELINE_LINES("dump", "-e", "probe_*", "-e", "span_*");
}

/* Records this many rounds of the shop. Returns what it printed. */
static char *record_shop(const char *build, const char *rounds, const char *level)
{
	struct child *recorder = WAKELINE_SPAWN("record", "-e", "sched", "--probe", "shop:*",
						"--probe-level", level, "--",
						private_copy(workload_path(build)));

	child_send(recorder, rounds);
	return child_finish_ok(recorder).out;
}

static void expect_values(struct __test_metadata *_metadata, const char *build)
{
	char *truth = record_shop(build, "\n\n", "debug");
	json_t *events = all_hits(), *depths = hits(events, "shop:depth");

	EXPECT_EQ(1, truth_int(truth, "enabled1"));
	EXPECT_EQ(2 * 7, j_len(events, ""));
	EXPECT_STREQ("item=tea \"x\"\033 count=21 change=-3 label=round 2 big=18446744073709551615 "
		     "cold=never read",
		     j_str(hits(events, "shop:order"), "1.text"));
	EXPECT_STREQ("why=(null) at=0x1234", j_str(hits(events, "shop:trouble"), "0.text"));
	EXPECT_EQ(2, j_int(depths, "2.value"));
	EXPECT_EQ(-2, j_int(depths, "3.value"));
}

TEST(values_arrive_and_a_span_that_changes_thread_is_a_call)
{
	json_t *request, *path, *ends;
	char *truth;

	expect_values(_metadata, "shop-clangxx");
	if (!test_in_vm()) {
		expect_values(_metadata, "shop-O0");
		expect_values(_metadata, "shop-cxx");
		expect_values(_metadata, "shop-clang");
	}

	do
		truth = record_shop("shop", "\n", "info");
	while (round_is_spoiled("wakeline.data", 0));
	EXPECT_EQ(0, j_len(hits(all_hits(), "shop:chatter"), ""));
	ends = hits(all_hits(), "shop:request");
	EXPECT_NE(j_int(ends, "0.tid"), j_int(ends, "1.tid"));
	request = j_find(WAKELINE_JSON("funcs"), "functions", "name", "shop:request");
	EXPECT_EQ(1, j_int(request, "calls"));
	/* The module's clock is converted, and may be off by a little. */
	EXPECT_GE(j_int(request, "wall_ns"), truth_int(truth, "least1") * 0.99);
	EXPECT_LE(j_int(request, "wall_ns"), truth_int(truth, "most1") * 1.01);
	path = WAKELINE_JSON("path", "--func", "shop:request");
	EXPECT_EQ(j_int(request, "wall_ns"), j_int(path, "end_ns") - j_int(path, "start_ns"));
	EXPECT_GT(j_int(path, "by_state.timer"), 0);
}

#define VALUES " arg1=30 arg2=-7 arg3=-5 arg4=2.5 arg5=-1234567890123"

TEST(systemtap_probes_with_semaphores_in_programs_and_libraries)
{
	char *fixed = private_copy(workload_path("sdt_user-fixed"));
	char *linked = private_copy(workload_path("sdt_user-linked"));
	json_t *events;

	private_copy(workload_path("libsdt_user.so"));
	EXPECT_CONTAINS(RUN_OK(linked).out, "semaphore=0");
	EXPECT_CONTAINS(
		WAKELINE_OK("record", "-e", "sched", "--probe", "other:*", "--", "env", linked).out,
		"semaphore=1");
	events = all_hits();
	EXPECT_STREQ("arg0=77", j_str(hits(events, "other:loaded"), "0.text"));
	EXPECT_STREQ("arg0=-40" VALUES, j_str(hits(events, "other:values"), "3.text"));
	EXPECT_CONTAINS(j_str(hits(events, "other:by__name"), "0.text"),
			strf("arg0=%s arg1=", linked));

	WAKELINE_OK("record", "-e", "sched", "--probe", "sdt_user-fixed:other:values", "--probe",
		    "other:by-name(int,str,hex)", "--", fixed);
	events = all_hits();
	EXPECT_STREQ("arg0=-20" VALUES, j_str(hits(events, "other:values"), "1.text"));
	EXPECT_CONTAINS(j_str(hits(events, "other:by__name"), "0.text"), " arg1=x arg2=0x1");
	EXPECT_LACKS(j_str(hits(events, "other:by__name"), "0.text"), "sdt_user");
}

/* Returns whether the shop found its probe enabled. */
static bool shop_round(struct child *shop, int *round)
{
	child_send(shop, "\n");
	return child_truth_int(shop, strf("enabled%d", ++*round));
}

TEST(probes_go_on_and_off_in_a_running_session)
{
	struct child *shop = SPAWN(private_copy(workload_path("shop")));
	json_t *events;
	int round = 0;

	child_wait_for(shop, "ready");
	use_private_sessions();
	WAKELINE_OK("start", "-e", "sched", "-p", strf("%d", shop->pid));
	EXPECT_FALSE(shop_round(shop, &round));
	EXPECT_FAILS(WAKELINE("enable", "--probe", "shop:ordre"), 1, "did you mean shop:order?");
	WAKELINE_OK("enable", "--probe", "shop:*");
	EXPECT_TRUE(shop_round(shop, &round));
	WAKELINE_OK("disable", "--probe", "shop:order");
	EXPECT_FAILS(WAKELINE("disable", "--probe", "shop:order"), 1, "no such probe is enabled");
	/* Enabling another must not bring it back through the earlier glob. */
	WAKELINE_OK("enable", "--probe", "shop:depth");
	WAIT_UNTIL(!shop_round(shop, &round));
	WAKELINE_OK("enable", "--probe", "shop:order");
	EXPECT_TRUE(shop_round(shop, &round));
	WAKELINE_OK("stop");

	events = all_hits();
	EXPECT_EQ(2, j_len(hits(events, "shop:order"), ""));
	EXPECT_EQ(round - 1, j_len(hits(events, "shop:trouble"), ""));
	WAIT_UNTIL(!shop_round(shop, &round));
}

TEST(probes_are_recorded_in_a_session_whose_groups_are_all_off)
{
	struct child *shop = SPAWN(private_copy(workload_path("shop")));
	int round = 0;

	child_wait_for(shop, "ready");
	use_private_sessions();
	WAKELINE_OK("start", "-e", "sched", "-p", strf("%d", shop->pid));
	WAKELINE_OK("disable", "-e", "sched");
	WAKELINE_OK("enable", "--probe", "shop:order");
	shop_round(shop, &round);
	WAKELINE_OK("enable", "-e", "sched");
	WAKELINE_OK("disable", "-e", "sched");
	shop_round(shop, &round);
	WAKELINE_OK("stop");
	EXPECT_EQ(2, j_len(hits(all_hits(), "shop:order"), ""));
}

TEST(a_killed_recorder_leaves_no_probe_enabled)
{
	struct child *shop = SPAWN(private_copy(workload_path("shop"))), *recorder;
	int round = 0;

	child_wait_for(shop, "ready");
	recorder = WAKELINE_SPAWN("record", "-e", "sched", "--probe", "shop:order", "-p",
				  strf("%d", shop->pid));
	WAIT_UNTIL(shop_round(shop, &round));
	child_stop(recorder, SIGKILL);
	WAIT_UNTIL(!shop_round(shop, &round));
	EXPECT_EQ(0, child_finish(shop).status);
}

TEST(a_probe_over_the_budget_is_dropped_and_the_others_go_on)
{
	struct child *recorder = WAKELINE_SPAWN("record", "-e", "sched", "--probe-budget", "20",
						"--probe", "shop:*", "--",
						private_copy(workload_path("shop")));

	child_send(recorder, "spin\n\n");
	EXPECT_CONTAINS(child_finish_ok(recorder).err, "shop:hot was dropped");
	EXPECT_CONTAINS(WAKELINE_OK("dump", "-e", "span_end").out, "status=200");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* The funcs verb, on written-out traces. */
#include "test.h"
#include "written/call_script.h"
#include "written/export_sample.h"

static json_t *function(json_t *answer, const char *name)
{
	return j_find(answer, "functions", "name", name);
}

TEST(json_gives_each_part_of_the_time)
{
	json_t *answer, *main_call, *fetch;

	export_sample_save();
	answer = WAKELINE_JSON("funcs");
	main_call = function(answer, "main");
	fetch = function(answer, "fetch");

	EXPECT_TRUE(j_bool(answer, "cpu_known"));
	EXPECT_EQ(400000, j_int(main_call, "wall_ns"));
	EXPECT_EQ(85000, j_int(main_call, "cpu_ns"));
	EXPECT_EQ(15000, j_int(main_call, "runnable_ns"));
	EXPECT_EQ(300000, j_int(main_call, "blocked_ns"));
	EXPECT_EQ(0, j_int(main_call, "unknown_ns"));
	EXPECT_EQ(70000, j_int(main_call, "self_cpu_ns"));
	EXPECT_EQ(200000, j_int(main_call, "blocked_by.timer"));
	EXPECT_EQ(2000, j_int(main_call, "probe_ns"));
	EXPECT_FALSE(j_bool(main_call, "truncated"));
	EXPECT_EQ(100000, j_int(fetch, "blocked_by.thread"));
	EXPECT_EQ(120000, j_int(fetch, "min_ns"));
	EXPECT_EQ(120000, j_int(fetch, "max_ns"));
	EXPECT_STREQ("span", j_str(function(answer, "app:reply"), "kind"));
}

TEST(durations_are_summed_up_and_plotted)
{
	struct script *s = script_create(false);
	struct outcome text;
	json_t *answer;

	for (u64 i = 1; i <= 1000; i++) {
		script_enter(s, 1, "step(int)", SP(0), 0);
		script_leave(s, 1000 * i, "step(int)", SP(0), 0);
	}
	script_save(s, "wakeline.data");
	answer = WAKELINE_JSON("funcs", "--histogram", "step");
	text = WAKELINE_OK("funcs", "--histogram", "step");

	EXPECT_EQ(1000, j_int(answer, "histogram.count"));
	EXPECT_EQ(1000, j_int(answer, "functions.0.min_ns"));
	EXPECT_EQ(500500, j_int(answer, "functions.0.mean_ns"));
	EXPECT_WITHIN(500000, j_int(answer, "functions.0.p50_ns"), 1);
	EXPECT_WITHIN(990000, j_int(answer, "functions.0.p99_ns"), 1);
	EXPECT_WITHIN(288675, j_int(answer, "functions.0.deviation_ns"), 1);
	EXPECT_FALSE(j_bool(answer, "cpu_known"));
	EXPECT_CONTAINS(text.out, "█");
	EXPECT_CONTAINS(text.err, "CPU time is unknown");
}

TEST(rows_are_sorted_filtered_and_split_by_thread)
{
	export_sample_save();
	EXPECT_STREQ("main", j_str(WAKELINE_JSON("funcs"), "functions.0.name"));
	EXPECT_EQ(120000, j_int(WAKELINE_JSON("funcs", "--sort", "cpu"), "functions.0.cpu_ns"));
	EXPECT_EQ(2, j_len(WAKELINE_JSON("funcs", "-F", "f*", "-F", "main"), "functions"));
	EXPECT_EQ(1, j_len(WAKELINE_JSON("funcs", "--min-time", "200us"), "functions"));
	EXPECT_EQ(1, j_len(WAKELINE_JSON("funcs", "-t", "101"), "functions"));
	EXPECT_EQ(4, j_len(WAKELINE_JSON("funcs", "--top", "1"), "functions"));
	EXPECT_CONTAINS(WAKELINE_OK("funcs", "--top", "1").out, "and 3 more");
	EXPECT_EQ(3, json_array_size(j_where_int(WAKELINE_JSON("funcs", "--per-thread"),
						 "functions", "tid", 100)));
	EXPECT_EQ(50000, j_int(function(WAKELINE_JSON("funcs", "--time", "50us,100us"), "fetch"),
			       "blocked_ns"));
}

TEST(the_tree_puts_callees_under_their_callers)
{
	json_t *filtered;

	export_sample_save();
	filtered = WAKELINE_JSON("funcs", "--tree", "-F", "fetch");
	ASSERT_EQ(2, j_len(filtered, "tree"));
	EXPECT_STREQ("main", j_str(filtered, "tree.1.caller"));
	EXPECT_EQ(1, j_int(filtered, "tree.1.depth"));
	EXPECT_EQ(3, j_len(WAKELINE_JSON("funcs", "--tree", "--depth", "1"), "tree"));
	EXPECT_CONTAINS(WAKELINE_OK("funcs", "--tree").out, "    fetch  [waits for thread]\n");
}

TEST(functions_of_one_name_are_told_apart)
{
	struct script *s = script_create(true);

	SCRIPT_ADD(s, SYMBOL, .symbol = { .id = 7, .line = 3 }, EV_TEXT("helper\0src/a.c"));
	SCRIPT_ADD(s, SYMBOL, .symbol = { .id = 8, .line = 9 }, EV_TEXT("helper\0src/b.c"));
	SCRIPT_ADD(s, FUNC_ENTRY, .func_entry = { 7, SP(0) });
	SCRIPT_ADD(s, FUNC_ENTRY, .func_entry = { 8, SP(1) });
	script_leave(s, 10, NULL, SP(1), 0);
	script_leave(s, 10, NULL, SP(0), 0);
	script_save(s, "wakeline.data");
	EXPECT_CONTAINS(WAKELINE_OK("funcs").out, "helper  [a.c:3]\n");
	EXPECT_CONTAINS(WAKELINE_OK("funcs").out, "helper  [b.c:9]\n");
}

TEST(names_stay_text_on_a_terminal)
{
	const char *views[] = { "--tree", "--waits", "--durations", "--sort=name" };

	export_sample_save();
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		char *out = WAKELINE_OK("funcs", "--per-thread", views[i]).out;

		EXPECT_CONTAINS(out, EVIL_NAME_SHOWN);
		EXPECT_CONTAINS(out, EVIL_COMM_SHOWN "/101");
	}
}

TEST(mistakes_name_the_way_out)
{
	struct script *s = script_create(true);

	script_sleep(s, 10, WL_CAUSE_TIMER, 0);
	script_save(s, "no-calls.data");
	export_sample_save();
	EXPECT_FAILS(WAKELINE("funcs", "-i", "no-calls.data"), 1, "record with -F");
	EXPECT_FAILS(WAKELINE("funcs", "--histogram", "fetsh"), 1, "did you mean fetch?");
	EXPECT_FAILS(WAKELINE("funcs", "--histogram", "fetch", "-t", "101"), 1, "chosen threads");
	EXPECT_FAILS(WAKELINE("funcs", "-t", "999"), 1, "no thread 999");
	EXPECT_FAILS(WAKELINE("funcs", "--time", "5s,6s"), 1, "after the trace's end");
	EXPECT_FAILS(WAKELINE("funcs", "--sort", "size"), 2, "self-cpu");
}

TEST_HARNESS_MAIN

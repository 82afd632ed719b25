// SPDX-License-Identifier: GPL-2.0-only
/*
 * Small traces that ask for far more work or memory than their size. Each gets its answer or a
 * refusal; one that got neither would run for hours.
 */
#include "test.h"
#include "written/call_script.h"
#include "written/schedule.h"

#define FIRST_TID 1000

TEST(a_sleeper_has_one_unknown_interval_however_many_gaps_it_sleeps_through)
{
	struct schedule *s = schedule_create();

	schedule_asleep(s, 1, "sleeper");
	for (u64 at = 10; at < 10000; at += 10)
		schedule_add(s, EV(LOST, at, 2, WL_TID_OTHER, .lost = { 1, .duration_ns = US(5) }));
	schedule_interrupt(s, 20000, WL_CAUSE_TIMER, 0, 1);

	EXPECT_STREQ("0-10 sleeper blocked, 10-9995 sleeper unknown, 9995-20000 sleeper timer",
		     path_outline(schedule_path(s, 1, 0, 20000, false)));
	EXPECT_EQ(3, series_count(timeline_states(s->timeline, schedule_thread(s, 1))));
}

TEST(a_circle_of_wakeups_costs_no_more_among_many_threads)
{
	enum {
		BYSTANDERS = 200000,
		CIRCLES = 50000
	};
	struct schedule *s = schedule_create();

	for (u32 i = 0; i < BYSTANDERS; i++)
		schedule_task(s, FIRST_TID, FIRST_TID + i, "bystander", 0);
	schedule_running(s, 1, "a");
	schedule_running(s, 2, "b");
	for (u64 at = 0; at < 10 * CIRCLES; at += 10) {
		for (u32 tid = 1; tid <= 2; tid++) {
			schedule_sleep(s, at + 1, tid);
			schedule_add(s, EV(SCHED_WAKING, at + 9, CPU_UNKNOWN, 3 - tid,
					   .sched_waking = { tid, tid }));
			schedule_switch(s, at + 10, tid, 0, WL_STATE_RUNNABLE, tid);
		}
	}
	schedule_save(s, "wakeline.data");

	EXPECT_EQ(US(8 * CIRCLES),
		  j_int(WAKELINE_JSON("report", "-t", "1"), "path.by_state.blocked"));
}

TEST(a_call_of_a_hundred_years_has_a_path)
{
	const u64 length = 100UL * 365 * 24 * 3600 * NSEC_PER_SEC;
	struct script *s = script_create(true);
	json_t *path;

	script_enter(s, 0, "forever", SP(0), 0);
	script_leave(s, length, "forever", SP(0), 0);
	script_save(s, "wakeline.data");
	path = WAKELINE_JSON("path", "--func", "forever");

	EXPECT_EQ(1, j_len(path, "segments"));
	EXPECT_EQ(length, j_int(path, "by_state.running"));
}

TEST(two_huge_command_lines_are_told_apart)
{
	struct schedule *s = schedule_create();

	for (u32 tid = 1; tid <= 2; tid++) {
		GString *command = g_string_new("cc");

		while (command->len < MAX_EVENT_DATA - 2)
			g_string_append(command, tid == 1 ? " a" : " b");
		schedule_running(s, tid, "cc");
		schedule_add(s, EV(COMMAND_LINE, 0, CPU_UNKNOWN, tid, .data = command->str,
				   .size = command->len));
	}
	schedule_sleep(s, 50, 1);
	schedule_wake(s, 100, 2, 1);

	EXPECT_CONTAINS(path_lines(schedule_path(s, 1, 0, 100, false)), "cc/2 | $ cc b b b");
}

static struct trace_file enter_calls(u64 depth, bool all_different)
{
	struct trace_file file = trace_file_create("wakeline.data");

	for (u64 i = 0; i < depth; i++)
		trace_file_add(file,
			       EV(FUNC_ENTRY, i, 0, 1, .field = { all_different ? i + 1 : 1 }));
	return file;
}

TEST(calls_that_never_return_are_refused_in_the_end)
{
	struct trace_file file;

	trace_file_finish(enter_calls(500001, false));
	EXPECT_FAILS(WAKELINE("funcs"), 1, "over 500,000 calls inside each other");

	file = enter_calls(16000, false);
	for (u64 child = 2; child < 1000; child++)
		trace_file_add(file,
			       EV(SCHED_PROCESS_FORK, 16000, 0, 1, .field = { child, child }));
	trace_file_finish(file);
	EXPECT_FAILS(WAKELINE("funcs"), 1, "calls open at once");
}

TEST(a_deep_stack_that_every_event_must_go_through_is_refused)
{
	enum {
		DEPTH = 20000
	};

	for (int strays = 0; strays < 2; strays++) {
		struct trace_file file = enter_calls(DEPTH, true);

		for (u64 i = 0; i < 100000; i++)
			trace_file_add(file,
				       strays ? EV(FUNC_EXIT, DEPTH, 0, 1, .field = { DEPTH + 1 }) :
						EV(STACK_SWITCH, DEPTH, 0, 1, .field = { i % 2 }));
		trace_file_finish(file);
		EXPECT_FAILS(WAKELINE("funcs"), 1, "open calls to go through for each event");
	}
}

TEST(endless_disks_and_interfaces_are_refused)
{
	for (int disks = 0; disks < 2; disks++) {
		struct trace_file file = trace_file_create("wakeline.data");

		for (u64 i = 1; i < 100000; i++)
			trace_file_add(file, disks ? EV(BLOCK_RQ_ISSUE, i, 0, 1, .field = { i }) :
						     EV(NET_DEV_QUEUE, i, 0, 1, .field = { i }));
		trace_file_finish(file);
		EXPECT_FAILS(WAKELINE("io"), 1,
			     disks ? "over 8,192 block devices" : "over 65,536 network interfaces");
	}
}

TEST_HARNESS_MAIN

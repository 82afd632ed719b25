// SPDX-License-Identifier: GPL-2.0-only
/* The calls analysis on written-out events: one case for each way in which a call can go. */
#include "test.h"
#include "written/call_script.h"

#define TOTALS(name) (script_function(s, name)->totals)
#define PART(name, part) (TOTALS(name).total.ns[CALL_##part])
#define WALL(name) call_times_wall(&TOTALS(name).total)
#define SELF(name) call_times_wall(&TOTALS(name).self)

#define HEAP_STACK(n) (UINT64_C(0x560000000000) + UINT64_C(65536) * (n))

TEST(wall_time_splits_into_cpu_runnable_and_each_kind_of_sleep)
{
	struct script *s = script_create(true);

	script_enter(s, 5, "main", SP(0), 0);
	script_enter(s, 10, "fetch", SP(1), 0);
	script_sleep(s, 100, WL_CAUSE_TIMER, 1);
	script_sleep(s, 200, WL_CAUSE_DISK, 2);
	script_sleep(s, 400, WL_CAUSE_NET, 4);
	script_leave(s, 20, "fetch", SP(1), 0);
	script_leave(s, 30, "main", SP(0), 0);
	script_analyse(s);

	EXPECT_EQ(767, WALL("main"));
	EXPECT_EQ(60, PART("main", CPU));
	EXPECT_EQ(40, SELF("main"));
	EXPECT_EQ(7, PART("main", RUNNABLE));
	EXPECT_EQ(100, PART("fetch", TIMER));
	EXPECT_EQ(200, PART("fetch", DISK));
	EXPECT_EQ(400, PART("fetch", NETWORK));
	EXPECT_STREQ("main>fetch", script_stack_at(s, 100, 15));
	EXPECT_STREQ("main", script_stack_at(s, 100, 14));
	EXPECT_STREQ("", script_stack_at(s, 100, 4));
}

TEST(without_sched_events_all_time_is_unknown)
{
	struct script *s = script_create(false);

	script_enter(s, 0, "main", SP(0), 0);
	script_leave(s, 50, "main", SP(0), 0);
	script_analyse(s);
	EXPECT_EQ(50, PART("main", UNKNOWN));
	EXPECT_EQ(50, WALL("main"));
}

TEST(a_deep_recursion_counts_each_entry_but_its_time_once)
{
	struct script *s = script_create(true);
	const int depth = 100000;

	s->probe_ns = 1;
	for (int i = 0; i < depth; i++)
		script_enter(s, 1, i % 2 ? "odd" : "even", SP(0) - 32UL * i, 0);
	for (int i = depth; i--;)
		script_leave(s, 1, i % 2 ? "odd" : "even", SP(0) - 32UL * i, 0);
	script_analyse(s);

	EXPECT_EQ(depth / 2, TOTALS("even").calls);
	EXPECT_EQ(2 * depth - 1, WALL("even"));
	EXPECT_EQ(2 * depth - 3, WALL("odd"));
	EXPECT_EQ(WALL("even"), SELF("even") + SELF("odd"));
	EXPECT_EQ(depth, TOTALS("even").probe_ns);
	EXPECT_EQ(depth, call_stats_branches(s->stats, BY_WALL)->len);
}

TEST(probes_never_exceed_the_time_that_they_inflate)
{
	struct script *s = script_create(true);

	s->probe_ns = 100;
	script_enter(s, 0, "outer", SP(0), 0);
	script_enter(s, 400, "tiny", SP(1), 0);
	script_sleep(s, 1000, WL_CAUSE_TIMER, 0);
	script_leave(s, 30, "tiny", SP(1), 0);
	script_leave(s, 70, "outer", SP(0), 0);
	script_analyse(s);

	EXPECT_EQ(30, TOTALS("tiny").probe_ns);
	EXPECT_EQ(200, TOTALS("outer").probe_ns);
}

TEST(an_exception_unwinds_frames_at_the_next_sign_of_it)
{
	struct script *s = script_create(true);

	script_enter(s, 0, "main", SP(0), 0);
	for (int i = 0; i < 3; i++) {
		script_enter(s, 1, "outer", SP(1), 0);
		script_enter(s, 1, "thrower", SP(2), 0);
	}
	s->now += 5;
	SCRIPT_ADD(s, STACK_UNWOUND, .stack_unwound.sp = SP(1));
	script_leave(s, 1000, "main", SP(0), 0);
	script_analyse(s);

	EXPECT_EQ(3, TOTALS("outer").calls);
	EXPECT_EQ(3, TOTALS("outer").unwound);
	EXPECT_EQ(3, TOTALS("thrower").unwound);
	EXPECT_EQ(7, WALL("thrower"));
	EXPECT_EQ(0, TOTALS("main").unwound);
	EXPECT_EQ(1001, SELF("main"));
}

TEST(a_large_local_array_is_no_coroutine)
{
	struct script *s = script_create(true);
	u64 below_array = SP(1) - (1 << 20);

	script_enter(s, 0, "main", SP(0), 0);
	for (int i = 0; i < 4; i++) {
		script_enter(s, 1, "buffered", SP(1), 0);
		script_enter(s, 10, "thrower", below_array, 0);
		s->now += 100;
	}
	script_leave(s, 0, "main", SP(0), 0);
	script_analyse(s);

	EXPECT_EQ(444, PART("main", CPU));
	EXPECT_EQ(4, TOTALS("thrower").unwound);
	EXPECT_EQ(403, PART("thrower", CPU));
	EXPECT_EQ(403, WALL("thrower"));
	EXPECT_STREQ("main>buffered>thrower", script_stack_at(s, 100, 400));
}

TEST(exec_and_exit_unwind_what_is_open)
{
	struct script *s = script_create(true);

	script_enter(s, 0, "launch", SP(0), 0);
	s->now += 10;
	SCRIPT_ADD(s, SCHED_PROCESS_EXEC, .sched_process_exec.old_tid = 100);
	script_enter(s, 5, "worker", SP(3), 0);
	s->now += 20;
	SCRIPT_ADD(s, SCHED_PROCESS_EXIT, .sched_process_exit.last_thread = 1);
	s->now += 1000;
	SCRIPT_ADD(s, SCHED_SWITCH, .sched_switch.prev_state = WL_STATE_DEAD);
	script_analyse(s);

	EXPECT_EQ(10, WALL("launch"));
	EXPECT_EQ(20, WALL("worker"));
	EXPECT_EQ(2, TOTALS("launch").unwound + TOTALS("worker").unwound);
	EXPECT_STREQ("worker", script_stack_at(s, 100, 20));
}

TEST(a_tail_call_nests_and_an_unseen_one_is_counted)
{
	struct script *s = script_create(true);

	script_enter(s, 0, "first", SP(1), 0);
	script_enter(s, 10, "second", SP(1), WL_CALL_TAIL);
	script_enter(s, 10, "first", SP(1), WL_CALL_TAIL);
	script_leave(s, 10, "first", SP(1), WL_CALL_TAIL);
	script_leave(s, 0, "second", SP(1), 0);
	script_leave(s, 0, "first", SP(1), 0);
	script_analyse(s);

	EXPECT_EQ(2, TOTALS("first").calls);
	EXPECT_EQ(30, WALL("first"));
	EXPECT_EQ(20, WALL("second"));
	EXPECT_EQ(1, TOTALS("first").jumped);
	EXPECT_EQ(0, TOTALS("first").unwound + TOTALS("second").unwound);
}

TEST(a_handler_on_the_signal_stack_nests_wherever_that_lies)
{
	const u64 stacks[] = { HEAP_STACK(0), STACK_TOP + 4096 };
	struct script *s = script_create(true);

	script_enter(s, 0, "work", SP(1), 0);
	for (int i = 0; i < 2; i++) {
		script_enter(s, 10, "handler", stacks[i], WL_CALL_SIGNAL_STACK);
		script_leave(s, 100, "handler", stacks[i], WL_CALL_SIGNAL_STACK);
	}
	script_enter(s, 10, "jumper", stacks[1], WL_CALL_SIGNAL_STACK);
	script_enter(s, 10, "after", SP(2), 0);
	script_leave(s, 10, "after", SP(2), 0);
	script_leave(s, 0, "work", SP(1), 0);
	script_analyse(s);

	EXPECT_EQ(250, PART("work", CPU));
	EXPECT_EQ(0, TOTALS("work").unwound);
	EXPECT_EQ(1, TOTALS("jumper").unwound);
	EXPECT_STREQ("work>handler", script_stack_at(s, 100, 150));
	EXPECT_STREQ("work>after", script_stack_at(s, 100, 245));
}

TEST(an_unmarked_signal_stack_leaves_the_interrupted_call_open)
{
	struct script *s = script_create(true);

	script_enter(s, 0, "work", SP(1), 0);
	script_enter(s, 10, "handler", HEAP_STACK(0), 0);
	script_leave(s, 100, "handler", HEAP_STACK(0), 0);
	script_leave(s, 1000, "work", SP(1), 0);
	script_analyse(s);

	EXPECT_EQ(1010, PART("work", CPU));
	EXPECT_EQ(100, PART("work", SUSPENDED));
	EXPECT_EQ(0, TOTALS("work").unwound);
}

TEST(a_coroutine_is_charged_only_while_it_runs_on_whichever_thread)
{
	struct script *s = script_create(true);
	struct stored_call call;

	script_enter(s, 0, "scheduler", SP(0), 0);
	script_switch_stack(s, 1, 7);
	script_enter(s, 0, "ping", 5000, 0);
	script_switch_stack(s, 10, 8);
	script_enter(s, 0, "pong", 5000, 0);
	script_switch_stack(s, 100, 0);
	script_leave(s, 1000, "scheduler", SP(0), 0);
	script_start_thread(s, 100, 101, "second");
	script_switch_stack(s, 0, 7);
	script_leave(s, 20, "ping", 5000, 0);
	script_analyse(s);

	EXPECT_EQ(1001, PART("scheduler", CPU));
	EXPECT_EQ(30, PART("ping", CPU));
	EXPECT_EQ(1100, PART("ping", SUSPENDED));
	EXPECT_EQ(100, PART("pong", CPU));
	EXPECT_EQ(1, TOTALS("pong").cut);
	EXPECT_STREQ("ping", script_stack_at(s, 101, 1115));
	EXPECT_EQ(1, call_store_slowest(s->store, &(struct call_query){ "ping" }, &call));
	EXPECT_EQ(1130, call.end - call.start);
	EXPECT_TRUE(call.flags & CALL_MOVED);
}

TEST(time_around_an_unseen_switch_is_unknown)
{
	struct script *s = script_create(true);

	s->context = 7;
	script_enter(s, 0, "ping", 5000, 0);
	s->context = 8;
	script_enter(s, 10, "pong", 5000, 0);
	script_start_thread(s, 100, 101, "second");
	script_leave(s, 100, "pong", 5000, 0);
	script_analyse(s);

	EXPECT_EQ(0, PART("ping", CPU) + PART("pong", CPU));
	EXPECT_EQ(10, PART("ping", UNKNOWN));
	EXPECT_EQ(100, PART("pong", UNKNOWN));
}

/* Three coroutines on neighbouring stacks take turns, each with a yield() of no length. */
static void take_turns(struct script *s)
{
	const char *names[] = { "a", "b", "c" };
	const u64 tops[] = { HEAP_STACK(2), HEAP_STACK(1), HEAP_STACK(3) };

	for (int round = 0; round <= 10; round++) {
		for (int i = 0; i < 3; i++) {
			if (round)
				script_leave(s, 0, "yield", tops[i] - 64, 0);
			else
				script_enter(s, 0, names[i], tops[i], 0);
			if (round < 10)
				script_enter(s, 10UL * (i + 1), "yield", tops[i] - 64, 0);
			else
				script_leave(s, 0, names[i], tops[i], 0);
		}
	}
}

TEST(coroutines_without_ids_are_told_apart_by_their_stacks)
{
	struct script *s = script_create(true);

	script_enter(s, 0, "main", SP(0), 0);
	take_turns(s);
	script_leave(s, 5, "main", SP(0), 0);
	script_analyse(s);

	EXPECT_EQ(100, PART("a", CPU));
	EXPECT_EQ(200, PART("b", CPU));
	EXPECT_EQ(300, PART("c", CPU));
	EXPECT_EQ(5, PART("main", CPU));
	EXPECT_EQ(30, TOTALS("yield").calls);
	EXPECT_EQ(0, TOTALS("yield").unwound + script_function(s, "yield")->stray_exits);
}

TEST(a_wrong_guess_about_stacks_is_corrected_by_the_exits)
{
	struct script *s = script_create(true);

	take_turns(s);
	script_analyse(s);

	EXPECT_EQ(300, PART("c", CPU));
	EXPECT_EQ(200, PART("b", CPU));
	/* Until the first resumption, b looks like a callee with a large frame. */
	EXPECT_EQ(120, PART("a", CPU));
	EXPECT_EQ(0, TOTALS("a").unwound + TOTALS("b").unwound + TOTALS("yield").unwound);
	EXPECT_EQ(0, script_function(s, "yield")->stray_exits);
}

TEST(a_child_returns_from_its_parents_calls_without_entering_them)
{
	struct script *s = script_create(true);

	script_enter(s, 0, "spawn", SP(0), 0);
	s->now += 10;
	SCRIPT_ADD(s, SCHED_PROCESS_FORK, .sched_process_fork = { 201, 201 });
	SCRIPT_ADD(s, SCHED_PROCESS_FORK, .sched_process_fork = { 102, 100 });
	script_leave(s, 5, "spawn", SP(0), 0);
	script_start_thread(s, 201, 201, "child");
	script_enter(s, 1, "work", SP(1), 0);
	script_leave(s, 100, "work", SP(1), 0);
	script_leave(s, 1, "spawn", SP(0), 0);
	script_analyse(s);

	EXPECT_EQ(1, TOTALS("spawn").calls);
	EXPECT_EQ(15 + 102, PART("spawn", CPU));
	EXPECT_EQ(5, PART("spawn", RUNNABLE));
	EXPECT_EQ(0, script_function(s, "spawn")->stray_exits);
	EXPECT_STREQ("spawn>work", script_stack_at(s, 201, 50));
	EXPECT_STREQ("", script_stack_at(s, 102, 12));
}

TEST(a_child_that_only_execs_adds_nothing_to_its_parents_calls)
{
	struct script *s = script_create(true);

	script_enter(s, 0, "spawn", SP(0), 0);
	SCRIPT_ADD(s, SCHED_PROCESS_FORK, .sched_process_fork = { 201, 201 });
	script_leave(s, 5, "spawn", SP(0), 0);
	script_start_thread(s, 201, 201, "child");
	s->now += 1000;
	SCRIPT_ADD(s, SCHED_PROCESS_EXEC, .sched_process_exec.old_tid = 201);
	script_analyse(s);

	EXPECT_EQ(5, WALL("spawn"));
	EXPECT_EQ(5, function_max_ns(script_function(s, "spawn")));
	EXPECT_STREQ("spawn", script_stack_at(s, 201, 500));
}

TEST(a_call_whose_exit_was_lost_is_cut_where_it_was_last_seen)
{
	for (int has_sp = 0; has_sp < 2; has_sp++) {
		struct script *s = script_create(true);

		script_enter(s, 0, "main", has_sp * SP(0), 0);
		script_enter(s, 10, "quick", has_sp * SP(1), 0);
		s->now += 1;
		SCRIPT_ADD(s, LOST, .lost = { .count = 9, .duration_ns = 5000 });
		script_enter(s, 5000, "later", has_sp * SP(1), 0);
		script_leave(s, 30, "later", has_sp * SP(1), 0);
		script_leave(s, 0, "main", has_sp * SP(0), 0);
		script_analyse(s);

		EXPECT_EQ(0, WALL("quick"));
		EXPECT_EQ(1, TOTALS("quick").cut);
		EXPECT_EQ(0, TOTALS("quick").unwound);
		EXPECT_EQ(30, PART("later", CPU));
		EXPECT_EQ(1, TOTALS("main").across_loss);
		EXPECT_EQ(has_sp ? 5000 : 0, PART("main", UNKNOWN));
		EXPECT_STREQ(has_sp ? "main>later" : "later", script_stack_at(s, 100, 5020));
	}
}

TEST(a_call_whose_probes_were_dropped_is_not_timed_to_the_end)
{
	struct script *s = script_create(true);

	script_enter(s, 0, "main", SP(0), 0);
	script_enter(s, 10, "hot", SP(1), 0);
	SCRIPT_ADD(s, FUNC_TRUNCATED, .func_truncated.function = script_symbol(s, "hot"));
	script_leave(s, 5000, "main", SP(0), 0);
	script_analyse(s);

	EXPECT_EQ(0, WALL("hot"));
	EXPECT_TRUE(TOTALS("hot").symbol->truncated);
	EXPECT_EQ(5010, SELF("main"));
}

TEST(exits_need_neither_a_function_nor_a_stack_pointer_nor_an_entry)
{
	struct script *s = script_create(false);

	script_leave(s, 0, "before", 0, 0);
	script_leave(s, 0, NULL, 0, 0);
	script_enter(s, 0, "main", 0, 0);
	script_enter(s, 1, "a", 0, 0);
	script_leave(s, 10, NULL, 0, 0);
	script_enter(s, 1, "jumper", 0, 0);
	script_leave(s, 100, "main", 0, 0);
	script_analyse(s);

	EXPECT_EQ(10, WALL("a"));
	EXPECT_EQ(112, WALL("main"));
	EXPECT_EQ(1, TOTALS("jumper").unwound);
	EXPECT_EQ(1, script_function(s, "before")->stray_exits);
	EXPECT_EQ(0, TOTALS("before").calls);
}

TEST(a_window_cuts_calls_and_leaves_out_those_before_it)
{
	struct script *s = script_create(true);

	script_enter(s, 0, "main", SP(0), 0);
	script_enter(s, 0, "early", SP(1), 0);
	script_leave(s, 50, "early", SP(1), 0);
	for (int i = 0; i < 10; i++) {
		script_enter(s, 0, "step", SP(1), 0);
		script_leave(s, 100, "step", SP(1), 0);
	}
	script_analyse_window(s, 120, 480);

	EXPECT_EQ(360, PART("main", CPU));
	EXPECT_EQ(0, TOTALS("main").calls);
	EXPECT_EQ(NULL, TOTALS("early").symbol);
	EXPECT_EQ(4, TOTALS("step").calls);
	EXPECT_EQ(2, TOTALS("step").cut);
	EXPECT_EQ(100, function_durations(script_function(s, "step"))->min);
	EXPECT_STREQ("main>step", script_stack_at(s, 100, 120));

	/* One in which nothing happens at all. */
	script_analyse_window(s, 160, 170);
	EXPECT_EQ(10, PART("step", CPU));
}

TEST(a_checkpoint_in_mid_stream_opens_nothing_twice)
{
	struct script *s = script_create(true);

	script_enter(s, 0, "main", SP(0), 0);
	script_enter(s, 10, "main", SP(0), 0);
	g_array_index(s->events, struct event, s->events->len - 1).flags = EVENT_CONTEXT;
	script_leave(s, 10, "main", SP(0), 0);
	script_analyse(s);
	EXPECT_EQ(1, s->reported->len);
	EXPECT_EQ(20, WALL("main"));
}

TEST(spans_nest_overlap_and_move)
{
	struct script *s = script_create(true);
	struct stored_call call;

	script_span(s, 0, true, "web:request", 1);
	script_span(s, 10, true, "web:parse", 1);
	script_sleep(s, 100, WL_CAUSE_DISK, 0);
	script_span(s, 0, false, "web:parse", 1);
	script_span(s, 0, true, "web:request", 2);
	script_span(s, 5, false, "web:request", 1);
	script_start_thread(s, 100, 101, "second");
	script_span(s, 1000, false, "web:request", 2);
	script_span(s, 0, false, "web:request", 3);
	script_analyse(s);

	EXPECT_TRUE(TOTALS("web:request").is_span);
	EXPECT_EQ(2, TOTALS("web:request").calls);
	EXPECT_EQ(15, PART("web:request", CPU));
	EXPECT_EQ(100, PART("web:request", DISK));
	EXPECT_EQ(1005, PART("web:request", UNKNOWN));
	EXPECT_EQ(0, TOTALS("web:request").self.ns[CALL_DISK]);
	EXPECT_EQ(1, script_function(s, "web:request")->stray_exits);
	EXPECT_EQ(2, call_store_nth(s->store, &(struct call_query){ "web:request" }, 2, &call));
	EXPECT_EQ(110, call.start);
	EXPECT_EQ(1115, call.end);
}

TEST_HARNESS_MAIN

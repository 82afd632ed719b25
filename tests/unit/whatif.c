// SPDX-License-Identifier: GPL-2.0-only
/* Predictions for written-out runs, whose answers are worked out by hand. */
#include <math.h>

#include "test.h"
#include "written/random_machine.h"
#include "written/written_stacks.h"

#define MS(ms) ((u64)(ms)*1000)
#define PIPE 5

enum {
	MAIN = 10,
	FIRST,
	SECOND,
	THIRD
};

static struct schedule *command(const char *comm, int cpus)
{
	struct schedule *s = schedule_create();

	schedule_running(s, MAIN, comm);
	schedule_property(s, "command_pid", "10");
	schedule_property(s, "cpus", strf("%d", cpus));
	return s;
}

static void start_thread(struct schedule *s, u64 time, u32 tid)
{
	schedule_add(s, EV(SCHED_PROCESS_FORK, time, OWN_CPU(MAIN), MAIN,
			   .sched_process_fork = { tid, MAIN }));
	schedule_switch(s, time, OWN_CPU(tid), 0, WL_STATE_RUNNABLE, tid);
}

static void block(struct schedule *s, u64 from, u64 to, u32 tid, const char *syscall, s64 ret)
{
	SYSCALL(s, from - 1, to + 1, tid, syscall, .arg = 0x1000, .ret = ret);
	schedule_sleep(s, from, tid);
}

static void save_ending_at(struct schedule *s, u64 end)
{
	schedule_sleep(s, end, MAIN);
	schedule_save(s, "wakeline.data");
}

static s64 ms_of(json_t *answer, const char *member)
{
	return llround((double)j_int(answer, member) / 1e6);
}

#define PREDICTED_MS(...) ms_of(WAKELINE_JSON("whatif", __VA_ARGS__), "predicted_ns")

/* The join of the second finds it ended, and so leaves no event. */
static void save_two_branches(void)
{
	struct schedule *s = command("app", 4);

	start_thread(s, 1, FIRST);
	start_thread(s, 2, SECOND);
	block(s, 5, MS(800) + 1, MAIN, "futex", 0);
	schedule_samples(s, 0, MS(800), FIRST, "work > sort");
	schedule_samples(s, 0, MS(500), SECOND, "work > hash");
	schedule_exit(s, MS(500), SECOND, 0);
	schedule_exit(s, MS(800), FIRST, MAIN);
	schedule_samples(s, MS(800), MS(820), MAIN, "main");
	schedule_samples(s, MS(820), MS(900), MAIN, "main > emit");
	block(s, MS(900), MS(1000), MAIN, "clock_nanosleep", 0);
	schedule_interrupt(s, MS(1000), WL_CAUSE_TIMER, 0, MAIN);
	save_ending_at(s, MS(1000) + 5);
}

TEST(a_branch_gains_only_until_the_other_is_the_longer)
{
	json_t *answer;

	save_two_branches();
	EXPECT_EQ(840, PREDICTED_MS("--faster", "sort=1.25"));
	EXPECT_EQ(1000, PREDICTED_MS("--faster", "hash=10"));
	EXPECT_EQ(1200, PREDICTED_MS("--faster", "hash=0.5"));
	EXPECT_EQ(450, PREDICTED_MS("--faster", "sort=4", "--faster", "hash=2"));
	EXPECT_EQ(600, PREDICTED_MS("--faster", "work=2"));
	answer = WAKELINE_JSON("whatif", "--faster", "sort=4");
	EXPECT_EQ(700, ms_of(answer, "predicted_ns"));
	EXPECT_STREQ("hash", j_str(answer, "critical.0.name"));
	EXPECT_EQ(0, j_len(answer, "doubts"));
}

TEST(a_thread_a_wait_the_cpus_or_a_window_can_be_chosen)
{
	save_two_branches();
	EXPECT_EQ(700, PREDICTED_MS("--faster", "app/11=2"));
	EXPECT_EQ(700, PREDICTED_MS("--faster", "thread:11=2x"));
	EXPECT_EQ(925, PREDICTED_MS("--faster", "timer=4"));
	EXPECT_EQ(900, PREDICTED_MS("--faster", "wait:clock_nanosleep=inf"));
	EXPECT_EQ(1500, PREDICTED_MS("--cpus", "1"));
	EXPECT_EQ(300, PREDICTED_MS("--faster", "sort=2", "--time", "600ms,"));
	EXPECT_FAILS(WAKELINE("whatif", "--faster", "absent=2"), 1, "wait or command 'absent'");
	EXPECT_FAILS(WAKELINE("whatif", "--faster", "wait:sort=2"), 1, "no wait 'sort'");
	for (const char *const *bad = ARGV("sort", "sort=", "=2", "sort=0", "sort=-1", "sort=nan");
	     *bad; bad++)
		EXPECT_FAILS(WAKELINE("whatif", "--faster", *bad), 2, "NAME=FACTOR");
	EXPECT_FAILS(WAKELINE("whatif", "--cpus", "0"), 2, "from 1");
}

TEST(candidates_are_ranked_by_what_their_own_time_could_gain)
{
	json_t *answer;

	save_two_branches();
	answer = WAKELINE_JSON("whatif");
	EXPECT_EQ(j_int(answer, "wall_ns"), j_int(answer, "predicted_ns"));
	EXPECT_WITHIN(j_int(answer, "wall_ns"), j_int(answer, "replayed_ns"), 1);
	EXPECT_STREQ("sort", j_str(answer, "candidates.0.name"));
	EXPECT_EQ(300, ms_of(answer, "candidates.0.max_gain_ns"));
	EXPECT_EQ(800, ms_of(answer, "candidates.0.path_ns"));
	EXPECT_EQ(100,
		  ms_of(j_find(answer, "candidates", "name", "clock_nanosleep"), "max_gain_ns"));
	EXPECT_EQ(20, ms_of(j_find(answer, "candidates", "name", "main"), "max_gain_ns"));
	EXPECT_EQ(0, ms_of(j_find(answer, "candidates", "name", "hash"), "max_gain_ns"));
	EXPECT_STREQ("sort", j_str(WAKELINE_JSON("report"), "candidates.0.name"));
	EXPECT_CONTAINS(WAKELINE_OK("report").out, "What would help");
}

static void save_compilation(u64 step_ms)
{
	struct schedule *s = command("gcc", 4);

	schedule_fork(s, 1, MAIN, FIRST, "cc1");
	block(s, 5, MS(20 * step_ms) + 1, MAIN, "wait4", FIRST);
	for (u64 pass = 0; pass < 20; pass++)
		schedule_samples(s, MS(pass * step_ms), MS((pass + 1) * step_ms), FIRST,
				 strf("main > pass%" PRIu64, pass));
	schedule_exit(s, MS(20 * step_ms), FIRST, MAIN);
	save_ending_at(s, MS(21 * step_ms));
}

TEST(a_program_with_no_hot_function_is_a_candidate_as_a_whole)
{
	json_t *answer;

	save_compilation(30);
	answer = WAKELINE_JSON("whatif");
	EXPECT_STREQ("cc1", j_str(answer, "candidates.0.name"));
	EXPECT_EQ(600, ms_of(answer, "candidates.0.max_gain_ns"));
	EXPECT_EQ(30, ms_of(answer, "candidates.1.max_gain_ns"));
	EXPECT_CONTAINS(WAKELINE_OK("report").out, "all of cc1");
}

TEST(candidates_that_rest_on_few_samples_are_doubted)
{
	struct schedule *s = command("app", 4);

	schedule_samples(s, 0, MS(6), MAIN, "main > parse");
	save_ending_at(s, MS(6));
	EXPECT_STREQ("few_samples", j_str(WAKELINE_JSON("whatif"), "doubts.0.kind"));
	save_two_branches();
	EXPECT_EQ(0, j_len(WAKELINE_JSON("whatif"), "doubts"));
}

TEST(a_join_with_no_event_comes_where_the_parent_leaves_its_branch)
{
	struct schedule *s = command("app", 4);

	start_thread(s, 1, FIRST);
	schedule_samples(s, 0, MS(500), FIRST, "work > hash");
	schedule_exit(s, MS(500), FIRST, 0);
	for (u64 ms = 0; ms < 800; ms += 20)
		schedule_samples(s, MS(ms), MS(ms + 20), MAIN,
				 ms % 40 ? "main > sort > swap" : "main > sort > compare");
	schedule_samples(s, MS(800), MS(1000), MAIN, "main > emit");
	save_ending_at(s, MS(1000));
	EXPECT_EQ(700, PREDICTED_MS("--faster", "sort=4"));
}

TEST(a_timed_function_needs_no_samples_and_takes_its_sleeps_along)
{
	struct schedule *s = command("app", 4);

	schedule_call(s, MS(100), MS(500), MAIN, "load");
	schedule_call(s, MS(110), MS(210), MAIN, "parse");
	block(s, MS(300), MS(400), MAIN, "clock_nanosleep", 0);
	schedule_interrupt(s, MS(400), WL_CAUSE_TIMER, 0, MAIN);
	save_ending_at(s, MS(550));
	EXPECT_EQ(350, PREDICTED_MS("--faster", "load=2"));
	EXPECT_EQ(325, PREDICTED_MS("--faster", "load=2", "--faster", "parse=2"));
	EXPECT_EQ(300, ms_of(j_find(WAKELINE_JSON("whatif"), "candidates", "name", "load"),
			     "max_gain_ns"));
}

/* Each goes round 12 ms outside and 6 inside. They collide once, and then fit between each other. */
TEST(a_lock_that_was_hardly_waited_for_still_bounds_the_gain)
{
	struct schedule *s = command("app", 4);
	json_t *answer;

	start_thread(s, 1, FIRST);
	start_thread(s, 2, SECOND);
	block(s, 5, MS(906) + 1, MAIN, "futex", 0);
	block(s, MS(12), MS(18), SECOND, "futex", 0);
	schedule_wake(s, MS(18), FIRST, SECOND);
	for (u64 round = 0; round < 50; round++) {
		for (u32 second = 0; second < 2; second++) {
			u64 start = round * 18 + (round && second ? 6 : 0),
			    locked = round * 18 + 12 + 6 * second;

			schedule_samples(s, MS(start), MS(start + 12), FIRST + second,
					 "work > outside");
			schedule_samples(s, MS(locked), MS(locked + 6), FIRST + second,
					 "work > inside");
		}
	}
	schedule_exit(s, MS(900), FIRST, 0);
	schedule_exit(s, MS(906), SECOND, MAIN);
	save_ending_at(s, MS(906) + 5);
	answer = WAKELINE_JSON("whatif", "--faster", "outside=12");
	EXPECT_WITHIN(601000000, j_int(answer, "predicted_ns"), 2);
	EXPECT_STREQ("inside", j_str(answer, "critical.0.name"));
	EXPECT_WITHIN(753000000,
		      j_int(WAKELINE_JSON("whatif", "--faster", "inside=2"), "predicted_ns"), 1);
}

/* The reader takes 2 ms a block and the writer 1 ms, but then has 200 ms of its own to do. */
TEST(a_pipe_holds_a_reader_and_a_writer_back_where_neither_waited)
{
	struct schedule *s = command("sh", 4);

	schedule_object(s, PIPE, WL_OBJECT_PIPE, "", 0);
	schedule_fork(s, 1, MAIN, FIRST, "writer");
	schedule_fork(s, 2, MAIN, SECOND, "reader");
	block(s, 5, MS(404) + 1, MAIN, "wait4", FIRST);
	for (u64 i = 1; i <= 100; i++) {
		SYSCALL(s, MS(2 * i), MS(2 * i) + 1, FIRST, "write", .object = PIPE, .ret = 16384);
		SYSCALL(s, MS(2 * i + 1), MS(2 * i + 1) + 1, SECOND, "read", .object = PIPE,
			.ret = 16384);
	}
	schedule_samples(s, 0, MS(200), FIRST, "encode");
	schedule_samples(s, MS(200), MS(404), FIRST, "tidy");
	schedule_samples(s, 0, MS(203), SECOND, "decode");
	schedule_exit(s, MS(203), SECOND, 0);
	schedule_exit(s, MS(404), FIRST, MAIN);
	SYSCALL(s, MS(404) + 3, MS(404) + 4, MAIN, "wait4", .ret = SECOND);
	save_ending_at(s, MS(404) + 6);
	/* The last block fits once the reader has taken the 96th, at 193 ms. */
	EXPECT_WITHIN(397000000,
		      j_int(WAKELINE_JSON("whatif", "--faster", "encode=100"), "predicted_ns"), 1);
	EXPECT_WITHIN(200000000,
		      j_int(WAKELINE_JSON("whatif", "--faster", "decode=100", "--faster",
					  "tidy=inf", "-t", "12"),
			    "predicted_ns"),
		      2);
}

/* Each block takes 9 ms to make, and the reader 1 ms to get a CPU and 4 ms to use it. */
TEST(a_reader_that_need_not_sleep_any_more_is_not_woken)
{
	struct schedule *s = command("reader", 4);

	schedule_object(s, PIPE, WL_OBJECT_PIPE, "", 0);
	schedule_fork(s, 1, MAIN, FIRST, "writer");
	for (u64 i = 0; i < 50; i++) {
		u64 asked = i ? MS(9 * i + 5) : 5, written = MS(9 * i + 9);

		SYSCALL(s, asked, written + MS(1) + 1, MAIN, "read", .object = PIPE, .ret = 64);
		schedule_sleep(s, asked + 1, MAIN);
		SYSCALL(s, written - 1, written + 1, FIRST, "write", .object = PIPE, .ret = 64);
		schedule_add(s, EV(SCHED_WAKING, written, OWN_CPU(FIRST), FIRST,
				   .sched_waking = { MAIN, OWN_CPU(MAIN), WL_CAUSE_TASK }));
		schedule_switch(s, written + MS(1), OWN_CPU(MAIN), 0, WL_STATE_RUNNABLE, MAIN);
	}
	schedule_exit(s, MS(450) + 2, FIRST, 0);
	save_ending_at(s, MS(455));
	EXPECT_WITHIN(201, PREDICTED_MS("--faster", "writer/11=inf"), 1);
}

/* Two at a time: one of 400 ms beside four of 90, and then one of 50. */
static void save_build(const char *tool)
{
	struct schedule *s = command(tool, 4);
	static const u64 jobs[][2] = { { 0, 400 },   { 0, 90 },	   { 90, 180 },
				       { 180, 270 }, { 270, 360 }, { 400, 450 } };
	u64 asleep_at = 20;

	for (u32 i = 0; i < ARRAY_SIZE(jobs); i++) {
		char *line = strf("cc file%u.c", i);

		schedule_fork(s, MS(jobs[i][0]) + 5 + i, MAIN, 20 + i, "cc");
		schedule_add(s, EV(SCHED_PROCESS_EXEC, MS(jobs[i][0]) + 12, OWN_CPU(20 + i), 20 + i,
				   .data = line, .size = strlen(line)));
		schedule_add(s, EV(SCHED_PROCESS_EXIT, MS(jobs[i][1]), OWN_CPU(20 + i), 20 + i,
				   .sched_process_exit = { .last_thread = true }));
		schedule_exit(s, MS(jobs[i][1]), 20 + i, MAIN);
	}
	for (const u32 *job = (u32[]){ 1, 2, 3, 4, 0, 5, 9 }; *job != 9; job++) {
		block(s, asleep_at, MS(jobs[*job][1]) + 1, MAIN, "wait4", 20 + *job);
		asleep_at = MS(jobs[*job][1]) + 20;
	}
	save_ending_at(s, MS(450) + 10);
}

TEST(make_gives_a_free_slot_to_the_next_job_but_a_shell_keeps_its_order)
{
	save_build("make");
	/* 40 + 90 + 90 in one slot, 90 + 90 in the other. */
	EXPECT_EQ(270, PREDICTED_MS("--faster", "command:file0.c=10"));
	EXPECT_STREQ("same_jobs", j_str(WAKELINE_JSON("whatif", "--cpus", "8"), "doubts.0.kind"));
	save_build("sh");
	EXPECT_EQ(410, PREDICTED_MS("--faster", "file0.c=10"));
}

/* They take turns of 10 ms on the one CPU that they may use. */
static void save_crowded(bool begins_elsewhere)
{
	struct schedule *s = command("app", 8);

	if (begins_elsewhere) {
		start_thread(s, 1, SECOND);
		schedule_sleep(s, 500, SECOND);
		schedule_wake(s, MS(399), FIRST, SECOND);
		schedule_exit(s, MS(399) + 200, SECOND, 0);
	}
	schedule_add(s, EV(SCHED_PROCESS_FORK, 1, OWN_CPU(MAIN), MAIN,
			   .sched_process_fork = { FIRST, MAIN }));
	for (u64 turn = 0; turn < 40; turn++) {
		u32 tid = turn % 2 ? FIRST : MAIN;

		schedule_samples(s, MS(10 * turn), MS(10 * turn + 10), tid, "work > task");
		for (int i = 1; i <= 10; i++)
			g_array_index(s->events, struct event, s->events->len - i).cpu =
				OWN_CPU(MAIN);
		schedule_switch(s, MS(10 * turn + 10), OWN_CPU(MAIN), tid,
				turn == 39 ? WL_STATE_DEAD : WL_STATE_RUNNABLE, MAIN + FIRST - tid);
	}
	save_ending_at(s, MS(400) + 5);
}

TEST(threads_that_were_confined_to_one_cpu_gain_from_two)
{
	save_crowded(false);
	EXPECT_EQ(1, j_int(WAKELINE_JSON("whatif"), "recorded_cpus"));
	EXPECT_EQ(200, PREDICTED_MS("--cpus", "2"));
	EXPECT_EQ(200, PREDICTED_MS("--faster", "task=2"));
}

/* As with a shell that starts taskset, and waits for it. */
TEST(a_moment_on_another_cpu_does_not_hide_that)
{
	save_crowded(true);
	EXPECT_EQ(1, j_int(WAKELINE_JSON("whatif"), "recorded_cpus"));
	EXPECT_WITHIN(200, PREDICTED_MS("--cpus", "2"), 1);
}

TEST(a_thread_that_others_starve_on_its_own_cpu_was_not_confined)
{
	struct schedule *s = command("app", 2);

	start_thread(s, 1, FIRST);
	schedule_switch(s, MS(1), OWN_CPU(FIRST), FIRST, WL_STATE_RUNNABLE, WL_TID_OTHER);
	schedule_switch(s, MS(900), OWN_CPU(FIRST), WL_TID_OTHER, WL_STATE_RUNNABLE, FIRST);
	schedule_exit(s, MS(905), FIRST, 0);
	save_ending_at(s, MS(1000));
	EXPECT_EQ(2, j_int(WAKELINE_JSON("whatif"), "recorded_cpus"));
}

TEST(threads_that_may_share_their_work_out_are_doubted)
{
	save_crowded(false);
	EXPECT_EQ(0, j_len(WAKELINE_JSON("whatif", "--faster", "task=2"), "doubts"));
	EXPECT_STREQ("shared_work",
		     j_str(WAKELINE_JSON("whatif", "--faster", "11=4"), "doubts.0.kind"));
	EXPECT_CONTAINS(WAKELINE_OK("whatif", "--faster", "11=4").out, "Do not rely on this");
}

/* Needs that formed a circle, or were never met, would leave the replay unfinished. */
TEST(any_machine_is_replayed_to_its_end_and_is_no_slower_on_more_cpus)
{
	for (u32 seed = 1; seed <= 40; seed++) {
		g_autoptr(GArray) events = random_machine_events(seed, 3000, seed % 4);
		struct trace_file file = trace_file_create("wakeline.data");
		json_t *answer;

		for (guint i = 0; i < events->len; i++)
			trace_file_add(file, &g_array_index(events, struct event, i));
		trace_file_finish(file);
		answer = WAKELINE_JSON("whatif");
		EXPECT_EQ(j_int(answer, "wall_ns"), j_int(answer, "predicted_ns"));
		EXPECT_WITHIN(j_int(answer, "wall_ns"), j_sum(answer, "critical", "ns"), 25);
		EXPECT_LE(j_int(WAKELINE_JSON("whatif", "--cpus", "512"), "predicted_ns"),
			  j_int(answer, "wall_ns"));
	}
}

TEST_HARNESS_MAIN

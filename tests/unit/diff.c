// SPDX-License-Identifier: GPL-2.0-only
/* diff on written-out runs. tests/accuracy/changes has real programs. */
#include <math.h>
#include <sys/stat.h>

#include "analysis/diff/noise.h"
#include "test.h"
#include "written/service.h"
#include "written/written_stacks.h"

#define MS(ms) ((u64)(ms)*1000)
#define MS_NS(ms) ((s64)(ms)*1000000)

/* One thread's run, written from start to end. */
struct run {
	struct schedule *s;
	u32 tid;
	u64 now;
	u64 nr_objects;
};

static struct run run_of(u32 tid, const char *comm)
{
	struct run run = { schedule_create(), tid };

	schedule_running(run.s, tid, comm);
	schedule_property(run.s, "command_pid", strf("%u", tid));
	return run;
}

static void compute(struct run *run, u64 ms, const char *frames)
{
	schedule_samples(run->s, run->now, run->now + MS(ms), run->tid, frames);
	run->now += MS(ms);
}

static void wait_in(struct run *run, u64 ms, const char *syscall, u64 object, const char *frames)
{
	u64 end = run->now + MS(ms);

	SYSCALL(run->s, run->now + 1, end + 3, run->tid, syscall, .object = object);
	schedule_switch(run->s, run->now + 2, OWN_CPU(run->tid), run->tid,
			object ? WL_STATE_IO_WAIT : WL_STATE_SLEEPING, 0);
	schedule_interrupt(run->s, end + 2, object ? WL_CAUSE_DISK : WL_CAUSE_TIMER, 0, run->tid);
	if (frames)
		schedule_wait_stack(run->s, end + 2, run->tid, frames);
	run->now = end + 4;
}

static void nap(struct run *run, u64 ms, const char *frames)
{
	wait_in(run, ms, "clock_nanosleep", 0, frames);
}

static void sync_file(struct run *run, u64 ms, const char *path)
{
	schedule_object(run->s, ++run->nr_objects, WL_OBJECT_FILE, path, 0);
	wait_in(run, ms, "fsync", run->nr_objects, NULL);
}

static void open_file(struct run *run, const char *path, s64 result)
{
	SYSCALL(run->s, run->now + 1, run->now + 2, run->tid, "openat", .ret = result);
	schedule_last(run->s)->data = path;
	schedule_last(run->s)->size = strlen(path);
	run->now += 3;
}

static void save_with_status(struct run *run, const char *path, int status)
{
	schedule_add(run->s, EV(SCHED_PROCESS_EXIT, run->now, OWN_CPU(run->tid), run->tid,
				.sched_process_exit = { status << 8, true }));
	schedule_switch(run->s, run->now + 1, OWN_CPU(run->tid), run->tid, WL_STATE_DEAD, 0);
	schedule_save(run->s, path);
}

static void save(struct run *run, const char *path)
{
	save_with_status(run, path, 0);
}

static s64 change_ms(json_t *change)
{
	return llround((double)(j_int(change, "after_ns") - j_int(change, "before_ns")) / 1e6);
}

/* Also checks that the lines are in order, and sum to the whole. */
static json_t *checked(json_t *diff)
{
	s64 last = INT64_MAX;
	json_t *change;
	size_t i;

	json_array_foreach(j_array(diff, "changes"), i, change) {
		s64 size = llabs(j_int(change, "after_ns") - j_int(change, "before_ns"));

		if (size - 2 > last)
			test_fail("change %zu is out of order", i);
		last = size;
	}
	if (j_sum(diff, "changes", "before_ns") != j_int(diff, "before_ns") ||
	    j_sum(diff, "changes", "after_ns") != j_int(diff, "after_ns"))
		test_fail("the changes do not sum to the whole");
	return diff;
}

#define DIFF(...) checked(WAKELINE_JSON("diff", __VA_ARGS__))

static size_t count_significant(json_t *diff)
{
	size_t i, count = 0;
	json_t *change;

	json_array_foreach(j_array(diff, "changes"), i, change)
		count += j_bool(change, "significant");
	return count;
}

static void save_job(const char *path, u32 tid, const char *comm, u64 parse_ms)
{
	struct run run = run_of(tid, comm);

	compute(&run, parse_ms / 2, "main > parse");
	compute(&run, parse_ms - parse_ms / 2, "main > parse > memcpy@libc.so.6");
	sync_file(&run, 30, strf("/tmp/tmp%u/out", tid));
	compute(&run, 50, "main > render");
	save(&run, path);
}

TEST(more_cpu_in_one_function_is_one_line_whatever_the_ids_and_names)
{
	json_t *diff;

	save_job("a", 10, "app-old", 100);
	save_job("b", 777, "app-new", 180);
	diff = DIFF("a", "b");
	EXPECT_EQ(j_int(WAKELINE_JSON("path", "-i", "a"), "wall_ns"), j_int(diff, "before_ns"));
	EXPECT_STREQ("parse", j_str(diff, "changes.0.function"));
	EXPECT_STREQ("app-new", j_str(diff, "changes.0.comm"));
	EXPECT_EQ(80, change_ms(j_get(diff, "changes.0")));
	EXPECT_EQ(0, change_ms(j_get(diff, "changes.1")));
	EXPECT_EQ(1, count_significant(diff));
	EXPECT_EQ(-80, change_ms(j_get(DIFF("b", "a"), "changes.0")));
	EXPECT_EQ(0, count_significant(DIFF("a", "a")));
	EXPECT_CONTAINS(WAKELINE_OK("diff", "a", "b").out, "80.0 ms slower (+44.4%)");
}

TEST(a_change_that_is_spread_over_many_functions_is_one_line)
{
	static const u64 step_ms[] = { 10, 11, 30 };
	json_t *diff;

	for (size_t side = 0; side < ARRAY_SIZE(step_ms); side++) {
		struct run run = run_of(10, "app");

		for (int step = 0; step < 50; step++)
			compute(&run, step_ms[side], strf("main > step%d", step));
		compute(&run, side == 2 ? 400 : 100, "main > parse");
		save(&run, strf("%zu", side));
	}
	diff = DIFF("0", "2");
	EXPECT_STREQ("app, spread over 50 functions", j_str(diff, "changes.0.text"));
	EXPECT_EQ(1000, change_ms(j_get(diff, "changes.0")));
	EXPECT_STREQ("app in parse", j_str(diff, "changes.1.text"));
	EXPECT_EQ(2, count_significant(diff));
	EXPECT_EQ(0, count_significant(DIFF("0", "1")));
}

static json_t *first_with_helper(u64 by_parse, u64 by_render)
{
	for (int side = 0; side < 2; side++) {
		struct run run = run_of(10, "app");

		compute(&run, side ? by_parse : 60, "main > parse > hash");
		compute(&run, side ? by_render : 40, "main > render > hash");
		save(&run, side ? "b" : "a");
	}
	return j_get(DIFF("a", "b"), "changes.0");
}

TEST(a_helper_is_blamed_only_if_it_got_slower_for_all_its_callers)
{
	EXPECT_STREQ("app in parse > hash", j_str(first_with_helper(160, 40), "text"));
	EXPECT_STREQ("app in hash", j_str(first_with_helper(120, 80), "text"));
}

TEST(sleeps_are_counted_and_compare_even_if_only_the_longer_ones_have_stacks)
{
	struct run before = run_of(10, "app"), after = run_of(10, "app");
	json_t *first;

	for (int i = 0; i < 20; i++)
		nap(&before, 2, NULL);
	for (int i = 0; i < 30; i++)
		nap(&after, 10, "main > retry");
	save(&before, "a");
	save(&after, "b");
	first = j_get(DIFF("a", "b"), "changes.0");
	EXPECT_EQ(260, change_ms(first));
	EXPECT_STREQ("app in retry > clock_nanosleep: 20 waits became 30", j_str(first, "text"));
}

TEST(a_slower_disk_is_one_line_and_one_slow_file_is_named)
{
	for (int side = 0; side < 3; side++) {
		struct run run = run_of(10, "app");

		for (int file = 0; file < 5; file++)
			sync_file(&run, side == 1 || (side == 2 && file == 3) ? 50 : 10,
				  strf("/data/%d", file));
		save(&run, strf("%d", side));
	}
	EXPECT_EQ(200, change_ms(j_get(DIFF("0", "1"), "changes.0")));
	EXPECT_STREQ("app in fsync", j_str(DIFF("0", "1"), "changes.0.text"));
	EXPECT_STREQ("/data/3", j_str(DIFF("0", "2"), "changes.0.object"));
}

/* Each request makes so many queries, each of which takes the database so long. */
static void save_service(const char *path, u32 requests, u32 queries, u64 query_us, u16 port)
{
	struct service *service = service_create(1);
	u64 now = 100;

	service_connect_out(service, 900);
	service->connections[900].remote = port;
	for (u32 connection = 1; connection <= requests; connection++) {
		service_arrive(service, now + 500, connection);
		service_poll(service, now, now + 500, SERVICE_PID, -1);
		service_read(service, now += 510, SERVICE_PID, connection);
		for (u32 i = 0; i < queries; i++) {
			service_write(service, now += 40, SERVICE_PID, 900);
			service_wait_to_read(service, now + 5, now + query_us, SERVICE_PID, 900);
			now += query_us;
		}
		service_write(service, now += 1000, SERVICE_PID, connection);
		now += 10;
	}
	service_save(service);
	rename("wakeline.data", path);
}

TEST(more_round_trips_are_one_line_with_the_work_between_them_and_count_for_one_request)
{
	json_t *diff, *first;

	save_service("a", 30, 2, 100, 5432);
	save_service("b", 12, 200, 100, 5432);
	diff = DIFF("--requests", "a", "b");
	first = j_get(diff, "changes.0");
	EXPECT_STREQ("server: 2 round trips to 10.0.0.2:5432 became 200", j_str(first, "text"));
	EXPECT_EQ(200, j_number(first, "after_count"));
	EXPECT_WITHIN(198 * 140000, j_int(first, "after_ns") - j_int(first, "before_ns"), 1);
	EXPECT_TRUE(j_bool(first, "significant"));
	EXPECT_EQ(12, j_int(diff, "after.count"));

	save_service("slower", 12, 2, 9000, 5432);
	first = j_get(DIFF("--requests", "a", "slower"), "changes.0");
	EXPECT_FALSE(j_bool(first, "round_trips"));
	EXPECT_EQ(18, change_ms(first));
}

TEST(two_windows_of_one_trace_and_two_functions_calls_compare)
{
	struct run run = run_of(10, "app");
	json_t *diff;

	for (int call = 0; call < 20; call++) {
		u64 start = run.now = MS(call * 50 + 1);

		compute(&run, 10, "main > handle > parse");
		if (call >= 10)
			nap(&run, 20, NULL);
		schedule_call(run.s, start, run.now, run.tid, "handle");
	}
	run.now = MS(1000);
	save(&run, "wakeline.data");
	diff = DIFF("--func", "handle", "--before-time", "0,500ms", "--after-time", "500ms,");
	EXPECT_EQ(MS_NS(10), j_int(diff, "before_ns"));
	EXPECT_STREQ("app in handle > clock_nanosleep: 0 waits became 1",
		     j_str(diff, "changes.0.text"));
	EXPECT_EQ(20, change_ms(j_get(diff, "changes.0")));
	EXPECT_EQ(0, j_int(diff, "changes.0.margin_ns"));
	EXPECT_FAILS(WAKELINE("diff", "wakeline.data"), 2, "--before-time");
	EXPECT_FAILS(WAKELINE("diff", "--func", "other", "wakeline.data", "wakeline.data"), 1,
		     "wakeline.data: no call of 'other'");
}

static void save_folder(const char *name, u64 first_ms, u64 step_ms)
{
	mkdir(name, 0700);
	for (u32 i = 0; i < 3; i++)
		save_job(strf("%s/%u.data", name, i), 10 + i, "app", first_ms + i * step_ms);
}

TEST(folders_give_intervals_and_the_gate_ignores_what_lies_within_them)
{
	json_t *diff;

	save_folder("before", 98, 2);
	save_folder("slower", 148, 2);
	save_folder("noisy", 70, 80);
	test_write_file("before/README", "Five runs of main.\n", 19);
	test_write_file("before/stderr.log", "", 0);
	diff = DIFF("before", "slower");
	/* Student's t for 4 degrees of freedom is 2.776, and the error 2 ms times the root of 2/3. */
	EXPECT_WITHIN(4534000, j_int(diff, "changes.0.margin_ns"), 1);
	EXPECT_EQ(50, change_ms(diff));
	EXPECT_EQ(1, count_significant(diff));
	EXPECT_EQ(50, change_ms(DIFF("before", "noisy")));
	EXPECT_EQ(0, count_significant(DIFF("before", "noisy")));
	EXPECT_EQ(1, count_significant(DIFF("before", "slower/1.data")));

	EXPECT_FAILS(WAKELINE("diff", "--fail-over", "25%", "before", "slower"), 3,
		     "slower by more");
	EXPECT_CONTAINS(WAKELINE_OK("diff", "--fail-over", "30", "before", "slower").err,
			"README is not a trace");
	WAKELINE_OK("diff", "--fail-over", "5", "before", "noisy");
	WAKELINE_OK("diff", "--fail-over", "0", "slower", "before");
	EXPECT_FAILS(WAKELINE("diff", "--fail-over", "much", "before", "slower"), 2, "percentage");
	mkdir("empty", 0700);
	EXPECT_FAILS(WAKELINE("diff", "before", "empty"), 1, "holds no traces");
	EXPECT_FAILS(WAKELINE("diff", "before", "slower", "--html", "slower/1.data"), 2,
		     "the trace itself");
}

TEST(what_record_set_aside_in_a_folder_is_not_one_of_its_runs)
{
	save_folder("before", 100, 0);
	save_folder("after", 200, 0);
	save_job("after/0.data.old", 10, "app", 100);
	EXPECT_EQ(100, change_ms(DIFF("before", "after")));
	EXPECT_EQ(0, change_ms(DIFF("before", "after/0.data.old")));
}

TEST(a_command_whose_trace_was_cut_short_does_not_pass_the_gate)
{
	struct stat file;

	save_job("a", 10, "app", 100);
	save_job("cut", 10, "app", 100);
	ASSERT_EQ(0, stat("cut", &file));
	ASSERT_EQ(0, truncate("cut", file.st_size - 1));
	EXPECT_CONTAINS(WAKELINE_OK("diff", "a", "cut").err, "incomplete");
	EXPECT_FAILS(WAKELINE("diff", "--fail-over", "10", "a", "cut"), 1, "cannot be judged");
}

TEST(the_margin_is_students_for_odd_and_even_degrees_of_freedom)
{
	static const double table[][2] = {
		{ 1, 12.706 }, { 2, 4.303 }, { 5, 2.571 }, { 30, 2.042 }
	};

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		u32 runs = (u32)table[i][0] + 1;
		struct spread spreads[NR_SIDES] = { { 1e12, runs, true }, { 0, runs, true } };
		struct change total = {};

		judge_total(&total, spreads);
		EXPECT_EQ(llround(table[i][1] * 1000), llround((double)total.margin_ns / 1000));
	}
}

TEST(lines_that_swap_while_the_whole_stays_are_noise)
{
	for (int side = 0; side < 2; side++) {
		struct run run = run_of(10, "app");

		compute(&run, 200 + side, side ? "main > left" : "main > right");
		save(&run, side ? "b" : "a");
	}
	EXPECT_EQ(0, count_significant(DIFF("a", "b")));
}

static void save_test_run(const char *path, bool fails)
{
	struct run run = run_of(fails ? 20 : 10, "test");

	open_file(&run, fails ? "/tmp/tmp.Xa81bQ" : "/tmp/tmp.p0WzzK", 3);
	open_file(&run, strf("/proc/%u/stat", run.tid), 3);
	open_file(&run, "/usr/lib/absent.so", -ENOENT);
	open_file(&run, strf("/build/%u/<b>settings.conf", run.tid), fails ? -EACCES : 3);
	schedule_fork(run.s, run.now, run.tid, 30, fails ? "logger" : "server");
	schedule_exit(run.s, run.now + 5, 30, 0);
	run.now += 10;
	compute(&run, 5, "main > <i>");
	save_with_status(&run, path, fails);
}

TEST(a_failing_run_shows_where_it_parts_from_a_passing_one)
{
	json_t *parting;
	char *page;

	save_test_run("pass", false);
	save_test_run("fail", true);
	parting = j_get(DIFF("pass", "fail"), "parting");
	EXPECT_EQ(3, j_len(parting, "in_failing"));
	EXPECT_STREQ("test: openat(/build/20/<b>settings.conf) = EACCES; in the other run: ok",
		     j_str(parting, "in_failing.0.text"));
	EXPECT_STREQ("test started logger", j_str(parting, "in_failing.1.text"));
	EXPECT_STREQ("exit", j_str(parting, "in_failing.2.kind"));
	EXPECT_STREQ("before", j_str(DIFF("fail", "pass"), "parting.failing"));
	EXPECT_TRUE(!j_get(DIFF("pass", "pass"), "parting"));
	EXPECT_CONTAINS(WAKELINE_OK("diff", "pass", "fail", "--html", "page").out,
			"only in the passing run: test started server");
	page = test_read_file("page", NULL);
	EXPECT_CONTAINS(page, "&lt;b&gt;settings.conf");
	EXPECT_LACKS(page, "<b>");
	EXPECT_LACKS(page, "<i>");
}

TEST(the_flame_graph_has_what_grew_and_what_went)
{
	struct run before = run_of(10, "worker-1"), after = run_of(11, "worker-2");
	char *svg;

	compute(&before, 40, "main > parse");
	compute(&before, 30, "main > check");
	compute(&after, 100, "main > parse");
	save(&before, "a");
	save(&after, "b");
	WAKELINE_OK("diff", "a", "b", "--svg", "change.svg");
	svg = test_read_file("change.svg", NULL);
	EXPECT_CONTAINS(svg, "parse: 40.0 ms became 100.0 ms");
	EXPECT_CONTAINS(svg, "check: 30.0 ms became 0 ns");
	EXPECT_CONTAINS(svg, "worker-N: 70.0 ms became 100.0 ms");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* What the answers make of samples and of long sleeps' stacks, on written-out schedules. */
#include "test.h"
#include "written/service.h"
#include "written/written_stacks.h"

#define TRACE "wakeline.data"
#define MS(ms) ((u64)(ms)*1000)
#define MS_NS(ms) ((s64)(ms)*1000000)

enum {
	MAIN = 10,
	WORKER,
	BYSTANDER
};

static s64 ms_of(json_t *answer, const char *list, const char *name, const char *member)
{
	return (j_int(j_find(answer, list, "name", name), member) + 500000) / 1000000;
}

#define SELF_MS(profile, name) ms_of(profile, "functions", name, "self_ns")
#define TOTAL_MS(profile, name) ms_of(profile, "functions", name, "total_ns")

static size_t count_named(json_t *answer, const char *list, const char *name)
{
	return json_array_size(j_where(answer, list, "name", name));
}

static void nap(struct schedule *s, u64 from, u64 to, u32 tid)
{
	SYSCALL(s, from - 1, to + 1, tid, "clock_nanosleep");
	schedule_sleep(s, from, tid);
	schedule_interrupt(s, to, WL_CAUSE_TIMER, 0, tid);
}

static void save_ending_at(struct schedule *s, u64 end)
{
	schedule_sleep(s, end, MAIN);
	schedule_save(s, TRACE);
}

/*
 * main parses for 40 ms, waits 100 ms for the worker, naps for 50 and writes for 10. The
 * worker compresses for those 100 ms, and before them tidied up. The bystander only spins.
 */
static struct schedule *three_threads(void)
{
	struct schedule *s = schedule_create();

	schedule_running(s, MAIN, "main");
	schedule_running(s, WORKER, "worker");
	schedule_running(s, BYSTANDER, "bystander");
	schedule_samples(s, 0, MS(30), MAIN, "main > parse:12");
	schedule_samples(s, MS(30), MS(40), MAIN, "main > parse:20 > next_token:3");
	SYSCALL(s, MS(40) - 1, MS(140) + 1, MAIN, "futex", .arg = 0x1000);
	schedule_sleep(s, MS(40), MAIN);
	schedule_samples(s, 0, MS(40), WORKER, "work > tidy");
	schedule_samples(s, MS(40), MS(90), WORKER, "work > compress > match");
	schedule_samples(s, MS(90), MS(120), WORKER, "work > compress > encode");
	schedule_samples(s, MS(120), MS(140), WORKER,
			 "work > compress > grow > exc_page_fault@kernel > clear_page@kernel");
	schedule_wake(s, MS(140), WORKER, MAIN);
	schedule_sleep(s, MS(140), WORKER);
	schedule_wait_stack(s, MS(140), MAIN, "main > await > pthread_cond_wait@libc.so.6");
	nap(s, MS(140) + 3, MS(190), MAIN);
	schedule_wait_stack(
		s, MS(190), MAIN,
		"main > retry > usleep@libc.so.6 > do_nanosleep@kernel > schedule@kernel");
	schedule_samples(s, MS(190), MS(200), MAIN, "main > emit > next_token:4");
	schedule_samples(s, 0, MS(200), BYSTANDER, "spin");
	return s;
}

TEST(profile_gives_self_and_total_time_with_callers_callees_and_lines)
{
	json_t *profile, *function;

	save_ending_at(three_threads(), MS(200));
	profile = WAKELINE_JSON("profile");
	EXPECT_EQ(390, j_int(profile, "samples"));
	EXPECT_STREQ("spin", j_str(profile, "functions.0.name"));
	EXPECT_EQ(30, SELF_MS(profile, "parse"));
	EXPECT_EQ(40, TOTAL_MS(profile, "parse"));
	EXPECT_EQ(0, SELF_MS(profile, "grow"));
	EXPECT_EQ(20, SELF_MS(profile, "clear_page"));
	EXPECT_TRUE(j_bool(j_find(profile, "functions", "name", "clear_page"), "kernel"));
	EXPECT_EQ(j_sum(WAKELINE_JSON("threads"), "threads", "running_ns"),
		  j_sum(profile, "functions", "self_ns"));

	function = j_find(profile, "functions", "name", "next_token");
	EXPECT_FALSE(j_bool(function, "kernel"));
	EXPECT_EQ(20, j_int(function, "samples"));
	EXPECT_EQ(10, ms_of(function, "callers", "parse", "ns"));
	EXPECT_EQ(10, ms_of(function, "callers", "emit", "ns"));
	EXPECT_EQ(2, j_len(function, "lines"));
	function = j_find(profile, "functions", "name", "compress");
	EXPECT_EQ(50, ms_of(function, "callees", "match", "ns"));
	EXPECT_CONTAINS(WAKELINE_OK("profile", "--func", "parse").out, "app.c:12");
	EXPECT_FAILS(WAKELINE("profile", "--func", "absent"), 1,
		     "no sample has a function 'absent'");
}

TEST(a_thread_or_a_window_has_only_its_own_samples)
{
	json_t *profile;

	save_ending_at(three_threads(), MS(200));
	profile = WAKELINE_JSON("profile", "-t", "11", "--time", "20ms,100ms");
	EXPECT_EQ(80, j_int(profile, "samples"));
	EXPECT_EQ(20, SELF_MS(profile, "tidy"));
	EXPECT_EQ(10, SELF_MS(profile, "encode"));
	EXPECT_EQ(0, count_named(profile, "functions", "spin"));
}

TEST(the_path_has_only_the_samples_that_were_on_it)
{
	json_t *path, *profile;

	save_ending_at(three_threads(), MS(200));
	path = path_check(WAKELINE_JSON("path", "-t", "10"));
	EXPECT_EQ(j_int(path, "wall_ns"), j_sum(path, "by_function", "self_ns"));
	EXPECT_EQ(100, ms_of(path, "by_function", "compress", "total_ns"));
	EXPECT_EQ(50, ms_of(path, "by_function", "retry", "self_ns"));
	EXPECT_EQ(100, ms_of(path, "by_function", "main", "total_ns"));
	EXPECT_EQ(0, count_named(path, "by_function", "spin"));
	EXPECT_EQ(0, count_named(path, "by_function", "tidy"));
	EXPECT_CONTAINS(path_lines(path), "under work > compress");
	EXPECT_CONTAINS(path_lines(path), "50% match");
	EXPECT_CONTAINS(path_lines(path), "20% grow, 20% in the kernel (clear_page)");
	EXPECT_CONTAINS(path_lines(path), "80.0 ms user, 20.0 ms kernel, by 100 samples");
	EXPECT_CONTAINS(path_lines(path), "main/10 waits for it in await > futex");
	EXPECT_CONTAINS(path_lines(path), "main/10 in retry > clock_nanosleep");

	profile = WAKELINE_JSON("profile", "--path", "-t", "10");
	EXPECT_EQ(150, j_int(profile, "samples"));
	EXPECT_EQ(j_int(path, "by_state.running"), j_int(profile, "cpu_ns"));
}

TEST(a_rare_recursion_does_not_hide_the_callers_that_most_samples_share)
{
	struct schedule *s = schedule_create();

	schedule_running(s, MAIN, "main");
	schedule_samples(s, 0, MS(5), MAIN, "eval > import > eval > import > eval > import > eval");
	schedule_samples(s, MS(5), MS(55), MAIN, "eval > serve > parse");
	schedule_samples(s, MS(55), MS(100), MAIN, "eval > serve > render");
	save_ending_at(s, MS(100));
	EXPECT_CONTAINS(path_lines(WAKELINE_JSON("path")), "under eval > serve");
}

TEST(flame_graphs_and_tables_show_them)
{
	char *folded;

	save_ending_at(three_threads(), MS(200));
	for (int on_path = 0; on_path < 2; on_path++) {
		folded = WAKELINE_OK("export", "-f", "folded", "-w", on_path ? "path" : "wall",
				     "-t", on_path ? "10" : "10,11")
				 .out;
		EXPECT_CONTAINS(folded, "worker;work;compress;match 50000000\n");
		EXPECT_CONTAINS(folded,
				"worker;work;compress;grow;exc_page_fault;clear_page 20000000\n");
		EXPECT_CONTAINS(
			folded,
			"main;main;retry;usleep;clock_nanosleep;do_nanosleep;schedule;[timer] 49997000\n");
		EXPECT_EQ(on_path, !strstr(folded, "tidy"));
	}
	EXPECT_CONTAINS(WAKELINE_OK("export", "-f", "csv", "--table", "samples").out,
			"grow,\"grow < compress < work\",\"clear_page < exc_page_fault\"");
	EXPECT_CONTAINS(WAKELINE_OK("export", "-f", "chrome").out, "match < compress < work");
}

TEST(at_shows_the_nearest_sample_and_a_sleeps_stack)
{
	json_t *thread;

	save_ending_at(three_threads(), MS(200));
	thread = j_find_int(WAKELINE_JSON("at", "130.2ms"), "threads", "tid", WORKER);
	EXPECT_STREQ("grow", j_str(thread, "stack.0"));
	EXPECT_STREQ("clear_page", j_str(thread, "kernel_stack.0"));
	EXPECT_EQ(130500000, j_int(thread, "sampled_at_ns"));
	thread = j_find_int(WAKELINE_JSON("at", "150ms"), "threads", "tid", MAIN);
	EXPECT_STREQ("retry", j_str(thread, "stack.1"));
	EXPECT_EQ(0, j_len(j_find_int(WAKELINE_JSON("at", "150ms"), "threads", "tid", WORKER),
			   "stack"));
}

static const char *function_of_sleep(const char *window, size_t nth)
{
	json_t *path = WAKELINE_JSON("path", "-t", "10", "--time", window);
	json_t *sleep = json_array_get(j_where(path, "segments", "state", "timer"), nth);

	return json_string_value(j_get(sleep, "function")) ?: "none";
}

TEST(a_stack_belongs_to_its_own_sleep_whenever_it_was_taken_and_in_any_window)
{
	struct schedule *s = schedule_create();

	schedule_running(s, MAIN, "main");
	nap(s, MS(10), MS(20), MAIN);
	schedule_wait_stack(s, MS(15), MAIN, "main > during");
	nap(s, MS(30), MS(40), MAIN);
	nap(s, MS(50), MS(60), MAIN);
	schedule_wait_stack(s, MS(61), MAIN, "main > afterwards");
	nap(s, MS(70), MS(80), MAIN);
	save_ending_at(s, MS(90));
	EXPECT_STREQ("during", function_of_sleep("0,90ms", 0));
	EXPECT_STREQ("none", function_of_sleep("0,90ms", 1));
	EXPECT_STREQ("afterwards", function_of_sleep("0,90ms", 2));
	EXPECT_STREQ("none", function_of_sleep("0,90ms", 3));
	EXPECT_CONTAINS(WAKELINE_OK("at", "18ms", "--time", "17ms,90ms").out, "during");
	EXPECT_LACKS(WAKELINE_OK("at", "35ms", "--time", "32ms,90ms").out, "during");
	EXPECT_LACKS(WAKELINE_OK("at", "75ms", "--time", "72ms,90ms").out, "afterwards");
	EXPECT_STREQ("main;clock_nanosleep;[timer] 20000000\n"
		     "main;main;afterwards;clock_nanosleep;[timer] 10000000\n"
		     "main;main;during;clock_nanosleep;[timer] 10000000\n",
		     WAKELINE_OK("export", "-f", "folded", "-w", "offcpu").out);
}

#define EVAL "_PyEval_EvalFrameDefault@python3"

TEST(a_wait_is_known_by_the_caller_that_means_something)
{
	static const char *const stacks[][2] = {
		{ "JVM_Sleep",
		  "0x7f00@jit > JVM_Sleep@libjvm.so > JavaThread::sleep@libjvm.so > "
		  "os::PlatformEvent::park@libjvm.so > pthread_cond_timedwait@libc.so.6" },
		{ "Orders.retry",
		  "Orders.handle@jit > Orders.retry@jit > java.lang.Thread.sleep@jit > "
		  "JVM_Sleep@libjvm.so" },
		{ "Pool.take", EVAL " > <module>@app.py > Pool.take@app.py > "
				    "Condition.wait@/usr/lib/python3.11/threading.py > "
				    "PyObject_Vectorcall@python3 > sem_wait@libc.so.6" },
		{ "main.save", "main.main > main.save > os.(*File).Sync > syscall.Syscall" },
		{ "shop::pay", "shop::pay > std::thread::sleep > nanosleep@libc.so.6" },
		{ "none", "_start > 0x40 > nanosleep@libc.so.6" },
	};
	struct schedule *s = schedule_create();

	schedule_running(s, MAIN, "main");
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		nap(s, MS(20 * i + 10), MS(20 * i + 20), MAIN);
		schedule_wait_stack(s, MS(20 * i + 20), MAIN, stacks[i][1]);
	}
	save_ending_at(s, MS(200));
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		EXPECT_STREQ(stacks[i][0], function_of_sleep("0,200ms", i));
}

TEST(the_interpreters_time_is_the_python_functions_but_an_extensions_is_its_own)
{
	struct schedule *s = schedule_create();
	json_t *profile;

	schedule_running(s, MAIN, "python3");
	schedule_samples(s, 0, MS(30), MAIN,
			 EVAL " > run@a.py > 0x50@python3 > " EVAL " > add@a.py > 0x90@python3");
	schedule_samples(s, MS(30), MS(40), MAIN,
			 EVAL " > run@a.py > PyList_New@python3 > malloc@libc.so.6");
	schedule_samples(s, MS(40), MS(60), MAIN,
			 EVAL
			 " > run@b.py > 0x50@python3 > sha256@libcrypto.so > memcpy@libc.so.6");
	save_ending_at(s, MS(60));
	profile = WAKELINE_JSON("profile");
	EXPECT_EQ(30, SELF_MS(profile, "add"));
	EXPECT_EQ(10, SELF_MS(profile, "run"));
	EXPECT_EQ(2, count_named(profile, "functions", "run"));
	EXPECT_EQ(20, SELF_MS(profile, "memcpy"));
	EXPECT_STREQ("run", j_str(profile, "functions.0.callers.0.name"));
	EXPECT_LACKS(WAKELINE_OK("profile").out, "stripped");
	EXPECT_EQ(30, SELF_MS(WAKELINE_JSON("profile", "--native"), "python3+0x90"));
	EXPECT_CONTAINS(WAKELINE_OK("profile", "--native").out, "/bin/python3 is stripped");
}

TEST(a_recursion_counts_once_and_a_cut_stack_is_told)
{
	struct schedule *s = schedule_create();
	json_t *profile;

	schedule_running(s, MAIN, "main");
	schedule_samples(s, 0, MS(30), MAIN, "main > walk > visit > walk > walk > visit");
	schedule_samples(s, MS(30), MS(40), MAIN, "... > walk > walk");
	save_ending_at(s, MS(40));
	profile = WAKELINE_JSON("profile");
	EXPECT_EQ(40, TOTAL_MS(profile, "walk"));
	EXPECT_EQ(MS_NS(40), j_sum(j_find(profile, "functions", "name", "walk"), "callers", "ns"));
	EXPECT_EQ(10, j_int(profile, "truncated_samples"));
	EXPECT_CONTAINS(WAKELINE_OK("profile").out, "10 of the stacks do not reach");
}

TEST(few_samples_are_called_few_and_do_not_speak_for_a_long_time)
{
	struct schedule *s = schedule_create();
	json_t *profile;

	schedule_running(s, MAIN, "main");
	schedule_samples(s, 0, MS(3), MAIN, "main > start_up");
	save_ending_at(s, MS(500));
	profile = WAKELINE_JSON("profile");
	EXPECT_TRUE(j_bool(profile, "too_few"));
	EXPECT_EQ(3, SELF_MS(profile, "start_up"));
	EXPECT_EQ(497, SELF_MS(profile, "[no samples]"));
	EXPECT_CONTAINS(WAKELINE_OK("profile").out, "too few");
	EXPECT_CONTAINS(WAKELINE_OK("path").out, "3 samples, too few for shares: start_up");
}

TEST(samples_of_a_part_of_a_line_are_not_stretched_over_all_of_it)
{
	struct schedule *s = schedule_create();
	json_t *path;

	schedule_running(s, MAIN, "main");
	schedule_samples(s, 0, MS(100), MAIN, "main > start_up");
	save_ending_at(s, MS(1000));
	path = WAKELINE_JSON("path");
	EXPECT_EQ(100, ms_of(path, "summary.0.breakdown.functions", "start_up", "ns"));
	EXPECT_CONTAINS(path_lines(path), "10% start_up");
	EXPECT_CONTAINS(path_lines(path), "900.0 ms not sampled");
}

TEST(short_threads_of_one_name_share_their_samples)
{
	struct schedule *s = schedule_create();
	json_t *profile;

	schedule_asleep(s, MAIN, "main");
	/* Each runs for a quarter of a period. */
	for (u32 i = 0; i < 160; i++) {
		u32 tid = 64 * (i + 1) + 1;

		schedule_asleep(s, tid, "handler");
		schedule_interrupt(s, MS(i + 1) + 400, WL_CAUSE_TIMER, 0, tid);
		if (i % 4 == 0)
			schedule_samples(s, MS(i + 1), MS(i + 2), tid, i % 16 ? "render" : "query");
		schedule_sleep(s, MS(i + 1) + 650, tid);
	}
	schedule_save(s, TRACE);
	profile = WAKELINE_JSON("profile");
	EXPECT_EQ(30, SELF_MS(profile, "render"));
	EXPECT_EQ(10, SELF_MS(profile, "query"));
	EXPECT_EQ(0, count_named(profile, "functions", "[no samples]"));
}

TEST(a_timed_call_keeps_its_name_and_its_time_and_gains_what_is_inside)
{
	struct schedule *s = schedule_create();

	schedule_running(s, MAIN, "main");
	schedule_call(s, MS(10), MS(70), MAIN, "handle");
	schedule_samples(s, 0, MS(10), MAIN, "main > start_up");
	schedule_samples(s, MS(10), MS(50), MAIN, "main > handle > sort");
	nap(s, MS(50), MS(69), MAIN);
	schedule_wait_stack(s, MS(69), MAIN, "main > handle > back_off");
	save_ending_at(s, MS(80));
	EXPECT_STREQ("handle", function_of_sleep("0,80ms", 0));
	EXPECT_EQ(60, ms_of(WAKELINE_JSON("path", "--func", "handle"), "by_function", "handle",
			    "total_ns"));
	EXPECT_STREQ("main;handle;back_off;clock_nanosleep;[timer] 19000000\n"
		     "main;handle;sort 41000000\n",
		     WAKELINE_OK("export", "-f", "folded", "-w", "path", "--func", "handle").out);
}

TEST(a_requests_profile_leaves_out_what_it_queued_behind_and_its_path_names_that)
{
	struct service *service = service_create(1);
	char *id;

	service_arrive(service, 100, 2);
	service_poll(service, 10, 100, SERVICE_PID, -1);
	service_read(service, 110, SERVICE_PID, 2);
	service_arrive(service, 200, 1);
	service_arrive(service, 210, 3);
	schedule_samples(service->s, MS(1), MS(60), SERVICE_PID, "loop > report > format");
	service_write(service, MS(60), SERVICE_PID, 2);
	service_read(service, MS(60) + 10, SERVICE_PID, 1);
	schedule_samples(service->s, MS(60), MS(62), SERVICE_PID, "loop > ping");
	service_write(service, MS(62), SERVICE_PID, 1);
	service_read(service, MS(62) + 10, SERVICE_PID, 3);
	service_write(service, MS(62) + 20, SERVICE_PID, 3);
	service_save(service);

	id = strf("%" PRId64, j_int(request_from(1), "id"));
	EXPECT_CONTAINS(path_lines(path_of_request_from(1)), "under loop > report");
	EXPECT_EQ(2, j_int(WAKELINE_JSON("profile", "--request", id), "samples"));
	EXPECT_EQ(61, j_int(WAKELINE_JSON("profile", "--requests"), "samples"));
	/* Two requests queued behind each of those samples. */
	EXPECT_EQ(61, j_int(WAKELINE_JSON("path", "--requests"), "summary.0.breakdown.samples"));
	EXPECT_CONTAINS(WAKELINE_OK("export", "-f", "folded", "-w", "path", "--request", id).out,
			"(for other requests);server;loop;report;format ");
}

TEST(a_builds_lines_name_its_files)
{
	struct schedule *s = schedule_create();
	char *lines;
	u64 now = 10;

	schedule_running(s, MAIN, "make");
	for (u32 i = 0; i < 60; i++) {
		char *command = g_strdelimit(
			strf("cc1 -include config.c -MF %u.d src/file%u.c -dumpbase x.c -o /tmp/t.s",
			     i, i),
			" ", '\0');
		u64 end = now + MS(i == 17 ? 15 : 10);
		size_t size = 0;

		for (int words = 0; words < 10; words++)
			size += strlen(command + size) + 1;
		schedule_fork(s, now, MAIN, 100 + i * 64, "cc1");
		schedule_add(s, EV(COMMAND_LINE, now, CPU_UNKNOWN, 100 + i * 64, .data = command,
				   .size = size));
		SYSCALL(s, now + 1, end + 2, MAIN, "wait4", .ret = 100 + i * 64);
		schedule_sleep(s, now + 2, MAIN);
		schedule_exit(s, end, 100 + i * 64, MAIN);
		now = end + 10;
	}
	save_ending_at(s, now);
	lines = path_lines(WAKELINE_JSON("path", "-t", "10"));
	EXPECT_CONTAINS(lines, "src/file17.c");
	EXPECT_CONTAINS(lines, " more files");
	EXPECT_LACKS(lines, "threads)");
}

TEST(a_trace_with_no_samples_says_how_to_get_them)
{
	struct schedule *s = schedule_create();

	schedule_running(s, MAIN, "main");
	save_ending_at(s, MS(5));
	EXPECT_FAILS(WAKELINE("profile"), 1, "no samples; record with --sample");
	EXPECT_FAILS(WAKELINE("profile", "--request", "1", "--requests"), 2, "only one of");
	EXPECT_EQ(5, ms_of(WAKELINE_JSON("path"), "by_function", "[no samples]", "self_ns"));
}

TEST_HARNESS_MAIN

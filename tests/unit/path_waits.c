// SPDX-License-Identifier: GPL-2.0-only
/* Naming waits, and keeping the answer short. */
#include "test.h"
#include "written/schedule.h"

enum {
	MAIN = 1,
	A,
	B,
	C,
	JBD2,
	KWORKER
};
enum {
	FILE_ID = 100,
	SOCKET_ID
};

#define VDA WL_DEV(254, 0)

static struct schedule *with_main(void)
{
	struct schedule *s = schedule_create();

	schedule_property(s, "command_pid", "1");
	schedule_running(s, MAIN, "main");
	schedule_object(s, FILE_ID, WL_OBJECT_FILE, "/data/log", 0);
	schedule_add(s, EV_DEFINITION(DEVICE_NAME, 0, .device_name = { VDA }, EV_TEXT("vda")));
	return s;
}

static void request(struct schedule *s, u32 tid, u64 id, u64 queued, u64 issued, u64 completed)
{
	struct event ev = *EV(BLOCK_BIO_QUEUE, queued, OWN_CPU(tid), tid,
			      .block_rq_complete = { VDA, 64 * id, 4096, WL_BLOCK_WRITE, id });

	schedule_add(s, &ev);
	ev.type = WL_EV_BLOCK_RQ_INSERT;
	schedule_add(s, &ev);
	ev.tid = WL_TID_OTHER;
	ev.type = WL_EV_BLOCK_RQ_ISSUE;
	ev.time = issued;
	schedule_add(s, &ev);
	ev.type = WL_EV_BLOCK_RQ_COMPLETE;
	ev.time = completed;
	schedule_add(s, &ev);
}

static void wait_for_io(struct schedule *s, u64 time, u32 tid)
{
	schedule_switch(s, time, OWN_CPU(tid), tid, WL_STATE_IO_WAIT, 0);
}

TEST(a_lock_is_named_with_its_holder_and_both_functions)
{
	struct schedule *s = with_main();
	json_t *path, *sleep;

	schedule_running(s, A, "refresher");
	schedule_add(s,
		     EV(VARIABLE, 0, CPU_UNKNOWN, MAIN, .variable = { 0x4040 }, EV_TEXT("cache")));
	schedule_call(s, 5, 210, MAIN, "cache_get");
	SYSCALL(s, 9, 201, MAIN, "futex", .arg = 0x4040);
	schedule_sleep(s, 10, MAIN);
	schedule_call(s, 1, 205, A, "refresh_cache");
	SYSCALL(s, 2, 199, A, "clock_nanosleep");
	schedule_sleep(s, 3, A);
	schedule_interrupt(s, 198, WL_CAUSE_TIMER, 0, A);
	schedule_wake(s, 200, A, MAIN);
	path = schedule_path(s, MAIN, 0, 210, false);
	sleep = j_find(path, "segments", "state", "timer");

	EXPECT_CONTAINS(path_lines(path),
			"timer refresher/2 in refresh_cache > clock_nanosleep | "
			"main/1 waits for it in cache_get > futex(cache) [188 us]");
	EXPECT_STREQ("refresh_cache", j_str(sleep, "function"));
	EXPECT_STREQ("futex cache", j_str(sleep, "object"));
	EXPECT_STREQ("cache_get", j_str(sleep, "waiter.function"));
}

TEST(a_sleep_stack_names_the_programs_own_function)
{
	struct schedule *s = with_main();
	static const u64 frames[] = { 1, 2 };

	schedule_add(s, EV_DEFINITION(BINARY, 0, .binary = { 1 }, EV_TEXT("/lib/libc.so.6")));
	schedule_add(s, EV_DEFINITION(SYMBOL, 0, .symbol = { 1, 1 }, EV_TEXT("usleep")));
	schedule_add(s, EV_DEFINITION(SYMBOL, 0, .symbol = { 2 }, EV_TEXT("back_off")));
	schedule_add(s, EV_DEFINITION(STACK, 0, .stack = { 1 }, .data = frames, .size = 16));
	schedule_add(s, EV(SLEEP_STACK, 10, MAIN, MAIN, .sleep_stack = { 1 }));
	schedule_sleep(s, 10, MAIN);
	schedule_interrupt(s, 90, WL_CAUSE_TIMER, 0, MAIN);

	EXPECT_CONTAINS(path_lines(schedule_path(s, MAIN, 0, 90, false)), "main/1 in back_off [80");
}

TEST(fdatasync_through_jbd2_and_a_kworker_is_one_disk_line)
{
	struct schedule *s = with_main();
	json_t *path;

	schedule_asleep(s, JBD2, "jbd2/vda-8");
	schedule_asleep(s, KWORKER, "kworker/0:1");
	SYSCALL(s, 5, 1005, MAIN, "fdatasync", .object = FILE_ID);
	request(s, MAIN, 1, 6, 20, 300);
	wait_for_io(s, 10, MAIN);
	schedule_interrupt(s, 300, WL_CAUSE_DISK, 1, MAIN);
	schedule_wake(s, 301, MAIN, JBD2);
	schedule_switch(s, 302, MAIN, MAIN, WL_STATE_UNINTERRUPTIBLE, 0);
	schedule_wake(s, 350, JBD2, KWORKER);
	schedule_switch(s, 351, JBD2, JBD2, WL_STATE_UNINTERRUPTIBLE, 0);
	request(s, KWORKER, 2, 380, 400, 900);
	wait_for_io(s, 390, KWORKER);
	schedule_interrupt(s, 900, WL_CAUSE_DISK, 2, KWORKER);
	schedule_wake(s, 950, KWORKER, JBD2);
	schedule_wake(s, 1000, JBD2, MAIN);
	path = schedule_path(s, MAIN, 0, 1005, false);

	EXPECT_EQ(2, j_len(path, "summary"));
	EXPECT_CONTAINS(path_lines(path),
			"disk main/1 in fdatasync(/data/log) > kworker/0:1, jbd2/vda-8 > vda");
	EXPECT_EQ(US(290 + 698), j_int(path, "summary.0.ns"));
}

TEST(a_disk_wait_is_queueing_and_service_and_says_who_was_ahead)
{
	struct schedule *s = with_main();
	json_t *path, *disk;

	schedule_running(s, A, "backup");
	request(s, A, 1, 2, 3, 400);
	request(s, A, 2, 4, 400, 600);
	SYSCALL(s, 5, 705, MAIN, "read", .object = FILE_ID);
	request(s, MAIN, 3, 10, 600, 700);
	wait_for_io(s, 10, MAIN);
	schedule_interrupt(s, 700, WL_CAUSE_DISK, 3, MAIN);
	path = schedule_path(s, MAIN, 0, 705, false);
	disk = j_get(j_find(path, "segments", "state", "disk"), "disk");

	EXPECT_EQ(US(590), j_int(disk, "queued_ns"));
	EXPECT_EQ(US(100), j_int(disk, "service_ns"));
	EXPECT_CONTAINS(path_lines(path), "behind 2 requests of backup/2");
}

TEST(io_is_disk_whatever_part_of_the_kernel_completes_it)
{
	struct schedule *s = with_main();
	json_t *path;

	schedule_asleep(s, KWORKER, "kworker/0:1");
	SYSCALL(s, 5, 405, MAIN, "read", .object = FILE_ID);
	wait_for_io(s, 10, MAIN);
	schedule_interrupt(s, 100, WL_CAUSE_INTERRUPT, 0, MAIN);
	wait_for_io(s, 110, MAIN);
	schedule_interrupt(s, 390, WL_CAUSE_TIMER, 0, KWORKER);
	schedule_wake(s, 400, KWORKER, MAIN);
	wait_for_io(s, 410, MAIN);
	schedule_interrupt(s, 500, WL_CAUSE_DISK, 0, MAIN);
	path = schedule_path(s, MAIN, 0, 500, false);

	EXPECT_EQ(US(90 + 290 + 90), path_ns(path, MAIN, "disk"));
	EXPECT_CONTAINS(path_lines(path), "disk main/1 on page fault [90 us]");
}

TEST(a_packet_received_in_an_interrupt_thread_is_network)
{
	struct schedule *s = with_main();

	schedule_asleep(s, A, "irq/30-wifi");
	schedule_sleep(s, 10, MAIN);
	schedule_interrupt(s, 80, WL_CAUSE_INTERRUPT, 0, A);
	schedule_add(s, EV(NETIF_RECEIVE_SKB, 85, A, A));
	schedule_wake(s, 90, A, MAIN);

	EXPECT_STREQ("0-10 main running, 10-90 main network",
		     path_outline(schedule_path(s, MAIN, 0, 90, true)));
}

TEST(many_short_timer_sleeps_are_called_polling_and_one_long_one_is_not)
{
	struct schedule *s = with_main();

	for (u64 at = 0; at < 50000; at += 1000) {
		schedule_sleep(s, at + 10, MAIN);
		schedule_interrupt(s, at + 1000, WL_CAUSE_TIMER, 0, MAIN);
	}
	EXPECT_CONTAINS(path_lines(schedule_path(s, MAIN, 0, 50000, false)),
			"polling: 50 sleeps of about 990.0 us");
	EXPECT_LACKS(path_lines(schedule_path(s, MAIN, 0, 1000, false)), "polling");
}

TEST(the_losers_of_a_broadcast_and_idle_waits_stay_off_the_path)
{
	struct schedule *s = with_main();

	schedule_asleep(s, A, "loser");
	schedule_asleep(s, B, "winner");
	schedule_asleep(s, C, "loser");
	for (u32 tid = A; tid <= C; tid++)
		schedule_wake(s, 500, MAIN, tid);
	schedule_sleep(s, 505, MAIN);
	schedule_sleep(s, 520, A);
	schedule_sleep(s, 530, C);
	schedule_wake(s, 900, B, MAIN);

	EXPECT_STREQ("0-505 main running, 505-900 winner running",
		     path_outline(schedule_path(s, MAIN, 0, 900, false)));
}

TEST(a_parent_of_two_children_waits_for_the_slower_all_along)
{
	struct schedule *s = with_main();

	schedule_fork(s, 5, MAIN, A, "quick");
	schedule_fork(s, 8, MAIN, B, "slow");
	SYSCALL(s, 9, 302, MAIN, "wait4");
	schedule_sleep(s, 10, MAIN);
	schedule_exit(s, 300, A, MAIN);
	SYSCALL(s, 303, 902, MAIN, "wait4");
	schedule_sleep(s, 305, MAIN);
	schedule_exit(s, 900, B, MAIN);

	EXPECT_STREQ("0-10 main running, 10-901 slow running",
		     path_outline(schedule_path(s, MAIN, 0, 901, false)));
	EXPECT_EQ(US(291), path_ns(schedule_path(s, MAIN, 0, 901, true), A, NULL));
}

TEST(a_timed_wait_that_is_taken_up_again_leads_to_its_last_waker)
{
	struct schedule *s = with_main();

	schedule_running(s, A, "holder");
	SYSCALL(s, 9, 1001, MAIN, "futex", .arg = 0x4040, .ret = -ETIMEDOUT);
	schedule_sleep(s, 10, MAIN);
	schedule_interrupt(s, 1000, WL_CAUSE_TIMER, 0, MAIN);
	SYSCALL(s, 1002, 1501, MAIN, "futex", .arg = 0x4040);
	schedule_sleep(s, 1005, MAIN);
	schedule_wake(s, 1500, A, MAIN);

	EXPECT_EQ(US(1490), path_ns(schedule_path(s, MAIN, 0, 1500, false), A, "running"));
}

TEST(processes_of_one_name_are_told_apart_by_their_command_lines)
{
	struct schedule *s = with_main();
	char *lines;

	for (u32 i = 0; i < 200; i++) {
		u64 start = i < 2 ? i * 20000 : 40000 + (i - 2) * 100;
		char *command = strf("/usr/lib/cc1 -O2 file%u.c", i);

		schedule_fork(s, start, MAIN, 66 + 64 * i, "cc1");
		schedule_add(s, EV(SCHED_PROCESS_EXEC, start, 2, 66 + 64 * i, .data = command,
				   .size = strlen(command)));
		schedule_sleep(s, start, MAIN);
		schedule_exit(s, start + (i < 2 ? 20000 : 100) - 1, 66 + 64 * i, MAIN);
	}
	lines = path_lines(schedule_path(s, MAIN, 0, 59800, false));

	EXPECT_CONTAINS(lines, "running cc1/66 | $ cc1 -O2 file0.c");
	EXPECT_CONTAINS(lines, "running cc1/130 | $ cc1 -O2 file1.c");
	EXPECT_CONTAINS(lines, "running cc1 on file199.c and 197 more files");
}

TEST(a_long_command_line_keeps_its_operands)
{
	struct schedule *s = with_main();
	GString *command = g_string_new("cc1");

	for (int i = 0; i < 30; i++)
		g_string_append_printf(command, " -D OPTION_%d", i);
	g_string_append(command, " source.c -o out.s");
	schedule_running(s, A, "main");
	schedule_add(s, EV(COMMAND_LINE, 0, CPU_UNKNOWN, A, .data = command->str,
			   .size = command->len));
	schedule_sleep(s, 10, MAIN);
	schedule_wake(s, 100, A, MAIN);

	EXPECT_CONTAINS(path_lines(schedule_path(s, MAIN, 0, 100, false)), " … source.c ");
}

/* 300 calls of 100 us on the CPU; three of them also sleep, for 5, 6 and 7 ms. */
static void save_calls(void)
{
	struct schedule *s = with_main();

	for (u64 i = 0; i < 300; i++) {
		u64 at = i * 10000, slept = i % 100 == 42 ? 5000 + i / 100 * 1000 : 0;

		schedule_call(s, at, at + 100 + slept, MAIN, "fetch");
		if (!slept)
			continue;
		SYSCALL(s, at + 40, at + 60 + slept, MAIN, "fsync", .object = FILE_ID);
		wait_for_io(s, at + 50, MAIN);
		schedule_interrupt(s, at + 50 + slept, WL_CAUSE_DISK, 0, MAIN);
	}
	schedule_save(s, "wakeline.data");
}

TEST(a_function_gives_its_slowest_call_or_the_one_asked_for)
{
	save_calls();
	EXPECT_EQ(US(2420000),
		  j_int(path_check(WAKELINE_JSON("path", "--func", "fetch")), "start_ns"));
	EXPECT_EQ(US(5000),
		  j_int(WAKELINE_JSON("path", "--func", "fetch", "--call", "43"), "by_state.disk"));
	EXPECT_CONTAINS(WAKELINE_OK("path", "--func", "fetch").out,
			"slowest of 300 calls   7.1 ms");
	EXPECT_FAILS(WAKELINE("path", "--func", "fetch", "--call", "301"), 1, "has only 300");
	EXPECT_FAILS(WAKELINE("path", "--func", "fetsh"), 1, "fetch");
	EXPECT_FAILS(WAKELINE("path", "--all"), 2, "needs --func");
	EXPECT_FAILS(WAKELINE("path", "-t", "99"), 1, "no thread 99");
	EXPECT_FAILS(WAKELINE("threads", "--time", "1h,2h"), 1, "after the trace's end");
}

TEST(all_calls_contrast_the_tail_with_the_median)
{
	json_t *all;

	save_calls();
	all = WAKELINE_JSON("path", "--func", "fetch", "--all");
	EXPECT_EQ(US(300 * 100 + 18000), j_int(all, "wall_ns"));
	EXPECT_EQ(3, j_int(all, "tail.calls"));
	EXPECT_EQ(US(100), j_int(all, "median.mean_ns"));
	EXPECT_STREQ("main in fetch > fsync", j_str(all, "contrast.0.text"));
	EXPECT_EQ(US(6000), j_int(all, "contrast.0.tail_ns"));
	EXPECT_CONTAINS(WAKELINE_OK("path", "--func", "fetch", "--all").out, "+6.0 ms  disk");
}

/* All arrive at once, and each holds the lock for 10 us, in turn. */
TEST(calls_in_one_long_line_for_a_lock_each_count_all_who_were_ahead)
{
	enum {
		CALLERS = 600
	};
	struct schedule *s = schedule_create();
	json_t *all;

	for (u32 tid = 1; tid <= CALLERS; tid++) {
		schedule_task(s, 1, tid, "worker", 0);
		schedule_switch(s, 0, tid, 0, WL_STATE_RUNNABLE, tid);
		schedule_call(s, 0, 10 * tid, tid, "locked");
		if (tid == 1)
			continue;
		schedule_switch(s, 0, tid, tid, WL_STATE_SLEEPING, 0);
		schedule_add(s, EV(SCHED_WAKING, 10 * (tid - 1), tid - 1, tid - 1,
				   .sched_waking = { tid, tid }));
		schedule_switch(s, 10 * (tid - 1), tid, 0, WL_STATE_RUNNABLE, tid);
	}
	schedule_save(s, "wakeline.data");
	all = WAKELINE_JSON("path", "--func", "locked", "--all");

	EXPECT_EQ(US(10 * CALLERS * (CALLERS + 1) / 2), j_int(all, "by_state.running"));
	for (u32 tid = 1; tid <= CALLERS; tid++)
		ASSERT_EQ(US(10 * (CALLERS + 1 - tid)),
			  j_int(j_find_int(all, "by_thread", "tid", tid), "ns"));
}

TEST(the_report_finds_the_slow_call)
{
	json_t *call;
	char *window;

	save_calls();
	call = WAKELINE_JSON("path", "--func", "fetch");
	window = g_strdup_printf("%lldns,%lldns", (long long)(j_int(call, "start_ns") - US(50000)),
				 (long long)(j_int(call, "end_ns") + US(50000)));
	EXPECT_EQ(US(7000), j_int(WAKELINE_JSON("report", "--time", window), "path.by_state.disk"));
	EXPECT_CONTAINS(WAKELINE_OK("report", "--time", window).out, "fetch, slowest of ");
}

TEST(a_trivial_call_does_not_head_the_report_of_a_long_run)
{
	save_calls();
	EXPECT_CONTAINS(WAKELINE_OK("report").out, "Critical path of main/1, the command");
}

TEST(a_window_inside_a_sleep_is_explained_by_what_ends_it)
{
	json_t *path;

	save_calls();
	path = path_check(WAKELINE_JSON("path", "--time", "2421ms,2423ms"));
	EXPECT_STREQ("2421000-2423000 main disk", path_outline(path));
	EXPECT_EQ(US(2000), j_int(WAKELINE_JSON("threads", "--time", "2421ms,2423ms"),
				  "threads.0.blocked_ns"));
}

TEST(a_wait_for_a_child_that_outlasts_the_trace_leads_to_the_child)
{
	struct schedule *s = with_main();
	json_t *path;

	schedule_fork(s, 5, MAIN, A, "child");
	SYSCALL(s, 6, 7, MAIN, "wait4");
	schedule_add(s, EV(SYS_ENTER, 9, MAIN, MAIN, .sys_enter = { 1, UINT32_MAX }));
	schedule_sleep(s, 10, MAIN);
	SYSCALL(s, 400, 500, A, "getpid");
	path = schedule_path(s, MAIN, 0, 500, false);

	EXPECT_STREQ("0-10 main running, 10-500 child running", path_outline(path));
	EXPECT_TRUE(j_bool(path, "segments.1.inferred"));
}

TEST(names_cannot_steer_the_terminal)
{
	struct schedule *s = schedule_create();
	static const char *const verbs[] = { "path", "threads", "report" };

	schedule_running(s, MAIN, "\033[2J\xff");
	SYSCALL(s, 5, 50, MAIN, "getpid");
	schedule_save(s, "wakeline.data");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		EXPECT_CONTAINS(WAKELINE_OK(verbs[i]).out, "\\x1b[2J\\xff");
		EXPECT_LACKS(WAKELINE_OK(verbs[i]).out, "\033");
		EXPECT_NE(NULL, WAKELINE_JSON(verbs[i]));
	}
	EXPECT_LACKS(WAKELINE_OK("path", "--segments").out, "\033");
}

TEST_HARNESS_MAIN

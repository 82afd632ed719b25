// SPDX-License-Identifier: GPL-2.0-only
/* Waits that are cut short and taken up again, and waits that a deadline ends. */
#include <sys/wait.h>

#include "test.h"
#include "written/schedule.h"

enum {
	MAIN = 1,
	SERVER,
	BYSTANDER,
	CHILD,
	LATER_CHILD,
	WATCHDOG,
	OUTSIDER
};
enum {
	OURS = 10,
	THEIRS,
	EPOLL,
	LOG_SOCKET,
	OUTPUT
};

#define MS(time) ((time)*1000)
#define FD 5
#define FDS(bits) (WL_FD_SET_RECORDED | (bits))
#define ON_SOCKET FDS(1 << FD)
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516
#define TIMER 0

struct wait_call {
	const char *name;
	struct syscall_args args;
};

#define CALL(name, ...) ((struct wait_call){ name, { __VA_ARGS__ } })

static void wait_in(struct schedule *s, u32 tid, u64 from, u64 to, u32 waker, struct wait_call call)
{
	schedule_syscall(s, from - 1, to + 1, tid, call.name, call.args);
	schedule_sleep(s, from, tid);
	if (waker)
		schedule_wake(s, to, waker, tid);
	else
		schedule_interrupt(s, to, WL_CAUSE_TIMER, 0, tid);
}

/* The client asks at 20, and the server has read that by 30. */
static struct schedule *ask_from(u32 client)
{
	struct schedule *s = schedule_create();

	schedule_running(s, MAIN, "main");
	schedule_running(s, SERVER, "server");
	schedule_running(s, BYSTANDER, "bystander");
	schedule_socket(s, OURS, WL_OBJECT_TCP, 40000, 80);
	schedule_socket(s, THEIRS, WL_OBJECT_TCP, 80, 40000);
	schedule_socket(s, LOG_SOCKET, WL_OBJECT_TCP, 40001, 514);
	schedule_object(s, EPOLL, WL_OBJECT_OTHER, "[eventpoll]", 0);
	schedule_object(s, OUTPUT, WL_OBJECT_PIPE, "pipe:1", 0);
	SYSCALL(s, 19, 21, client, "write", OURS, FD, .ret = 10);
	wait_in(s, SERVER, 2, 20, client, CALL("read", THEIRS, FD, .ret = 10));
	return s;
}

/* The server sleeps from 40 until just before it answers at this time. */
static void answer_at(struct schedule *s, u64 time)
{
	wait_in(s, SERVER, 40, time - 10, TIMER, CALL("clock_nanosleep"));
	SYSCALL(s, time - 1, time + 1, SERVER, "write", THEIRS, FD, .ret = 10);
}

/* Two parts that are cut short, and a third that the answer ends at 500 ms. */
static struct schedule *three_parts(struct wait_call cut, u32 cut_by, struct wait_call last)
{
	struct schedule *s = ask_from(MAIN);

	wait_in(s, MAIN, 50, MS(200), cut_by, cut);
	wait_in(s, MAIN, MS(200) + 50, MS(400), cut_by, cut);
	wait_in(s, MAIN, MS(400) + 50, MS(500), SERVER, last);
	if (last.args.object != OURS)
		SYSCALL(s, MS(500) + 5, MS(500) + 6, MAIN, "read", OURS, FD, .ret = 10);
	answer_at(s, MS(500));
	return s;
}

static char *outline(struct schedule *s, u32 tid, u64 to)
{
	return path_outline(schedule_path(s, tid, 0, to, false));
}

#define ALL_IN_THE_SERVER "0-50 main running, 50-499990 server timer, 499990-500000 server running"

TEST(a_wait_that_times_out_and_goes_on_is_one_wait)
{
	const struct wait_call calls[][2] = {
		{ CALL("poll", 0, ON_SOCKET), CALL("poll", 0, ON_SOCKET, .ret = 1) },
		{ CALL("ppoll", 0, ON_SOCKET), CALL("ppoll", 0, ON_SOCKET | 8, .ret = 1) },
		{ CALL("select", 0, ON_SOCKET), CALL("select", 0, ON_SOCKET, .ret = 1) },
		{ CALL("poll", 0, ON_SOCKET), CALL("read", OURS, FD, .ret = 10) },
		{ CALL("poll"), CALL("poll", .ret = 1) }, /* an older trace has no sets */
		{ CALL("epoll_wait", EPOLL, 4), CALL("epoll_wait", EPOLL, 4, .ret = 1) },
		{ CALL("futex", 0, 0x40, .ret = -ETIMEDOUT), CALL("futex", 0, 0x40) },
		{ CALL("recvfrom", OURS, FD, .ret = -EAGAIN),
		  CALL("recvfrom", OURS, FD, .ret = 10) },
		{ CALL("semtimedop", .ret = -EAGAIN), CALL("semtimedop") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		EXPECT_STREQ(ALL_IN_THE_SERVER,
			     outline(three_parts(calls[i][0], TIMER, calls[i][1]), MAIN, MS(500)))
		TH_LOG("case %zu", i);
	}
}

TEST(a_wait_that_a_signal_interrupts_is_one_wait_and_not_the_senders)
{
	const struct wait_call calls[][2] = {
		{ CALL("read", OURS, FD, .ret = -ERESTARTSYS), CALL("read", OURS, FD, .ret = 10) },
		{ CALL("read", OURS, FD, .ret = -EINTR), CALL("read", OURS, FD, .ret = 10) },
		{ CALL("select", 0, ON_SOCKET, .ret = -ERESTARTNOHAND),
		  CALL("select", 0, ON_SOCKET, .ret = 1) },
		{ CALL("poll", 0, ON_SOCKET, .ret = -ERESTART_RESTARTBLOCK),
		  CALL("restart_syscall", .ret = 1) },
		{ CALL("futex", 0, 0x40, .ret = -ERESTARTSYS), CALL("futex", 0, 0x40) },
		{ CALL("wait4", .ret = -ERESTARTSYS), CALL("wait4", .ret = SERVER) },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(calls); i++) {
		struct schedule *s =
			three_parts(calls[i / 2][0], i % 2 ? BYSTANDER : TIMER, calls[i / 2][1]);

		EXPECT_STREQ(ALL_IN_THE_SERVER, outline(s, MAIN, MS(500)))
		TH_LOG("case %zu", i);
	}
}

TEST(a_poll_that_is_stopped_and_continued_may_still_time_out_and_go_on)
{
	for (int sleeps = 0; sleeps < 2; sleeps++) {
		struct schedule *s = ask_from(MAIN);

		wait_in(s, MAIN, 50, MS(100), BYSTANDER,
			CALL("poll", 0, sleeps ? FDS(0) : ON_SOCKET,
			     .ret = -ERESTART_RESTARTBLOCK));
		schedule_switch(s, MS(100) + 10, MAIN, MAIN, WL_STATE_STOPPED, 0);
		schedule_wake(s, MS(200), BYSTANDER, MAIN);
		wait_in(s, MAIN, MS(200) + 50, MS(400), TIMER, CALL("restart_syscall"));
		wait_in(s, MAIN, MS(400) + 50, MS(500), SERVER,
			CALL("poll", 0, ON_SOCKET, .ret = 1));
		answer_at(s, MS(500));
		EXPECT_STREQ(
			sleeps ?
				"0-50 main running, 50-400000 main timer, 400000-400050 main "
				"running, 400050-499990 server timer, 499990-500000 server running" :
				ALL_IN_THE_SERVER,
			outline(s, MAIN, MS(500)));
	}
}

TEST(a_parent_that_is_woken_within_its_wait_for_a_child_waits_only_for_that_child)
{
	struct schedule *s = ask_from(MAIN);

	schedule_fork(s, 30, MAIN, CHILD, "child");
	SYSCALL(s, 49, MS(500) + 2, MAIN, "wait4", 0, CHILD, .ret = CHILD);
	schedule_sleep(s, 50, MAIN);
	schedule_wake(s, MS(200), BYSTANDER, MAIN);
	schedule_sleep(s, MS(200) + 5, MAIN);
	schedule_exit(s, MS(500), CHILD, MAIN);
	EXPECT_STREQ("0-50 main running, 50-500001 child running", outline(s, MAIN, MS(500) + 1));
}

TEST(a_wait_for_work_that_was_handed_out_after_a_time_out_is_a_new_wait)
{
	struct schedule *s = ask_from(MAIN);

	wait_in(s, MAIN, 50, MS(400), TIMER, CALL("epoll_wait", EPOLL, 4));
	wait_in(s, BYSTANDER, MS(300), MS(400) + 20, MAIN, CALL("futex", 0, 0x40));
	wait_in(s, MAIN, MS(400) + 50, MS(500), BYSTANDER, CALL("epoll_wait", EPOLL, 4, .ret = 1));
	EXPECT_STREQ("0-50 main running, 50-400000 main timer, 400000-400050 main running, "
		     "400050-500000 bystander running",
		     outline(s, MAIN, MS(500)));
}

TEST(a_sleep_that_a_signal_interrupts_is_all_timer)
{
	struct schedule *s = ask_from(MAIN);

	wait_in(s, MAIN, 50, MS(200), BYSTANDER, CALL("clock_nanosleep", .ret = -ERESTARTNOHAND));
	wait_in(s, MAIN, MS(200) + 50, MS(500), TIMER, CALL("clock_nanosleep"));
	EXPECT_STREQ("0-50 main running, 50-500000 main timer", outline(s, MAIN, MS(500)));
}

TEST(waits_on_different_things_are_not_joined)
{
	const struct wait_call calls[][2] = {
		{ CALL("poll", 0, FDS(0)), CALL("poll", 0, ON_SOCKET, .ret = 1) },
		{ CALL("select", 0, FDS(1)), CALL("select", 0, ON_SOCKET, .ret = 1) },
		{ CALL("clock_nanosleep"), CALL("read", OURS, FD, .ret = 10) },
		{ CALL("futex", 0, 0x80, .ret = -ETIMEDOUT), CALL("futex", 0, 0x40) },
		{ CALL("read", OUTPUT, FD, .ret = -EAGAIN), CALL("read", OURS, FD, .ret = 10) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		struct schedule *s = three_parts(calls[i][0], TIMER, calls[i][1]);

		EXPECT_EQ(US(MS(400) - 100),
			  path_ns(schedule_path(s, MAIN, 0, MS(500), false), MAIN, "timer"))
		TH_LOG("case %zu", i);
	}
}

TEST(real_work_between_two_parts_stays_on_the_path)
{
	struct schedule *s = ask_from(MAIN);

	wait_in(s, MAIN, 50, MS(100), TIMER, CALL("futex", 0, 0x40, .ret = -ETIMEDOUT));
	wait_in(s, MAIN, MS(400), MS(500), BYSTANDER, CALL("futex", 0, 0x40));
	EXPECT_STREQ("0-50 main running, 50-100000 main timer, 100000-400000 main running, "
		     "400000-500000 bystander running",
		     outline(s, MAIN, MS(500)));
}

TEST(a_stall_before_the_last_part_is_brief_beside_the_whole_wait)
{
	for (int sleeps_again = 0; sleeps_again < 2; sleeps_again++) {
		struct schedule *s = ask_from(MAIN);

		for (u64 part = 0; part < 30; part++)
			wait_in(s, MAIN, MS(10 * part) + 50, MS(10 * part + 10), TIMER,
				CALL("poll", 0, ON_SOCKET));
		answer_at(s, MS(305));
		if (sleeps_again)
			wait_in(s, MAIN, MS(304), MS(305), SERVER,
				CALL("poll", 0, ON_SOCKET, .ret = 1));
		SYSCALL(s, MS(305) + 10, MS(305) + 11, MAIN, "read", OURS, FD, .ret = 10);
		EXPECT_EQ(US(sleeps_again ? MS(305) - 60 : MS(300) - 50),
			  path_ns(schedule_path(s, MAIN, 0, MS(305) + 11, false), SERVER, "timer"));
	}
}

/* A sleep on the socket that a packet from another machine ends. */
static void wait_for_remote(struct schedule *s, u64 from, u64 to)
{
	SYSCALL(s, from - 1, to + 1, MAIN, "epoll_wait", EPOLL, 4, .ret = 1);
	schedule_sleep(s, from, MAIN);
	schedule_interrupt(s, to, WL_CAUSE_NET, 0, MAIN);
	SYSCALL(s, to + 5, to + 6, MAIN, "read", OURS, FD, .ret = 10);
}

TEST(a_request_sent_after_a_time_out_starts_a_new_wait_and_other_output_does_not)
{
	static const struct {
		u64 object;
		s64 network_ms;
	} cases[] = { { OURS, 300 }, { LOG_SOCKET, 500 }, { OUTPUT, 500 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct schedule *s = ask_from(MAIN);

		wait_in(s, MAIN, 50, MS(200), TIMER, CALL("epoll_wait", EPOLL, 4));
		SYSCALL(s, MS(200) + 10, MS(200) + 20, MAIN, "write", cases[i].object, .ret = 10);
		wait_for_remote(s, MS(200) + 50, MS(500));
		EXPECT_EQ(US(MS(cases[i].network_ms) - 50),
			  path_ns(schedule_path(s, MAIN, 0, MS(500), false), MAIN, "network"));
	}
}

TEST(a_loop_that_really_polls_is_called_polling)
{
	const struct wait_call calls[] = { CALL("poll", 0, ON_SOCKET), CALL("poll", 0, FDS(0)),
					   CALL("futex", 0, 0x40, .ret = -ETIMEDOUT) };

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		struct schedule *s = ask_from(MAIN);
		struct wait_call last = calls[i];

		for (u64 at = MS(1); at < MS(201); at += MS(10))
			wait_in(s, MAIN, at + 10, at + MS(10), TIMER, calls[i]);
		/* The signal that stops the loop is not what it was waiting for. */
		last.args.ret = -EINTR;
		wait_in(s, MAIN, MS(201) + 10, MS(205), BYSTANDER, last);
		EXPECT_CONTAINS(path_lines(schedule_path(s, MAIN, 0, MS(205), false)),
				"polling: 20 sleeps of about 10.0 ms");
	}
}

TEST(each_move_has_its_link)
{
	struct schedule *s = three_parts(CALL("poll", 0, ON_SOCKET), TIMER,
					 CALL("poll", 0, ON_SOCKET, .ret = 1));
	GString *moves = g_string_new(NULL);
	json_t *segment, *path;
	size_t i;

	wait_in(s, MAIN, MS(501), MS(502), BYSTANDER, CALL("futex", 0, 0x40));
	schedule_fork(s, MS(503), MAIN, CHILD, "child");
	SYSCALL(s, MS(503) - 1, MS(504) + 2, MAIN, "vfork");
	schedule_sleep(s, MS(503) + 5, MAIN);
	schedule_exit(s, MS(504), CHILD, MAIN);
	wait_in(s, MAIN, MS(505), MS(506), BYSTANDER, CALL("pause", .ret = -ERESTARTNOHAND));
	schedule_property(s, "command_pid", "1");
	schedule_save(s, "wakeline.data");
	path = WAKELINE_JSON("path");
	json_array_foreach(j_array(path, "segments"), i, segment)
		g_string_append_printf(moves, "%s:%s ", j_str(segment, "comm"),
				       json_string_value(j_get(segment, "link")) ?: "-");

	EXPECT_STREQ("main:- server:message server:message main:message bystander:futex "
		     "main:futex child:exit main:exit bystander:signal main:signal ",
		     moves->str);
	EXPECT_CONTAINS(WAKELINE_OK("path", "--segments").out, "message  timer     server/2");
	EXPECT_EQ(1, j_int(path, "schema_version"));
	EXPECT_EQ(SERVER, j_int(path, "summary.0.threads.0.tid"));
	EXPECT_STREQ("clock_nanosleep", j_str(path, "summary.0.syscall"));
	EXPECT_STREQ("channel", j_str(path, "summary.0.waiter.waits_for.kind"));
}

static void die_of_signal(struct schedule *s, u64 time, u32 tid, int signal)
{
	schedule_add(s, EV(SCHED_PROCESS_EXIT, time, OWN_CPU(tid), tid,
			   .sched_process_exit = { W_EXITCODE(0, signal), 1 }));
	schedule_switch(s, time + 2, OWN_CPU(tid), tid, WL_STATE_DEAD, 0);
}

/* A child asks the server, which would answer at 2 s, and is killed at 1 s. */
static struct schedule *stuck_child(u32 killer)
{
	struct schedule *s = ask_from(CHILD);

	schedule_fork(s, 5, MAIN, CHILD, "child");
	wait_in(s, CHILD, 50, MS(200), TIMER, CALL("poll", 0, ON_SOCKET));
	wait_in(s, CHILD, MS(200) + 50, MS(1000) + 20, killer,
		CALL("poll", 0, ON_SOCKET, .ret = -ERESTART_RESTARTBLOCK));
	if (killer && killer != OUTSIDER)
		SYSCALL(s, MS(1000) + 10, MS(1000) + 30, killer, "kill", 0, CHILD, SIGTERM);
	die_of_signal(s, MS(1000) + 40, CHILD, killer ? SIGTERM : SIGALRM);
	answer_at(s, MS(2000));
	return s;
}

/* Any window of a path must be just that part of the whole. */
static void expect_windows_to_agree(struct __test_metadata *_metadata, struct schedule *s, u64 end)
{
	json_t *whole = schedule_path(s, MAIN, 0, end, false);

	for (u64 from = 0; from + MS(30) < end; from += MS(23) + 7) {
		struct span span = { (s64)US(from), (s64)US(from + MS(30)) };
		json_t *part = schedule_path(s, MAIN, from, from + MS(30), false);

		for (u32 tid = MAIN; tid <= WATCHDOG; tid++)
			ASSERT_EQ(path_ns_in(whole, span, tid, NULL), path_ns(part, tid, NULL))
		TH_LOG("from %" PRIu64 ": %s", from, path_outline(part));
	}
}

TEST(a_parent_that_gives_up_leads_to_what_its_child_was_stuck_on)
{
	const struct wait_call waits[] = {
		CALL("rt_sigsuspend", .ret = -ERESTARTNOHAND),
		CALL("rt_sigtimedwait", .ret = -EAGAIN),
		CALL("wait4", .ret = -EINTR),
		CALL("poll", 0, FDS(8)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		struct schedule *s = stuck_child(MAIN);
		json_t *path;

		wait_in(s, MAIN, 10, MS(1000), TIMER, waits[i]);
		path = schedule_path(s, MAIN, 0, MS(1000) + 30, false);
		EXPECT_STREQ("0-10 main running, 10-50 child running, 50-1000000 server timer, "
			     "1000000-1000030 main running",
			     path_outline(path));
		EXPECT_EQ(MAIN, j_int(path, "deadline.killer.tid"));
		EXPECT_EQ(CHILD, j_int(path, "deadline.killed.tid"));
		EXPECT_STREQ("deadline", j_str(path, "segments.3.link"));
		expect_windows_to_agree(_metadata, s, MS(1000));
	}
}

TEST(a_plain_sleep_before_a_kill_is_a_deadline_only_if_it_checks_on_the_child)
{
	for (int checks = 0; checks < 2; checks++) {
		struct schedule *s = stuck_child(MAIN);
		json_t *path;

		for (u64 at = 0; at < MS(1000); at += MS(50)) {
			if (checks)
				SYSCALL(s, at + 6, at + 7, MAIN, "wait4", 0, CHILD);
			wait_in(s, MAIN, at + 10, at + MS(50), TIMER, CALL("clock_nanosleep"));
		}
		path = schedule_path(s, MAIN, 0, MS(1000), false);
		EXPECT_EQ(checks ? US(MS(1000) - 50) : 0, path_ns(path, SERVER, "timer"));
		EXPECT_EQ(checks ? 0 : US(MS(1000) - 200), path_ns(path, MAIN, "timer"));
		expect_windows_to_agree(_metadata, s, MS(1000));
	}
}

TEST(a_runtimes_sleep_before_a_kill_stays_a_timer_and_the_childs_own_path_is_told)
{
	const struct wait_call waits[] = {
		CALL("futex", 0, 0x40, .ret = -ETIMEDOUT),
		CALL("epoll_wait", EPOLL, 4),
		CALL("clock_nanosleep"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		struct schedule *s = stuck_child(MAIN);
		json_t *path;

		wait_in(s, MAIN, 10, MS(1000), TIMER, waits[i]);
		schedule_save(s, "wakeline.data");
		path = WAKELINE_JSON("path", "-t", "1", "--time", "0,1s");
		EXPECT_STREQ("0-10 main running, 10-1000000 main timer", path_outline(path));
		EXPECT_EQ(US(MS(1000) - 50), j_int(path, "deadline.summary.0.ns"));
		EXPECT_CONTAINS(
			WAKELINE_OK("report", "-t", "1").out,
			"child/4 was killed at 1.00 s by main/1; its own path until then is "
			"100% timer: server/2 in clock_nanosleep");
	}
}

/* The parent starts a helper, and a child that works until 500 ms; then it collects both. */
static struct schedule *two_children(bool kills_helper)
{
	struct schedule *s = ask_from(MAIN);
	u64 end = kills_helper ? MS(501) : MS(900);

	schedule_fork(s, 30, MAIN, CHILD, "helper");
	schedule_fork(s, 40, MAIN, LATER_CHILD, "worker");
	SYSCALL(s, 49, MS(500) + 2, MAIN, "wait4", 0, -1, .ret = LATER_CHILD);
	schedule_sleep(s, 50, MAIN);
	schedule_exit(s, MS(500), LATER_CHILD, MAIN);
	if (kills_helper)
		SYSCALL(s, MS(500) + 10, MS(500) + 20, MAIN, "kill", 0, CHILD, SIGTERM);
	SYSCALL(s, MS(500) + 49, end + 2, MAIN, "wait4", 0, -1, .ret = CHILD);
	schedule_sleep(s, MS(500) + 50, MAIN);
	schedule_exit(s, end, CHILD, MAIN);
	return s;
}

TEST(a_helper_that_is_killed_once_the_work_is_done_was_not_waited_for)
{
	EXPECT_STREQ("0-50 main running, 50-500001 worker running, 500001-500050 main running, "
		     "500050-501001 helper running",
		     outline(two_children(true), MAIN, MS(501) + 1));
	EXPECT_STREQ("0-50 main running, 50-900001 helper running",
		     outline(two_children(false), MAIN, MS(900) + 1));
	expect_windows_to_agree(_metadata, two_children(false), MS(900));
}

TEST(a_child_that_a_watchdog_an_outsider_or_its_own_alarm_kills_shows_what_it_was_stuck_on)
{
	static const u32 killers[] = { WATCHDOG, OUTSIDER, TIMER };

	for (size_t i = 0; i < ARRAY_SIZE(killers); i++) {
		struct schedule *s = stuck_child(killers[i]);
		json_t *path;

		schedule_running(s, WATCHDOG, "watchdog");
		schedule_task(s, OUTSIDER, OUTSIDER, "runner", WL_TASK_OUTSIDE);
		wait_in(s, WATCHDOG, 10, MS(1000), TIMER, CALL("clock_nanosleep"));
		path = schedule_path(s, CHILD, 5, MS(1000) + 40, false);
		EXPECT_EQ(US(MS(1000) - 30), path_ns(path, SERVER, "timer"));
		EXPECT_EQ(killers[i] ?: CHILD, j_int(path, "deadline.killer.tid"));
		EXPECT_EQ(0, j_len(path, "unrecorded"));
	}
}

TEST(a_kill_that_no_timer_caused_leads_to_the_killer)
{
	json_t *path = schedule_path(stuck_child(BYSTANDER), CHILD, 5, MS(1000) + 40, false);

	EXPECT_EQ(US(MS(800) - 30), path_ns(path, BYSTANDER, "running"));
	EXPECT_EQ(NULL, j_get(path, "deadline"));
}

/* The client is killed at 500 ms, by a runner outside the recording. */
static json_t *path_when_killed_in(struct schedule *s, struct wait_call call)
{
	call.args.ret = -ERESTARTSYS;
	schedule_task(s, OUTSIDER, OUTSIDER, "runner", WL_TASK_OUTSIDE);
	wait_in(s, MAIN, 50, MS(500), OUTSIDER, call);
	die_of_signal(s, MS(500) + 10, MAIN, SIGKILL);
	return schedule_path(s, MAIN, 0, MS(500), false);
}

TEST(a_server_that_waits_in_epoll_has_the_time_only_if_the_client_is_known_to_await_it)
{
	for (int named = 0; named < 2; named++) {
		struct schedule *s = ask_from(MAIN);

		wait_in(s, SERVER, 40, MS(900), TIMER, CALL("epoll_wait", EPOLL, 4));
		EXPECT_STREQ(
			named ? "0-50 main running, 50-500000 server timer" :
				"0-50 main running, 50-500000 main blocked",
			path_outline(path_when_killed_in(s, named ? CALL("poll", 0, ON_SOCKET) :
								    CALL("epoll_wait", EPOLL, 4))));
	}
}

TEST(a_stuck_client_does_not_lead_to_the_servers_next_client)
{
	struct schedule *s = ask_from(MAIN);

	wait_in(s, SERVER, 40, MS(900), BYSTANDER, CALL("epoll_wait", EPOLL, 4, .ret = 1));
	SYSCALL(s, MS(900) + 5, MS(900) + 6, SERVER, "read", LOG_SOCKET, .ret = 10);
	EXPECT_STREQ("0-50 main running, 50-500000 server blocked",
		     path_outline(path_when_killed_in(s, CALL("read", OURS, FD))));
}

TEST(a_reader_of_a_pipe_is_stuck_on_whoever_has_its_other_end)
{
	struct schedule *s = ask_from(MAIN);

	schedule_fork(s, 30, MAIN, CHILD, "producer");
	SYSCALL(s, 32, 33, CHILD, "close", OUTPUT);
	SYSCALL(s, 35, 36, MAIN, "close", OUTPUT);
	EXPECT_STREQ("0-50 main running, 50-500000 producer running",
		     path_outline(path_when_killed_in(s, CALL("read", OUTPUT))));
}

TEST(a_shell_that_is_killed_was_waiting_for_its_latest_command)
{
	struct schedule *s = ask_from(MAIN);

	schedule_fork(s, 30, MAIN, CHILD, "daemon");
	schedule_fork(s, 40, MAIN, LATER_CHILD, "command");
	EXPECT_STREQ("0-50 main running, 50-500000 command running",
		     path_outline(path_when_killed_in(s, CALL("wait4", 0, -1))));
}

TEST_HARNESS_MAIN

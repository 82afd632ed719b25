// SPDX-License-Identifier: GPL-2.0-only
/* Written-out handlers that give their work to other threads, and wait for the results. */
#include "test.h"
#include "written/schedule.h"

enum {
	CLIENT = 1,
	OURS, /* two upstreams */
	THEIRS,
	HANDLER = 10,
	SELECTOR,
	WORKER,
	OTHER_WORKER,
	COMMAND
};

/* Each socket's peer is the next one. */
enum {
	ASKING = 1,
	ASKED,
	CALLING_OURS,
	OURS_CALLED,
	CALLING_THEIRS,
	THEIRS_CALLED,
	EPOLL,
	PIPE
};

#define MS(ms) ((u64)(ms)*1000)

static void transfer(struct schedule *s, u64 time, u32 tid, const char *syscall, u64 socket)
{
	SYSCALL(s, time, time + 2, tid, syscall, .object = socket, .ret = 8);
}

static void park(struct schedule *s, u64 from, u64 to, u32 tid, u32 waker)
{
	SYSCALL(s, from - 1, to + 1, tid, "futex", .arg = 0x1000 + tid);
	schedule_sleep(s, from, tid);
	schedule_wake(s, to, waker, tid);
}

/* The handler reads the request at 20 us, and answers it at 101 ms. */
static struct schedule *server_create(void)
{
	struct schedule *s = schedule_create();

	schedule_running(s, CLIENT, "client");
	schedule_running(s, OURS, "ours");
	schedule_running(s, THEIRS, "theirs");
	schedule_running(s, HANDLER, "handler");
	for (u32 tid = SELECTOR; tid <= OTHER_WORKER; tid++) {
		schedule_task(s, HANDLER, tid,
			      tid == SELECTOR ? "selector" :
			      tid == WORKER   ? "worker" :
						"other",
			      0);
		schedule_switch(s, 0, OWN_CPU(tid), 0, WL_STATE_RUNNABLE, tid);
	}
	for (u64 id = ASKING; id < EPOLL; id++)
		schedule_add(s, EV_DEFINITION(OBJECT, 0,
					      .object = { .id = id,
							  .kind = WL_OBJECT_UNIX_STREAM,
							  .peer = id % 2 ? id + 1 : id - 1,
							  .role = id % 2 ? WL_ROLE_CLIENT :
									   WL_ROLE_SERVER }));
	schedule_object(s, EPOLL, WL_OBJECT_OTHER, "[eventpoll]", 0);
	transfer(s, 10, CLIENT, "write", ASKING);
	transfer(s, 20, HANDLER, "read", ASKED);
	transfer(s, MS(101), HANDLER, "write", ASKED);
	return s;
}

/* The selector asks an upstream, which computes until this time. It has read the answer 20 us later. */
static void call(struct schedule *s, u64 asked, u64 idle_from, u64 answered, u32 upstream)
{
	u64 calling = upstream == OURS ? CALLING_OURS : CALLING_THEIRS;

	transfer(s, asked, SELECTOR, "write", calling);
	transfer(s, asked + 5, upstream, "read", calling + 1);
	transfer(s, answered, upstream, "write", calling + 1);
	SYSCALL(s, idle_from - 1, answered + 5, SELECTOR, "epoll_wait", .object = EPOLL,
		.extra = -1, .ret = 1);
	schedule_sleep(s, idle_from, SELECTOR);
	schedule_wake(s, answered + 1, upstream, SELECTOR);
	transfer(s, answered + 10, SELECTOR, "read", calling);
}

static s64 time_of(struct schedule *s, u32 tid)
{
	json_t *requests;

	schedule_save(s, "wakeline.data");
	requests = WAKELINE_JSON("requests", "-p", strf("%d", HANDLER));
	return path_ns(
		path_check(WAKELINE_JSON("path", "--request",
					 strf("%" PRId64, j_int(requests, "requests.0.id")))),
		tid, "running");
}

static struct schedule *server_with_selector(void)
{
	struct schedule *s = server_create();

	call(s, 200, 400, MS(60), THEIRS);
	call(s, 300, MS(61), MS(100), OURS);
	return s;
}

TEST(a_selectors_answers_for_others_are_not_on_the_path)
{
	struct schedule *s = server_with_selector();

	park(s, 100, MS(100) + 30, HANDLER, SELECTOR);
	EXPECT_WITHIN(US(MS(100)), time_of(s, OURS), 1);
}

TEST(nor_are_the_earlier_jobs_of_the_threads_that_pass_an_answer_on)
{
	struct schedule *s = server_with_selector();

	park(s, 50, MS(60) + 30, WORKER, SELECTOR);
	park(s, 50, MS(60) + 60, OTHER_WORKER, WORKER);
	park(s, MS(62), MS(100) + 30, WORKER, SELECTOR);
	park(s, MS(63), MS(100) + 60, OTHER_WORKER, WORKER);
	park(s, 100, MS(100) + 90, HANDLER, OTHER_WORKER);
	EXPECT_WITHIN(US(MS(100)), time_of(s, OURS), 1);
}

TEST(a_helpers_work_before_it_waits_for_a_lock_is_its_own)
{
	struct schedule *s = server_create();

	park(s, 10, 50, WORKER, HANDLER);
	park(s, MS(90), MS(99), WORKER, OTHER_WORKER);
	park(s, 100, MS(100), HANDLER, WORKER);
	EXPECT_WITHIN(US(MS(91)), time_of(s, WORKER), 1);
}

static void nap(struct schedule *s, u64 from, u64 to, u32 tid)
{
	SYSCALL(s, from - 1, to + 1, tid, "nanosleep");
	schedule_sleep(s, from, tid);
	schedule_interrupt(s, to, WL_CAUSE_TIMER, 0, tid);
}

TEST(so_it_is_if_the_locks_holder_sleeps)
{
	struct schedule *s = server_create();

	park(s, 10, 50, WORKER, HANDLER);
	nap(s, 100, MS(98), OTHER_WORKER);
	park(s, MS(70), MS(99), WORKER, OTHER_WORKER);
	park(s, 100, MS(100), HANDLER, WORKER);
	EXPECT_WITHIN(US(MS(71)), time_of(s, WORKER), 1);
}

TEST(and_before_it_makes_a_call_through_the_selector)
{
	struct schedule *s = server_create();

	park(s, 10, 50, WORKER, HANDLER);
	call(s, MS(70) + 10, MS(71), MS(99), OURS);
	park(s, MS(70), MS(99) + 30, WORKER, SELECTOR);
	park(s, 100, MS(100), HANDLER, WORKER);
	EXPECT_WITHIN(US(MS(71)), time_of(s, WORKER), 1);
}

/* The other worker takes 60 ms, and the worker ends at 100. */
static struct schedule *two_futures(u64 second_submitted, u32 waker)
{
	struct schedule *s = server_create();

	park(s, 10, 50, OTHER_WORKER, HANDLER);
	park(s, 10, second_submitted, WORKER, waker);
	park(s, 100, MS(60), HANDLER, OTHER_WORKER);
	park(s, MS(60) + 100, MS(100), HANDLER, WORKER);
	return s;
}

TEST(futures_that_are_collected_in_turn_lead_to_the_last)
{
	EXPECT_WITHIN(US(MS(100)), time_of(two_futures(60, HANDLER), WORKER), 1);
	EXPECT_WITHIN(US(MS(60)), time_of(two_futures(MS(60) + 50, HANDLER), OTHER_WORKER), 1);
}

TEST(so_do_those_of_a_pool_whose_threads_wake_each_other)
{
	struct schedule *s = two_futures(150, OTHER_WORKER);

	nap(s, 200, MS(99), WORKER);
	EXPECT_LE(time_of(s, OTHER_WORKER), US(100));
}

TEST(a_reader_is_not_waited_for_before_its_question_is_sent)
{
	struct schedule *s = two_futures(60, HANDLER);

	SYSCALL(s, 70, MS(99) + 5, WORKER, "read", .object = CALLING_OURS, .ret = 8);
	schedule_sleep(s, 71, WORKER);
	transfer(s, MS(60) + 20, HANDLER, "write", CALLING_OURS);
	schedule_interrupt(s, MS(99), WL_CAUSE_NET, 0, WORKER);
	EXPECT_WITHIN(US(MS(60)), time_of(s, OTHER_WORKER), 1);
}

/* The handler polls a pipe, to which a child that it has started writes at 100 ms. */
static struct schedule *server_with_command(void)
{
	struct schedule *s = server_create();

	schedule_object(s, PIPE, WL_OBJECT_PIPE, "pipe:1", 0);
	schedule_fork(s, 50, HANDLER, COMMAND, "command");
	SYSCALL(s, 99, MS(100) + 5, HANDLER, "poll", .extra = -1, .arg = 1 << 5, .ret = 1);
	schedule_sleep(s, 100, HANDLER);
	transfer(s, MS(100), COMMAND, "write", PIPE);
	schedule_wake(s, MS(100) + 1, COMMAND, HANDLER);
	transfer(s, MS(100) + 10, HANDLER, "read", PIPE);
	SYSCALL(s, MS(100) + 20, MS(100) + 60, HANDLER, "poll", .extra = -1, .arg = 1 << 5,
		.ret = 1);
	schedule_sleep(s, MS(100) + 21, HANDLER);
	schedule_exit(s, MS(100) + 50, COMMAND, HANDLER);
	SYSCALL(s, MS(100) + 70, MS(100) + 71, HANDLER, "read", .object = PIPE);
	return s;
}

TEST(a_command_that_the_handler_ran_is_followed_though_its_output_is_polled_for)
{
	EXPECT_WITHIN(US(MS(100)), time_of(server_with_command(), COMMAND), 1);
}

TEST_HARNESS_MAIN

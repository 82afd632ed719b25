// SPDX-License-Identifier: GPL-2.0-only
/* How a trigger pairs calls while they are being recorded. */
#include "trace/call_timer.h"

#include "test.h"
#include "written/events.h"

#define F 1
#define SP 0x7000000

/* The length of the call that the event completes, or 0. */
static u64 follow(struct call_timer *timer, const struct event *ev)
{
	struct timed_call done;

	return call_timer_follow(timer, ev, &done) ? done.end - done.start : 0;
}

#define ENTER(time, tid, sp, context) \
	follow(timer, EV(FUNC_ENTRY, time, 0, tid, .func_entry = { F, sp, 0, context }))
#define LEAVE(time, tid, sp, context) \
	follow(timer, EV(FUNC_EXIT, time, 0, tid, .func_exit = { F, sp, 0, context }))

TEST(goroutines_share_threads_and_stack_pointers_but_not_calls)
{
	struct call_timer *timer = call_timer_create();

	follow(timer, EV(SCHED_PROCESS_FORK, 1, 0, 10, .sched_process_fork = { 11, 10 }));
	ENTER(10, 10, SP, 7);
	ENTER(20, 10, SP, 8);
	/* Another process has a goroutine at the same address. */
	ENTER(25, 50, SP, 7);
	EXPECT_EQ(10, LEAVE(30, 10, SP, 8));
	EXPECT_EQ(10, call_timer_oldest(timer));
	EXPECT_EQ(90, LEAVE(100, 11, SP, 7));
	EXPECT_EQ(175, LEAVE(200, 50, SP, 7));
	EXPECT_EQ(0, call_timer_oldest(timer));
	call_timer_destroy(timer);
}

TEST(coroutines_that_have_no_id_are_told_apart_by_their_addresses)
{
	struct call_timer *timer = call_timer_create();

	ENTER(10, 10, SP, 0);
	ENTER(20, 10, SP + 0x100000, 0);
	ENTER(30, 10, SP - 0x100000, 0);
	EXPECT_EQ(30, LEAVE(40, 10, SP, 0));
	EXPECT_EQ(40, LEAVE(60, 10, SP + 0x100000, 0));
	EXPECT_EQ(50, LEAVE(80, 10, SP - 0x100000, 0));
	call_timer_destroy(timer);
}

TEST(calls_that_can_no_longer_return_do_not_stay_open)
{
	struct call_timer *timer = call_timer_create();

	ENTER(10, 10, SP, 0);
	follow(timer, EV(STACK_UNWOUND, 20, 0, 10, .stack_unwound.sp = SP + 64));
	EXPECT_EQ(0, call_timer_oldest(timer));
	ENTER(30, 10, SP, 7);
	follow(timer, EV(SPAN_BEGIN, 30, 0, 10, .span_begin = { F, 1 }));
	follow(timer, EV(SCHED_PROCESS_EXEC, 40, 0, 10));
	EXPECT_EQ(0, call_timer_oldest(timer));
	ENTER(50, 10, SP, 0);
	follow(timer, EV(SCHED_PROCESS_EXIT, 60, 0, 10));
	EXPECT_EQ(0, call_timer_oldest(timer));
	call_timer_destroy(timer);
}

TEST(two_processes_may_number_their_spans_alike)
{
	struct call_timer *timer = call_timer_create();

	follow(timer, EV(SPAN_BEGIN, 10, 0, 10, .span_begin = { F, 1 }));
	follow(timer, EV(SPAN_BEGIN, 20, 0, 50, .span_begin = { F, 1 }));
	EXPECT_EQ(90, follow(timer, EV(SPAN_END, 100, 0, 10, .span_end = { F, 1 })));
	EXPECT_EQ(180, follow(timer, EV(SPAN_END, 200, 0, 50, .span_end = { F, 1 })));
	call_timer_destroy(timer);
}

TEST_HARNESS_MAIN

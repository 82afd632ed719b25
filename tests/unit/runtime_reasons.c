// SPDX-License-Identifier: GPL-2.0-only
/* The reasons gil and gc, on written-out schedules. */
#include <linux/futex.h>
#include <wakeline/goroutines.h>
#include <wakeline/runtimes.h>

#include "test.h"
#include "written/schedule.h"

enum {
	MAIN = 1,
	A,
	B,
	C
};

#define CONDITION 0x9001c8
#define ITS_MUTEX (CONDITION + 8)
#define TIMED_WAIT (FUTEX_WAIT_BITSET | FUTEX_PRIVATE_FLAG)

/* One process, whose threads are all running. */
static struct schedule *with_threads(void)
{
	static const char *const names[] = { [MAIN] = "main", "a", "b", "c" };
	struct schedule *s = schedule_create();

	schedule_property(s, "command_pid", "1");
	for (u32 tid = MAIN; tid <= C; tid++) {
		schedule_task(s, MAIN, tid, names[tid], 0);
		schedule_add(s, EV(THREAD_STATE, 0, CPU_UNKNOWN, tid,
				   .thread_state = { WL_STATE_RUNNING, OWN_CPU(tid) }));
	}
	return s;
}

static struct schedule *with_lock_in(const char *variable)
{
	struct schedule *s = with_threads();

	for (u64 word = CONDITION; word <= ITS_MUTEX; word += 4)
		schedule_add(s, EV(VARIABLE, 0, CPU_UNKNOWN, MAIN, .variable = { word },
				   .data = variable, .size = strlen(variable)));
	return s;
}

/* With no waker it times out. */
static void wait_for_lock(struct schedule *s, u32 tid, u64 from, u64 to, u32 waker)
{
	SYSCALL(s, from - 1, to + 1, tid, "futex", .arg = CONDITION + 4, .extra = TIMED_WAIT,
		.ret = waker ? 0 : -ETIMEDOUT);
	schedule_sleep(s, from, tid);
	if (waker)
		schedule_wake(s, to, waker, tid);
	else
		schedule_interrupt(s, to, WL_CAUSE_TIMER, 0, tid);
}

static void wake_futex(struct schedule *s, u32 tid, u64 time, u64 futex)
{
	SYSCALL(s, time, time + 2, tid, "futex", .arg = futex, .extra = FUTEX_WAKE_PRIVATE);
}

static s64 reason_us(json_t *path, s64 tid, const char *reason)
{
	json_t *segments = j_where_int(j_where(path, "segments", "reason", reason), "", "tid", tid);

	return (j_sum(segments, "", "end_ns") - j_sum(segments, "", "start_ns")) / NSEC_PER_USEC;
}

static s64 total_us(struct schedule *s, s64 tid, const char *reason)
{
	json_t *thread, *ns;

	schedule_save(s, "wakeline.data");
	thread = j_find_int(WAKELINE_JSON("threads"), "threads", "tid", tid);
	ns = j_get(thread, strf("by_reason.%s", reason));
	return ns ? json_integer_value(ns) / NSEC_PER_USEC : 0;
}

/* A has the lock until 7000, and then B, which had been waiting too. */
static struct schedule *two_holders(const char *variable)
{
	struct schedule *s = with_lock_in(variable);

	wait_for_lock(s, B, 50, 7001, A);
	wait_for_lock(s, MAIN, 100, 5100, 0);
	wait_for_lock(s, MAIN, 5110, 9001, B);
	wake_futex(s, A, 7000, CONDITION);
	wake_futex(s, B, 9000, CONDITION + 4);
	/* C only passes through the lock's mutex. */
	wake_futex(s, C, 3000, ITS_MUTEX);
	SYSCALL(s, 9990, 10000, MAIN, "getpid");
	return s;
}

TEST(a_wait_for_the_gil_leads_to_each_holder_in_turn)
{
	json_t *path = schedule_path(two_holders("_PyRuntime+0x1c8"), MAIN, 0, 10000, false);

	EXPECT_EQ(5000 + 1890, reason_us(path, A, "gil"));
	EXPECT_EQ(2000, reason_us(path, B, "gil"));
	EXPECT_EQ(0, path_ns(path, C, NULL));
	EXPECT_EQ(0, path_ns(path, 0, "timer"));
	EXPECT_EQ(US(5000 + 3891), j_int(path, "by_reason.gil"));
	EXPECT_CONTAINS(path_lines(path), "Python's lock (the GIL) is held by a/2");
}

TEST(the_waiter_has_the_reason_in_its_totals_and_the_holder_does_not)
{
	EXPECT_EQ(5000 + 3891, total_us(two_holders("_PyRuntime+0x1c8"), MAIN, "gil"));
	EXPECT_EQ(0, total_us(two_holders("_PyRuntime+0x1c8"), A, "gil"));
}

TEST(another_condition_variable_is_no_gil)
{
	json_t *path = schedule_path(two_holders("queue+0x1c8"), MAIN, 0, 10000, false);

	EXPECT_TRUE(!j_get(path, "by_reason.gil"));
}

TEST(a_thread_that_takes_the_free_gil_is_not_followed_into_its_own_sleep)
{
	struct schedule *s = with_lock_in("_PyRuntime+0x1c8");
	json_t *path;

	SYSCALL(s, 5, 2101, B, "recvfrom");
	schedule_sleep(s, 10, B);
	schedule_interrupt(s, 2100, WL_CAUSE_NET, 0, B);
	wait_for_lock(s, MAIN, 100, 4001, B);
	wake_futex(s, A, 2000, CONDITION);
	wake_futex(s, B, 4000, CONDITION);
	path = schedule_path(s, MAIN, 0, 4002, false);

	EXPECT_EQ(1900, reason_us(path, A, "gil"));
	EXPECT_EQ(100, reason_us(path, MAIN, "gil"));
	EXPECT_EQ(1901, reason_us(path, B, "gil"));
	EXPECT_EQ(0, path_ns(path, 0, "network"));
}

TEST(a_holder_that_sleeps_with_the_gil_is_followed)
{
	struct schedule *s = with_lock_in("_PyRuntime+0x1c8");
	json_t *path;

	SYSCALL(s, 5, 3001, A, "clock_nanosleep");
	schedule_sleep(s, 10, A);
	schedule_interrupt(s, 3000, WL_CAUSE_TIMER, 0, A);
	wait_for_lock(s, MAIN, 100, 3101, A);
	wake_futex(s, A, 3100, CONDITION);
	path = schedule_path(s, MAIN, 0, 3102, false);

	EXPECT_EQ(US(2900), path_ns(path, A, "timer"));
	EXPECT_EQ(3001, reason_us(path, A, "gil"));
}

static void pause_for(struct schedule *s, u32 tid, u64 from, u64 to, enum wl_runtime runtime)
{
	schedule_add(s, EV(GC_BEGIN, from, OWN_CPU(tid), tid, .gc_begin = { runtime }));
	schedule_add(s, EV(GC_END, to, OWN_CPU(tid), tid));
}

/* A is the VM Thread and B its helper. C has long been idle, and is given work afterwards. */
static struct schedule *safepoint(bool collects)
{
	struct schedule *s = with_threads();

	schedule_sleep(s, 1, A);
	schedule_sleep(s, 2, B);
	schedule_sleep(s, 3, C);
	schedule_wake(s, 5000, MAIN, A);
	schedule_sleep(s, 5010, MAIN);
	if (collects)
		pause_for(s, A, 5100, 9100, WL_RUNTIME_JVM);
	schedule_wake(s, 5200, A, B);
	schedule_sleep(s, 5210, A);
	schedule_wake(s, 9000, B, A);
	schedule_sleep(s, 9010, B);
	schedule_wake(s, 9150, A, C);
	schedule_wake(s, 9200, A, MAIN);
	schedule_sleep(s, 9210, A);
	schedule_wake(s, 20000, MAIN, A);
	schedule_wake(s, 20010, A, B);
	return s;
}

TEST(a_path_is_gc_for_just_the_pause_and_goes_on_to_the_helpers)
{
	json_t *path = schedule_path(safepoint(true), MAIN, 0, 10000, false);

	EXPECT_EQ(US(4000), j_int(path, "by_reason.gc"));
	EXPECT_EQ(9000 - 5210, reason_us(path, B, "gc"));
	EXPECT_CONTAINS(path_lines(path), "the JVM stops the world");
}

TEST(only_the_threads_that_were_stopped_have_gc_in_their_totals)
{
	EXPECT_EQ(9200 - 5100, total_us(safepoint(true), MAIN, "gc"));
	EXPECT_EQ(4000, total_us(safepoint(true), A, "gc"));
	EXPECT_EQ(0, total_us(safepoint(true), B, "gc"));
	EXPECT_EQ(0, total_us(safepoint(true), C, "gc"));
}

TEST(a_safepoint_with_no_collection_is_no_gc)
{
	EXPECT_TRUE(!j_get(schedule_path(safepoint(false), MAIN, 0, 10000, false), "by_reason.gc"));
}

TEST(a_pause_whose_beginning_or_end_is_missing_is_not_stretched)
{
	struct schedule *s = with_threads();

	schedule_add(s, EV(GC_END, 100, MAIN, MAIN));
	schedule_add(s, EV(GC_BEGIN, 200, MAIN, MAIN, .gc_begin = { WL_RUNTIME_V8 }));
	pause_for(s, MAIN, 5000, 5300, WL_RUNTIME_V8);
	SYSCALL(s, 9990, 10000, MAIN, "getpid");
	EXPECT_EQ(US(300), j_int(schedule_path(s, MAIN, 0, 10000, false), "by_reason.gc"));
}

TEST(a_pause_keeps_its_page_faults_and_gives_way_to_a_quota)
{
	struct schedule *s = with_threads();
	const struct thread *thread;
	struct reasons *reasons;
	u64 ns[NR_REASONS] = {};
	struct stall stall;

	schedule_load(s);
	thread = schedule_thread(s, MAIN);
	reasons = reasons_create(s->timeline);
	reasons_open_stall(reasons, thread, 100, REASON_GC);
	reasons_add_stall(reasons, thread, (struct stall){ 90, 200, REASON_PAGE_FAULT });
	reasons_add_stall(reasons, thread, (struct stall){ 300, 500, REASON_THROTTLED });
	reasons_close_stall(reasons, thread, 1000);
	for (u64 to = 1000; reasons_last_stall(reasons, thread, 0, to, &stall); to = stall.start)
		ns[stall.evidence] += stall.end - stall.start;
	reasons_destroy(reasons);

	EXPECT_EQ(10, ns[REASON_PAGE_FAULT]);
	EXPECT_EQ(200, ns[REASON_THROTTLED]);
	EXPECT_EQ(700, ns[REASON_GC]);
}

TEST(a_goroutine_that_is_ready_in_a_pause_waits_for_gc)
{
	struct schedule *s = with_threads();
	json_t *path;

	schedule_add(s, EV(GO_PROCESS, 0, CPU_UNKNOWN, MAIN, .go_process = { .followed = true }));
	schedule_add(s, EV(GO_RUN, 10, A, A, .go_run = { 1 }));
	schedule_add(s, EV(GO_RUN, 10, B, B, .go_run = { 2 }));
	schedule_call(s, 20, 2000, B, "handle");
	pause_for(s, A, 100, 900, WL_RUNTIME_GO);
	schedule_add(s, EV(GO_STOP, 200, B, B, .go_stop = { 2, WL_GO_YIELD }));
	schedule_add(s, EV(GO_RUN, 1000, B, B, .go_run = { 2 }));
	schedule_save(s, "wakeline.data");
	path = WAKELINE_JSON("path", "--func", "handle");

	EXPECT_EQ(US(700), j_int(path, "by_reason.gc"));
	EXPECT_EQ(US(800), j_int(path, "by_state.runnable"));
}

TEST_HARNESS_MAIN

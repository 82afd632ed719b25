// SPDX-License-Identifier: GPL-2.0-only
/* Thread states and critical paths of programs that know their own answer. */
#include "analysis/timeline.h"
#include "path_checks.h"
#include "test.h"

#define TRACE "wakeline.data"

struct scene {
	const char *truth;
	s64 tid;
	s64 rival;
	struct span span;
	json_t *path;
	json_t *thread;
};

static struct scene read_scene(const char *name)
{
	struct scene scene = {
		.truth = test_read_file(name, NULL),
	};

	scene.tid = truth_int(scene.truth, "tid");
	scene.rival = truth_int(scene.truth, "rival");
	scene.span = marked_span(TRACE, scene.tid);
	scene.path = path_check(WAKELINE_JSON("path", "-t", truth_str(scene.truth, "tid"), "--time",
					      scene.span.window));
	scene.thread = j_find_int(WAKELINE_JSON("threads", "--time", scene.span.window), "threads",
				  "tid", scene.tid);
	return scene;
}

static void a_sleeper_beside_a_spinner_is_woken_by_the_timer(struct __test_metadata *_metadata)
{
	struct scene scene = read_scene("sleeper");
	json_t *sleeps = j_where(scene.path, "segments", "syscall", "clock_nanosleep");

	EXPECT_EQ(0, path_ns(scene.path, scene.rival, NULL));
	/* Of ten. Some kernels now and then skip a probe. */
	EXPECT_GE(j_len(j_where(sleeps, "", "state", "timer"), ""), 7);
	EXPECT_EQ(0, j_len(j_where(sleeps, "", "state", "interrupt"), ""));
	EXPECT_EQ(j_int(scene.thread, "blocked_by.timer"), path_ns(scene.path, scene.tid, "timer"));
}

static void competing_spinners_are_runnable_and_name_each_other(struct __test_metadata *_metadata)
{
	struct scene scene = read_scene("competitor");
	json_t *waits = j_where(scene.path, "segments", "state", "runnable");

	/* The CPU clock leaves out what a hypervisor takes away, and the trace cannot. */
	EXPECT_GE(j_int(scene.thread, "running_ns") + j_int(scene.thread, "unknown_ns"),
		  truth_int(scene.truth, "cpu_ns") * 97 / 100);
	EXPECT_GT(j_int(scene.thread, "runnable_ns") + j_int(scene.thread, "unknown_ns"),
		  truth_int(scene.truth, "cpu_ns") / 4);
	EXPECT_LE(j_int(scene.thread, "sleeps"), truth_int(scene.truth, "sleeps"));
	EXPECT_CONTAINS(json_dumps(waits, 0), strf("held by scheduling/%" PRId64, scene.rival));
	EXPECT_EQ(0, path_ns(scene.path, scene.rival, NULL));
}

static void a_sleep_that_a_pending_signal_prevents_is_not_blocked_time(
	struct __test_metadata *_metadata)
{
	struct scene scene = read_scene("signalled");

	EXPECT_GT(j_int(scene.thread, "runnable_ns"), 0);
	/* A page fault may have slept; the 200 pauses did not. */
	EXPECT_LE(j_int(scene.thread, "sleeps"), truth_int(scene.truth, "sleeps"));
	EXPECT_EQ(0, j_len(j_where(scene.path, "segments", "syscall", "rt_sigsuspend"), ""));
}

static void every_sleep_of_a_futex_ping_pong_names_the_peer(struct __test_metadata *_metadata)
{
	struct scene scene = read_scene("ping-pong");
	u64 named = 0, others = 0, unknown = 0;
	const struct thread *thread, *rival;
	struct syscall_span syscall;
	struct timeline *timeline;
	struct interval interval;
	struct stream *stream;

	ASSERT_EQ(0, stream_open(TRACE, &stream));
	timeline = timeline_create(trace_create(stream), KEEP_STATES | KEEP_SLEEPING_SYSCALLS);
	ASSERT_EQ(0, timeline_load(timeline));
	thread = catalog_find_thread(timeline->catalog, 0, scene.tid);
	rival = catalog_find_thread(timeline->catalog, 0, scene.rival);
	for (u64 i = 0; series_get(timeline_states(timeline, thread), i, &interval); i++) {
		ASSERT_LE(interval.start, interval.end);
		unknown += interval.state == STATE_UNKNOWN;
		if (!state_is_sleep(interval.state) || interval.start < scene.span.start ||
		    interval.end > scene.span.end ||
		    !timeline_syscall_at(timeline, thread, interval.start, &syscall))
			continue;
		*(interval.waker == rival->index ? &named : &others) += 1;
	}
	/* Some kernels now and then skip a probe; that shows as unknown time. */
	EXPECT_LE(others, unknown);
	EXPECT_GT(named, 0);
	/* The kernel's count includes a few page faults. */
	EXPECT_GE(named + unknown + 10, truth_int(scene.truth, "sleeps") * 98 / 100);
	EXPECT_LE(named, truth_int(scene.truth, "sleeps"));
}

/* One recording serves them all, since starting one is slow under emulation. */
TEST(threads_that_share_cpus)
{
	WAKELINE_OK("record", "--", "sh", "-c",
		    "for s in sleeper competitor signalled ping-pong; do $0 $s >$s; done",
		    workload_path("scheduling"));
	a_sleeper_beside_a_spinner_is_woken_by_the_timer(_metadata);
	competing_spinners_are_runnable_and_name_each_other(_metadata);
	a_sleep_that_a_pending_signal_prevents_is_not_blocked_time(_metadata);
	every_sleep_of_a_futex_ping_pong_names_the_peer(_metadata);
}

static const char *awaited(json_t *path, s64 tid)
{
	json_t *segments = j_where_int(path, "segments", "tid", tid);

	return j_str(json_array_get(segments, j_len(segments, "") - 1), "waiter.object");
}

TEST(each_stage_of_a_relay_gets_its_time_and_the_bystander_none)
{
	static const char *const stages[] = { "pipe", "mutex", "timer", "child" };
	char *truth = WAKELINE_OK("record", "--", workload_path("relay")).out;
	json_t *paths[] = { WAKELINE_JSON("path"), WAKELINE_JSON("path", "--wakeups-only") };

	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		s64 tid = truth_int(truth, strf("%s_tid", stages[i]));
		struct span span = marked_span(TRACE, tid);

		for (size_t n = 0; n < ARRAY_SIZE(paths); n++) {
			EXPECT_WITHIN(span.end - span.start, path_ns_in(paths[n], span, tid, NULL),
				      5);
			EXPECT_GE(span.end - span.start,
				  truth_int(truth, strf("%s_ns", stages[i])) * 99 / 100);
		}
	}
	for (size_t n = 0; n < ARRAY_SIZE(paths); n++)
		EXPECT_EQ(0, path_ns(path_check(paths[n]), truth_int(truth, "bystander"), NULL));
	EXPECT_GE(path_ns_asleep(paths[0], truth_int(truth, "timer_tid")), 75 * NSEC_PER_MSEC);
	EXPECT_CONTAINS(awaited(paths[0], truth_int(truth, "pipe_tid")), "pipe:");
	EXPECT_CONTAINS(awaited(paths[0], truth_int(truth, "mutex_tid")), "futex baton");
	EXPECT_CONTAINS(awaited(paths[0], truth_int(truth, "child_tid")), "child relay/");
}

TEST(in_an_event_loop_one_clients_path_never_enters_the_others_request)
{
	static const char *const transports[] = { "tcp", "udp", "unix", "pipe" };

	WAKELINE_OK("record", "--", "sh", "-c", "for t in tcp udp unix pipe; do $0 $t >$t; done",
		    workload_path("event_loop"));
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++) {
		char *truth = test_read_file(transports[i], NULL);
		s64 back_end = truth_int(truth, "back_end");
		struct span delay = marked_span(TRACE, back_end);
		json_t *path = path_check(WAKELINE_JSON("path", "-t", truth_str(truth, "client")));

		EXPECT_GE(path_ns_in(path, delay, back_end, NULL),
			  (delay.end - delay.start) * 95 / 100)
		TH_LOG("%s: %s", transports[i], path_lines(path));
		EXPECT_EQ(0, path_ns(path, truth_int(truth, "other"), NULL));
	}
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Paths through goroutines, from written-out events of Go's scheduler. */
#include <wakeline/goroutines.h>
#include <wakeline/messages.h>

#include "analysis/path/summary.h"
#include "analysis/requests/request_list.h"
#include "test.h"
#include "written/schedule.h"
#include "written/written_stacks.h"

/* Go's threads never sleep unless a case says so: only the scheduler's events tell the waits. */
enum {
	CLIENT = 1,
	OTHER_CLIENT,
	UPSTREAM,
	GO = 10,
	GO_2
};
enum {
	HANDLER = 1,
	OTHER_HANDLER,
	WORKER,
	BYSTANDER
};
/* Each socket's peer is the next one. */
enum {
	ASKING = 1,
	ASKED,
	OTHER_ASKING,
	OTHER_ASKED,
	CALLING,
	CALLED
};

static struct schedule *go_service(bool followed)
{
	struct schedule *s = schedule_create();

	schedule_running(s, CLIENT, "client");
	schedule_running(s, OTHER_CLIENT, "other");
	schedule_running(s, UPSTREAM, "upstream");
	schedule_running(s, GO, "go");
	schedule_task(s, GO, GO_2, "go", 0);
	schedule_add(s, EV(THREAD_STATE, 0, CPU_UNKNOWN, GO_2,
			   .thread_state = { WL_STATE_RUNNING, OWN_CPU(GO_2) }));
	schedule_add(s, EV(GO_PROCESS, 0, CPU_UNKNOWN, GO, .go_process = { .followed = followed }));
	for (u64 id = ASKING; id <= CALLED; id++) {
		bool is_client = id % 2;

		schedule_add(s, EV_DEFINITION(OBJECT, 0,
					      .object = { .id = id,
							  .kind = WL_OBJECT_UNIX_STREAM,
							  .peer = is_client ? id + 1 : id - 1,
							  .role = is_client ? WL_ROLE_CLIENT :
									      WL_ROLE_SERVER }));
	}
	return s;
}

static void run(struct schedule *s, u64 time, u32 tid, u64 goroutine)
{
	schedule_add(s, EV(GO_RUN, time, OWN_CPU(tid), tid, .go_run = { goroutine }));
}

static void stint(struct schedule *s, u64 from, u64 to, u32 tid, u64 goroutine, enum wl_go_why why)
{
	run(s, from, tid, goroutine);
	schedule_add(s, EV(GO_STOP, to, OWN_CPU(tid), tid, .go_stop = { goroutine, why }));
}

static void ready(struct schedule *s, u64 time, u32 tid, u64 goroutine, enum wl_go_cause by)
{
	schedule_add(s, EV(GO_READY, time, OWN_CPU(tid), tid, .go_ready = { goroutine, by }));
}

static void create(struct schedule *s, u64 time, u32 tid, u64 goroutine, enum wl_go_cause by)
{
	schedule_add(s, EV(GO_CREATE, time, OWN_CPU(tid), tid, .go_create = { goroutine, by }));
}

static void transfer(struct schedule *s, u64 time, u32 tid, const char *syscall, u64 socket)
{
	SYSCALL(s, time, time + 2, tid, syscall, .object = socket, .ret = 8);
}

/* The client asks at 10, and this thread answers it. */
static void ask_until(struct schedule *s, u64 time, u32 tid)
{
	transfer(s, 10, CLIENT, "write", ASKING);
	SYSCALL(s, 15, time + 5, CLIENT, "read", .object = ASKING, .ret = 8);
	schedule_sleep(s, 16, CLIENT);
	transfer(s, time, tid, "write", ASKED);
	schedule_wake(s, time + 1, tid, CLIENT);
}

/* The handler reads the request and parks at 50; it runs again at 900, and answers at 910. */
static void handle(struct schedule *s, enum wl_go_why why)
{
	stint(s, 20, 50, GO, HANDLER, why);
	transfer(s, 25, GO, "read", ASKED);
	stint(s, 900, 950, GO_2, HANDLER, WL_GO_EXIT);
	ask_until(s, 910, GO_2);
}

/* Who has the client's path at this time: "go 3 timer queued", where 3 is a goroutine. */
static char *path_at(struct schedule *s, u64 time)
{
	json_t *segments = j_array(schedule_path(s, CLIENT, 1, 915, false), "segments");
	json_t *segment = json_array_get(segments, 0);

	for (size_t i = 1; j_int(segment, "end_ns") <= (s64)US(time); i++)
		segment = json_array_get(segments, i);
	return strf(
		"%s%s %s%s%s", j_str(segment, "comm"),
		j_get(segment, "goroutine") ? strf(" %d", (int)j_int(segment, "goroutine")) : "",
		j_str(segment, "state"),
		json_is_string(j_get(segment, "reason")) ? strf(" %s", j_str(segment, "reason")) :
							   "",
		j_bool(segment, "queued") ? " queued" : "");
}

TEST(a_sleep_is_the_goroutines_own_whatever_its_threads_did)
{
	struct schedule *s = go_service(true);
	json_t *path;

	handle(s, WL_GO_SLEEP);
	stint(s, 60, 880, GO_2, BYSTANDER, WL_GO_CHANNEL);
	ready(s, 850, GO, HANDLER, WL_GO_BY_TIMER);
	EXPECT_STREQ("go 1 timer", path_at(s, 500));
	EXPECT_STREQ("go 1 runnable", path_at(s, 870));
	path = schedule_path(s, CLIENT, 1, 915, false);
	EXPECT_EQ(US(800), path_ns(path, GO, "timer"));
	EXPECT_EQ(US(11), path_ns(path, GO_2, "running"));
}

TEST(a_mutex_leads_through_its_holder_to_the_upstream)
{
	struct schedule *s = go_service(true);

	handle(s, WL_GO_MUTEX);
	stint(s, 5, 19, GO_2, OTHER_HANDLER, WL_GO_NETWORK);
	transfer(s, 8, GO_2, "write", CALLING);
	SYSCALL(s, 15, 16, GO_2, "read", .object = CALLING, .ret = -EAGAIN);
	transfer(s, 20, UPSTREAM, "read", CALLED);
	transfer(s, 700, UPSTREAM, "write", CALLED);
	stint(s, 800, 890, GO, OTHER_HANDLER, WL_GO_EXIT);
	transfer(s, 805, GO, "read", CALLING);
	ready(s, 880, GO, HANDLER, WL_GO_BY_GOROUTINE);
	EXPECT_STREQ("upstream running", path_at(s, 400));
	/* The reply was there, and the scheduler had yet to look. */
	EXPECT_STREQ("go 2 runnable", path_at(s, 750));
	EXPECT_STREQ("go 2 running", path_at(s, 850));
	EXPECT_CONTAINS(path_lines(schedule_path(s, CLIENT, 1, 915, false)),
			"upstream/3 | go/10 goroutine 1 waits for it on a mutex");
}

TEST(results_that_are_collected_in_turn_lead_to_the_last)
{
	for (int in_turn = 0; in_turn < 2; in_turn++) {
		struct schedule *s = go_service(true);

		handle(s, WL_GO_CHANNEL);
		create(s, 30, GO, BYSTANDER, WL_GO_BY_GOROUTINE);
		stint(s, 60, 600, GO, BYSTANDER, WL_GO_EXIT);
		ready(s, 590, GO, HANDLER, WL_GO_BY_GOROUTINE);
		stint(s, 610, 630, GO, HANDLER, WL_GO_CHANNEL);
		/* Started only after the first result, it adds its time to that one's. */
		create(s, in_turn ? 620 : 40, GO, WORKER, WL_GO_BY_GOROUTINE);
		stint(s, in_turn ? 640 : 60, 890, GO_2, WORKER, WL_GO_EXIT);
		ready(s, 880, GO_2, HANDLER, WL_GO_BY_GOROUTINE);
		EXPECT_STREQ(in_turn ? "go 4 running" : "go 3 running", path_at(s, 300));
		EXPECT_STREQ("go 3 running", path_at(s, 700));
	}
}

TEST(a_deadline_is_not_queued_behind_the_request_that_had_its_goroutine_before)
{
	struct schedule *s = go_service(true);

	transfer(s, 1, OTHER_CLIENT, "write", OTHER_ASKING);
	stint(s, 4, 9, GO, OTHER_HANDLER, WL_GO_EXIT);
	transfer(s, 5, GO, "read", OTHER_ASKED);
	handle(s, WL_GO_SELECT);
	create(s, 850, GO, OTHER_HANDLER, WL_GO_BY_TIMER);
	stint(s, 860, 890, GO, OTHER_HANDLER, WL_GO_EXIT);
	ready(s, 880, GO, HANDLER, WL_GO_BY_GOROUTINE);
	EXPECT_STREQ("go 2 timer", path_at(s, 500));
}

static struct schedule *two_jobs(bool first_was_read)
{
	struct schedule *s = go_service(true);

	handle(s, WL_GO_CHANNEL);
	if (first_was_read) {
		transfer(s, 1, OTHER_CLIENT, "write", OTHER_ASKING);
		stint(s, 4, 9, GO, OTHER_HANDLER, WL_GO_CHANNEL);
		transfer(s, 5, GO, "read", OTHER_ASKED);
	}
	stint(s, 10, 890, GO_2, WORKER, WL_GO_CHANNEL);
	ready(s, 500, GO_2, OTHER_HANDLER, WL_GO_BY_GOROUTINE);
	stint(s, 510, 520, GO, OTHER_HANDLER, WL_GO_EXIT);
	transfer(s, 512, GO, "write", OTHER_ASKED);
	ready(s, 880, GO_2, HANDLER, WL_GO_BY_GOROUTINE);
	return s;
}

TEST(a_workers_earlier_job_is_queueing_even_if_it_came_before_the_trace)
{
	for (int was_read = 0; was_read < 2; was_read++) {
		struct schedule *s = two_jobs(was_read);

		EXPECT_STREQ("go 3 running queued", path_at(s, 499));
		EXPECT_STREQ("go 3 running", path_at(s, 501));
		EXPECT_EQ(was_read, !!strstr(path_lines(schedule_path(s, CLIENT, 1, 915, false)),
					     "behind request"));
	}
}

TEST(a_wait_for_another_handlers_place_in_a_channel_is_queueing)
{
	struct schedule *s = go_service(true);

	handle(s, WL_GO_CHANNEL);
	transfer(s, 1, OTHER_CLIENT, "write", OTHER_ASKING);
	stint(s, 4, 890, GO_2, OTHER_HANDLER, WL_GO_EXIT);
	transfer(s, 5, GO_2, "read", OTHER_ASKED);
	ready(s, 880, GO_2, HANDLER, WL_GO_BY_GOROUTINE);
	EXPECT_STREQ("go 2 running queued", path_at(s, 500));
}

TEST(a_new_goroutine_leads_to_its_maker_and_not_to_the_last_with_its_number)
{
	struct schedule *s = go_service(true);

	handle(s, WL_GO_SEMAPHORE);
	stint(s, 60, 300, GO_2, WORKER, WL_GO_EXIT);
	stint(s, 55, 610, GO, BYSTANDER, WL_GO_EXIT);
	create(s, 600, GO, WORKER, WL_GO_BY_GOROUTINE);
	stint(s, 620, 890, GO, WORKER, WL_GO_EXIT);
	ready(s, 880, GO, HANDLER, WL_GO_BY_GOROUTINE);
	EXPECT_STREQ("go 3 running", path_at(s, 700));
	EXPECT_STREQ("go 4 running", path_at(s, 400));
	EXPECT_STREQ("go 4 running", path_at(s, 200));
}

static void stream_event(struct schedule *s, u64 time, u32 tid, u64 stream, u32 flags)
{
	flags |= WL_MESSAGE_MULTIPLEXED | WL_MESSAGE_BEGINS | WL_MESSAGE_ENDS;
	schedule_add(s, EV(MESSAGE, time, OWN_CPU(tid), tid, .message = { ASKED, flags, stream }));
}

enum dispatch {
	BY_READER,
	BY_DISPATCHER,
	TO_POOL
};

/* Stream 1 sleeps, and its reply is written by a goroutine that was last woken for stream 3. */
static json_t *path_of_stream(enum dispatch dispatch)
{
	enum {
		READER = 5,
		WRITER
	};
	struct schedule *s = go_service(true);

	for (u64 i = 0; i < 2; i++) {
		u64 start = 20 + 100 * i;

		transfer(s, start - 10, CLIENT, "write", ASKING);
		stint(s, start, start + 20, GO, READER, WL_GO_SELECT);
		transfer(s, start + 2, GO, "read", ASKED);
		stream_event(s, start + 5, GO, 1 + 2 * i, 0);
		if (dispatch == BY_DISPATCHER) {
			ready(s, start + 10, GO, WRITER, WL_GO_BY_GOROUTINE);
			stint(s, start + 21, start + 29, GO, WRITER, WL_GO_SELECT);
		}
		(dispatch == TO_POOL ? ready :
				       create)(s, start + (dispatch == BY_DISPATCHER ? 25 : 10), GO,
					       HANDLER + i, WL_GO_BY_GOROUTINE);
	}
	stint(s, 50, 60, GO, HANDLER, WL_GO_SLEEP);
	stint(s, 150, 850, GO, OTHER_HANDLER, WL_GO_EXIT);
	ready(s, 840, GO, WRITER, WL_GO_BY_GOROUTINE);
	ready(s, 860, GO_2, HANDLER, WL_GO_BY_TIMER);
	stint(s, 862, 870, GO_2, HANDLER, WL_GO_EXIT);
	stint(s, 880, 950, GO, WRITER, WL_GO_SELECT);
	stream_event(s, 900, GO, 1, WL_MESSAGE_SENT | WL_MESSAGE_REPLY);
	transfer(s, 901, GO, "write", ASKED);
	schedule_save(s, "wakeline.data");
	return path_check(WAKELINE_JSON("path", "--request", "slowest"));
}

TEST(a_streams_reply_is_its_handlers_whoever_woke_the_writer)
{
	EXPECT_EQ(US(800), path_ns(path_of_stream(BY_READER), 0, "timer"));
	EXPECT_EQ(US(800), path_ns(path_of_stream(BY_DISPATCHER), 0, "timer"));
}

TEST(a_stream_with_no_goroutine_of_its_own_is_the_runtimes)
{
	EXPECT_GE(j_int(path_of_stream(TO_POOL), "by_reason.runtime"), US(870));
}

TEST(a_timers_function_is_not_the_doing_of_the_thread_that_ran_it)
{
	struct schedule *s = go_service(true);

	handle(s, WL_GO_SELECT);
	stint(s, 55, 790, GO, BYSTANDER, WL_GO_YIELD);
	create(s, 800, GO, WORKER, WL_GO_BY_TIMER);
	stint(s, 810, 890, GO, WORKER, WL_GO_EXIT);
	ready(s, 880, GO, HANDLER, WL_GO_BY_GOROUTINE);
	EXPECT_STREQ("go 3 timer", path_at(s, 400));
}

/* The handler waits in turn for 100 goroutines, each of which only sleeps, and then for a deadline. */
TEST(short_lived_goroutines_share_a_line_by_where_they_park)
{
	struct schedule *s = go_service(true);
	u64 gather = schedule_stack(
		s, "main.gather > golang.org/x/sync/errgroup.(*Group).Wait > runtime.semacquire1");
	u64 shard = schedule_stack(s, "main.shard > time.Sleep");
	u64 deadline = schedule_stack(s, "main.deadline > runtime.selectgo");
	u64 time = 20;
	const char *text;

	for (u64 number = 10; number < 110; number++, time += 1000) {
		create(s, time + 10, GO, number, WL_GO_BY_GOROUTINE);
		stint(s, time, time + 20, GO, HANDLER, WL_GO_SEMAPHORE);
		schedule_last(s)->go_stop.stack = gather;
		stint(s, time + 30, time + 40, GO, number, WL_GO_SLEEP);
		schedule_last(s)->go_stop.stack = shard;
		ready(s, time + 960, GO, number, WL_GO_BY_TIMER);
		stint(s, time + 970, time + 990, GO, number, WL_GO_EXIT);
		ready(s, time + 980, GO, HANDLER, WL_GO_BY_GOROUTINE);
	}
	transfer(s, 25, GO, "read", ASKED);
	stint(s, time, time + 20, GO, HANDLER, WL_GO_SELECT);
	schedule_last(s)->go_stop.stack = deadline;
	time += 50000;
	create(s, time, GO, WORKER, WL_GO_BY_TIMER);
	stint(s, time + 10, time + 30, GO, WORKER, WL_GO_EXIT);
	ready(s, time + 20, GO, HANDLER, WL_GO_BY_GOROUTINE);
	stint(s, time + 40, time + 90, GO, HANDLER, WL_GO_EXIT);
	ask_until(s, time + 50, GO);
	schedule_save(s, "wakeline.data");

	text = WAKELINE_OK("path", "-t", "1").out;
	EXPECT_CONTAINS(text, "go (100 goroutines) in main.shard on time.Sleep");
	EXPECT_CONTAINS(text, "waits for it in main.gather on");
	EXPECT_CONTAINS(text, "goroutine 3 in main.deadline");
	EXPECT_LACKS(text, "polling");
}

TEST(a_sleep_from_before_the_recording_does_not_get_its_waiters_name)
{
	struct schedule *s = go_service(true);
	u64 stack = schedule_stack(s, "main.handle > runtime.semacquire1");
	const char *text;

	stint(s, 20, 50, GO, HANDLER, WL_GO_MUTEX);
	schedule_last(s)->go_stop.stack = stack;
	transfer(s, 25, GO, "read", ASKED);
	ready(s, 800, GO, WORKER, WL_GO_BY_TIMER);
	stint(s, 810, 890, GO, WORKER, WL_GO_EXIT);
	ready(s, 880, GO, HANDLER, WL_GO_BY_GOROUTINE);
	stint(s, 900, 950, GO_2, HANDLER, WL_GO_EXIT);
	ask_until(s, 910, GO_2);
	schedule_save(s, "wakeline.data");

	text = WAKELINE_OK("path", "-t", "1").out;
	EXPECT_CONTAINS(text, "goroutine 1 waits for it in main.handle on a mutex");
	EXPECT_LACKS(text, "goroutine 3 in main.handle");
}

TEST(what_the_runtime_readies_leads_to_no_goroutine)
{
	struct schedule *s = go_service(true);

	handle(s, WL_GO_OTHER);
	stint(s, 55, 890, GO, BYSTANDER, WL_GO_YIELD);
	ready(s, 880, GO, HANDLER, WL_GO_BY_RUNTIME);
	EXPECT_STREQ("go 1 blocked runtime", path_at(s, 400));
}

TEST(a_wait_across_lost_events_is_unknown)
{
	struct schedule *s = go_service(true);
	json_t *path;

	handle(s, WL_GO_SLEEP);
	schedule_add(s, EV(LOST, 200, OWN_CPU(UPSTREAM), 0,
			   .lost = { 5, WL_LOSS_RING_FULL, US(300) }));
	ready(s, 850, GO, HANDLER, WL_GO_BY_TIMER);
	schedule_save(s, "wakeline.data");
	path = path_check(WAKELINE_JSON("path", "--request", "slowest"));
	EXPECT_EQ(US(450), path_ns(path, GO, "unknown"));
	EXPECT_EQ(US(350), path_ns(path, GO, "timer"));
}

/* Another client wakes the thread, whose own timer ends its next sleep. */
static void serve_another(struct schedule *s, u32 tid)
{
	SYSCALL(s, 100, 405, tid, "epoll_pwait", .ret = 1);
	schedule_sleep(s, 101, tid);
	transfer(s, 400, OTHER_CLIENT, "write", OTHER_ASKING);
	schedule_wake(s, 401, OTHER_CLIENT, tid);
	transfer(s, 410, tid, "read", OTHER_ASKED);
	transfer(s, 600, tid, "write", OTHER_ASKED);
	SYSCALL(s, 610, 890, tid, "epoll_pwait");
	schedule_sleep(s, 611, tid);
	schedule_interrupt(s, 885, WL_CAUSE_TIMER, 0, tid);
}

TEST(with_no_probes_a_requests_wait_is_the_runtimes)
{
	for (u32 writer = GO; writer <= GO_2; writer++) {
		struct schedule *s = go_service(false);

		transfer(s, 25, GO, "read", ASKED);
		serve_another(s, writer);
		ask_until(s, 910, writer);
		for (u64 time = 100; time < 900; time += 200)
			EXPECT_STREQ("go blocked runtime", path_at(s, time));
		EXPECT_STREQ("client running", path_at(s, 5));
	}
}

TEST(with_no_probes_a_request_that_is_served_in_one_go_is_explained)
{
	struct schedule *s = go_service(false);

	transfer(s, 25, GO, "read", ASKED);
	ask_until(s, 910, GO);
	EXPECT_STREQ("go running", path_at(s, 500));
}

TEST(with_no_probes_a_threads_sleep_leads_to_nobody)
{
	struct schedule *s = go_service(false);
	json_t *path;

	serve_another(s, GO);
	path = schedule_path(s, GO, 50, 890, false);
	EXPECT_EQ(US(300 + 274), j_int(path, "by_reason.runtime"));
	EXPECT_EQ(US(840), path_ns(path, GO, NULL));
}

TEST(a_request_that_outlasts_the_probes_is_the_runtimes)
{
	struct schedule *s = go_service(true);

	stint(s, 20, 50, GO, HANDLER, WL_GO_CHANNEL);
	transfer(s, 25, GO, "read", ASKED);
	schedule_add(s, EV(GO_PROCESS, 80, CPU_UNKNOWN, GO));
	serve_another(s, GO);
	ask_until(s, 910, GO);
	EXPECT_STREQ("go blocked runtime", path_at(s, 500));
	EXPECT_STREQ("go blocked runtime", path_at(s, 700));
	EXPECT_STREQ("client running", path_at(s, 5));
}

TEST(goroutines_are_not_listed_as_threads_and_their_syscalls_count_once)
{
	json_t *request;

	schedule_save(two_jobs(true), "wakeline.data");
	EXPECT_EQ(5, j_len(WAKELINE_JSON("threads"), "threads"));
	EXPECT_EQ(5, j_len(WAKELINE_JSON("at", "300us"), "threads"));
	EXPECT_EQ(4,
		  j_int(j_find(WAKELINE_JSON("syscalls"), "syscalls", "name", "write"), "calls"));
	request = j_get(WAKELINE_JSON("requests", "-t", strf("%d", GO_2)), "requests");
	ASSERT_EQ(1, json_array_size(request));
	EXPECT_EQ(GO_2, j_int(request, "0.tid"));
	EXPECT_GE(j_int(request, "0.queued_ns"), US(450));
}

TEST(an_exported_link_joins_the_threads_that_carried_the_goroutines)
{
	struct schedule *s = go_service(true);

	handle(s, WL_GO_SLEEP);
	schedule_save(s, "wakeline.data");
	WAKELINE_OK("export", "--format", "sqlite", "-o", "out.db");
	EXPECT_STREQ(
		"1|10\n11|1\n",
		RUN_OK("sqlite3", "out.db",
		       "select t.tid, l.tid from links l left join threads t on t.id = l.source")
			.out);
}

/* They all have their process's id, by which a window's threads are found in its surroundings. */
TEST(a_window_is_explained_among_a_hundred_thousand_goroutines)
{
	struct schedule *s = go_service(true);

	handle(s, WL_GO_SLEEP);
	for (u64 i = 1; i <= 100000; i++)
		create(s, 500, GO, BYSTANDER + i, WL_GO_BY_RUNTIME);
	schedule_save(s, "wakeline.data");
	EXPECT_CONTAINS(WAKELINE_OK("report", "--time", "5us,940us").out,
			"goroutine 1 on time.Sleep");
}

static void add_random_event(struct schedule *s, GRand *random, u64 time)
{
	u32 tid = g_rand_int_range(random, GO, GO_2 + 1), pick = g_rand_int_range(random, 0, 12);
	u64 goroutine = g_rand_int_range(random, 0, 5), kind = g_rand_int_range(random, 0, 12);

	if (pick < 3)
		run(s, time, tid, goroutine);
	else if (pick < 5)
		schedule_add(s,
			     EV(GO_STOP, time, OWN_CPU(tid), tid, .go_stop = { goroutine, kind }));
	else if (pick < 8)
		(pick == 5 ? create : ready)(s, time, tid, goroutine, kind < 8 ? 0 : kind - 8);
	else if (pick < 10)
		SYSCALL(s, time, time + 2, tid, pick == 8 ? "read" : "write",
			.object = kind % 3 ? ASKED : CALLING, .ret = kind < 9 ? 8 : -EAGAIN);
	else if (pick == 10)
		stream_event(s, time, tid, goroutine,
			     kind % 2 ? WL_MESSAGE_SENT | WL_MESSAGE_REPLY : 0);
	else if (kind < 9)
		transfer(s, time, kind % 2 ? CLIENT : UPSTREAM, "write",
			 kind % 2 ? ASKING : CALLED);
	else if (kind == 9)
		schedule_add(s,
			     EV(LOST, time, 0, 0, .lost = { 1, WL_LOSS_RING_FULL, US(goroutine) }));
	else
		schedule_add(s,
			     EV(GO_PROCESS, time, CPU_UNKNOWN, GO, .go_process = { 0, kind % 2 }));
}

TEST(events_that_make_no_sense_still_give_paths_that_account_for_all_the_time)
{
	u64 walked = 0;

	for (u32 seed = 0; seed < 200; seed++) {
		struct schedule *s = go_service(true);
		GRand *random = g_rand_new_with_seed(seed);
		struct request request;

		for (u64 time = 20; time < 900; time += 3)
			add_random_event(s, random, time);
		ask_until(s, 910, GO);
		schedule_path(s, CLIENT, 1, 915, false);
		schedule_path(s, GO, 1, 915, false);
		for (u64 i = 0; series_get(messages_requests(graph_messages(paths_graph(s->paths))),
					   i, &request);
		     i++, walked++) {
			struct path_query query = path_of_request(s->timeline, &request);
			struct path_summary *summary = path_summary_create(s->paths);

			path_summary_add(summary, &query);
			ASSERT_EQ(request_ns(&request), summary->ns);
		}
	}
	EXPECT_GT(walked, 200);
}

TEST_HARNESS_MAIN

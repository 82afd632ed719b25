// SPDX-License-Identifier: GPL-2.0-only
/* Paths through Go programs that know their own waits, built by Debian's Go and a current one. */
#include <fcntl.h>

#include "path_checks.h"
#include "recorded/recording.h"
#include "recorded/rounds.h"
#include "test.h"

#define TRACE "wakeline.data"
/* Under emulation, a probe's hit is so slow that the budget would step in. */
#define UNLIMITED "--max-slowdown", "off"

static char *go_program(const char *release, const char *name)
{
	return private_copy(workload_path(strf("go/%s/%s", release, name)));
}

static bool has_current_go(void)
{
	return !access(workload_path("go/current/waits"), X_OK);
}

static s64 not_waiting_ns(json_t *path)
{
	return path_ns(path, 0, "running") + path_ns(path, 0, "runnable");
}

/* The time for which a goroutine that is parked in this way is the waiter. */
static s64 behind_ns(json_t *path, const char *parked_on)
{
	json_t *segment, *on;
	s64 ns = 0;
	size_t i;

	json_array_foreach(j_array(path, "segments"), i, segment) {
		on = j_get(segment, "waiter.waits_for.on");
		if (on && !strcmp(json_string_value(on), parked_on))
			ns += j_int(segment, "end_ns") - j_int(segment, "start_ns");
	}
	return ns;
}

static s64 timer_ns_at(json_t *path, const char *function)
{
	json_t *timers =
		j_where(j_where(path, "segments", "state", "timer"), "", "function", function);

	return j_sum(timers, "", "end_ns") - j_sum(timers, "", "start_ns");
}

/* A sleeper's own clock also counts its wait for a CPU afterwards, so only the plan is sure. */
#define STEP_NS (400 * NSEC_PER_MSEC)
#define MOST_OF(ns) ((s64)(ns) / 10 * 9)

static bool is_spoiled(json_t *path)
{
	s64 unknown = path_ns(path, 0, "unknown");

	return round_is_spoiled(TRACE, unknown > (s64)STEP_NS / 10 ? unknown : 0);
}

static void check_chain(struct __test_metadata *_metadata, const char *program)
{
	json_t *path;
	char *truth;

	do {
		truth = WAKELINE_OK("record", UNLIMITED, "--", program, "chain").out;
		path = path_check(WAKELINE_JSON("path"));
	} while (is_spoiled(path));
	EXPECT_GE(path_ns(path, 0, "timer"), MOST_OF(3 * STEP_NS));
	EXPECT_LE(path_ns(path, 0, "timer"), truth_int(truth, "lock_ns") +
						     truth_int(truth, "timer_ns") +
						     truth_int(truth, "pipe_ns") + STEP_NS / 10);
	EXPECT_GE(not_waiting_ns(path), MOST_OF(truth_int(truth, "channel_ns")));
	/* Once it is made ready it is behind nobody, but its clock runs on until it has a CPU. */
	EXPECT_GE(behind_ns(path, "mutex") + path_ns(path, 0, "runnable"),
		  MOST_OF(truth_int(truth, "lock_ns")));
	EXPECT_GE(behind_ns(path, "channel") + path_ns(path, 0, "runnable"),
		  MOST_OF(truth_int(truth, "channel_ns")));
	EXPECT_GE(behind_ns(path, "mutex"), STEP_NS / 2);
	EXPECT_GE(behind_ns(path, "channel"), STEP_NS / 2);
	EXPECT_LE(path_ns(path, 0, "network"), STEP_NS / 10);
	/* The lengths are checked above. These show that each of the three sleeps has its name. */
	EXPECT_GE(timer_ns_at(path, "main.nap"), STEP_NS * 3 / 2);
	EXPECT_GE(timer_ns_at(path, "main.onTimer"), STEP_NS / 2);
}

TEST(a_command_is_followed_through_a_mutex_a_channel_a_timer_and_a_pipe)
{
	check_chain(_metadata, go_program("debian", "waits"));
	check_chain(_metadata, go_program("debian", "waits-pie"));
}

TEST(so_is_one_of_a_current_go)
{
	if (!has_current_go())
		SKIP(return, "a current Go needs micromamba");
	check_chain(_metadata, go_program("current", "waits"));
	check_chain(_metadata, go_program("current", "waits-pie"));
}

TEST(with_no_probes_the_waits_are_the_runtimes)
{
	json_t *path;

	do {
		WAKELINE_OK("record", "--no-goroutines", "--", go_program("debian", "waits-pie"),
			    "chain");
		path = path_check(WAKELINE_JSON("path"));
	} while (is_spoiled(path));
	EXPECT_EQ(0, json_array_size(events_named(TRACE, "go_run")));
	EXPECT_EQ(0, path_ns(path, 0, "timer"));
	EXPECT_GE(j_int(path, "by_reason.runtime"), STEP_NS);
}

TEST(a_timed_call_is_its_goroutines_on_any_thread)
{
	char *program = go_program("debian", "waits");
	json_t *path;

	do
		WAKELINE_OK("record", UNLIMITED, "-F", "main.behindLock", "-F", "main.nap", "--",
			    program, "chain");
	while (round_is_spoiled(TRACE, 0));
	EXPECT_EQ(2,
		  j_int(j_find(WAKELINE_JSON("funcs"), "functions", "name", "main.nap"), "calls"));
	path = path_check(WAKELINE_JSON("path", "--func", "main.behindLock"));
	EXPECT_GE(path_ns(path, 0, "timer"), MOST_OF(STEP_NS));
	EXPECT_STREQ("main.nap", j_str(j_find(path, "segments", "state", "timer"), "function"));
}

TEST(goroutines_that_parked_before_the_recording_are_followed)
{
	struct child *program = SPAWN(go_program("debian", "waits"), "parked");
	json_t *path;
	char *truth;

	use_private_sessions();
	child_wait_for(program, "parked");
	WAKELINE_OK("start", UNLIMITED, "-o", TRACE, "-p", strf("%d", program->pid));
	child_send(program, "\n");
	truth = child_finish_ok(program).out;
	WAKELINE("stop");
	path = path_check(WAKELINE_JSON("path"));
	EXPECT_GE(not_waiting_ns(path) + path_ns(path, 0, "unknown"),
		  MOST_OF(truth_int(truth, "spun_ns")));
	EXPECT_GE(not_waiting_ns(path), truth_int(truth, "spun_ns") / 2);
}

static void check_drop(struct __test_metadata *_metadata, const char *budget, const char *slowdown,
		       const char *why)
{
	struct child *recorder = WAKELINE_SPAWN("record", "--probe-budget", budget,
						"--max-slowdown", slowdown, "--",
						go_program("debian", "waits"), "storm");
	json_t *path;
	char *truth;

	EXPECT_CONTAINS(child_wait_for(recorder, why), "are not followed to the end");
	truth = child_finish_ok(recorder).out;
	/* The report's path has no list of segments, of which there are very many. */
	path = j_get(WAKELINE_JSON("report"), "path");
	EXPECT_EQ(0, j_int(path, "by_state.timer"));
	EXPECT_GE(j_int(path, "by_reason.runtime"), truth_int(truth, "slept_ns"));
}

TEST(a_program_that_only_switches_loses_its_probes_and_then_is_not_guessed_at)
{
	/* With more, threads spin in search of work, which is the program's own time. */
	setenv("GOMAXPROCS", "1", 1);
	check_drop(_metadata, "200", "off", "times a second");
	check_drop(_metadata, "off", "2", "times slower");
}

struct service {
	struct child *front;
	struct child *upstream;
	const char *url;
	struct child *waiter, *jobs[2]; /* clients */
};

static struct service service_start(const char *release)
{
	char *program = go_program(release, "service");
	char *front = strf("%d", free_loopback_port()), *back = strf("%d", free_loopback_port());
	struct service service = { SPAWN(program, front, back), SPAWN(program, back, "0"),
				   strf("http://127.0.0.1:%s", front) };

	child_wait_for(service.front, "listening");
	child_wait_for(service.upstream, "listening");
	return service;
}

static struct child *ask(const struct service *service, const char *path)
{
	return SPAWN("curl", "-sf", "-w", "port=%{local_port}\n", strf("%s%s", service->url, path));
}

static json_t *path_of(struct child *client)
{
	char *peer = strf("127.0.0.1:%s", truth_str(child_finish_ok(client).out, "port"));
	json_t *request = j_find(WAKELINE_JSON("requests"), "requests", "peer", peer);

	return path_check(
		WAKELINE_JSON("path", "--request", strf("%d", (int)j_int(request, "id"))));
}

static s64 timer_ns_in(json_t *path, const struct child *process)
{
	json_t *timers =
		j_where(j_where_int(path, "segments", "pid", process->pid), "", "state", "timer");

	return j_sum(timers, "", "end_ns") - j_sum(timers, "", "start_ns");
}

#define CALL_MS 1500
#define CALL_NS (CALL_MS * NSEC_PER_MSEC)

static struct service record_service(const char *release)
{
	struct service service = service_start(release);
	struct child *holder;

	use_private_sessions();
	WAKELINE_OK("start", UNLIMITED, "--flight", "10m", "-p",
		    strf("%d,%d", service.front->pid, service.upstream->pid));
	service.waiter = ask(&service, "/lock");
	child_wait_for(service.front, "wants the lock");
	holder = ask(&service, "/hold/" G_STRINGIFY(CALL_MS));
	child_wait_for(service.waiter, "port=");
	child_finish_ok(holder);
	for (int i = 0; i < 2; i++)
		service.jobs[i] = ask(&service, "/job/" G_STRINGIFY(CALL_MS));
	for (int i = 0; i < 2; i++)
		child_wait_for(service.jobs[i], "port=");
	WAKELINE_OK("snapshot", "-o", TRACE);
	WAKELINE_OK("stop");
	child_stop(service.front, SIGKILL);
	child_stop(service.upstream, SIGKILL);
	return service;
}

static void check_service(struct __test_metadata *_metadata, const char *release)
{
	struct service service;
	json_t *path, *other;

	do
		service = record_service(release);
	while (round_is_spoiled(TRACE, 0));

	path = path_of(service.waiter);
	EXPECT_GE(timer_ns_in(path, service.upstream), MOST_OF(CALL_NS));
	EXPECT_GE(behind_ns(path, "mutex"), MOST_OF(CALL_NS));
	EXPECT_LE(j_sum(path, "unrecorded", "ns"), CALL_NS / 2);

	/* The worker takes neither job until it has both, so one of them is queued for the other. */
	path = path_of(service.jobs[0]);
	other = path_of(service.jobs[1]);
	EXPECT_GE(MAX(j_int(path, "queued_ns"), j_int(other, "queued_ns")), MOST_OF(CALL_NS));
	EXPECT_GE(timer_ns_in(path, service.front) + timer_ns_in(other, service.front),
		  MOST_OF(3 * CALL_NS));
	EXPECT_GE(j_int(path, "wall_ns") - j_int(path, "queued_ns"), MOST_OF(CALL_NS));
	EXPECT_GE(j_int(other, "wall_ns") - j_int(other, "queued_ns"), MOST_OF(CALL_NS));
}

TEST(a_flight_recorder_explains_a_running_stripped_service)
{
	check_service(_metadata, "debian");
}

TEST(and_one_of_a_current_go)
{
	if (!has_current_go())
		SKIP(return, "a current Go needs micromamba");
	check_service(_metadata, "current");
}

/* The bytes of a running program's code that differ from its file's. */
static int breakpoints_in(const struct child *process)
{
	char *maps = test_read_file(strf("/proc/%d/maps", process->pid), NULL);
	char *file = test_read_file(strf("/proc/%d/exe", process->pid), NULL), *rest;
	int memory = open(strf("/proc/%d/mem", process->pid), O_RDONLY), count = 0;
	u64 start = strtoull(maps, &rest, 16), size = strtoull(rest + 1, &rest, 16) - start;
	char *code = g_malloc(size);

	if (!g_str_has_prefix(rest, " r-xp 00000000") ||
	    pread(memory, code, size, (off_t)start) != (ssize_t)size)
		test_fail("the code of process %d is not where Go's linker puts it", process->pid);
	for (u64 i = 0; i < size; i++)
		count += code[i] != file[i];
	close(memory);
	return count;
}

TEST(only_the_chosen_process_has_breakpoints_and_only_while_it_is_recorded)
{
	struct service service = service_start("debian");
	struct child *late;

	use_private_sessions();
	WAKELINE_OK("start", UNLIMITED, "-p", strf("%d", service.front->pid));
	late = SPAWN(scratch_path("service"), strf("%d", free_loopback_port()), "0");
	child_wait_for(late, "listening");
	child_finish_ok(ask(&service, "/up/1"));
	EXPECT_EQ(12, breakpoints_in(service.front));
	EXPECT_EQ(0, breakpoints_in(service.upstream));
	EXPECT_EQ(0, breakpoints_in(late));
	WAKELINE_OK("stop");
	WAIT_UNTIL(!breakpoints_in(service.front));
	child_finish_ok(ask(&service, "/up/1"));
}

TEST_HARNESS_MAIN

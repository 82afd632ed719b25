// SPDX-License-Identifier: GPL-2.0-only
/* Changing a running session, and waiting for launches: both need the back end's help. */
#include <fcntl.h>

#include "capture/session/session.h"
#include "recorded/recording.h"
#include "test.h"

#define TRACE "wakeline.data"

TEST(groups_and_functions_change_and_pause_while_the_target_runs)
{
	struct puppet *puppet = puppet_start(private_copy(workload_path("puppet")));
	json_t *status, *thread;

	use_private_sessions();
	WAKELINE_OK("start", "-p", puppet->pid, "-e", "sched");
	puppet_do(puppet, "syscalls 1");
	puppet_do(puppet, "request 0");
	WAKELINE_OK("enable", "-e", "syscall", "-F", "request");
	puppet_do(puppet, "syscalls 20");
	puppet_do(puppet, "request 0");

	WAKELINE_OK("pause");
	status = WAKELINE_JSON("status");
	EXPECT_STREQ("paused", j_str(status, "state"));
	EXPECT_STREQ("syscall", j_str(status, "groups.1"));
	puppet_do(puppet, "syscalls 300");
	puppet_do(puppet, "request 100");
	WAKELINE_OK("resume");
	puppet_do(puppet, "syscalls 4000");
	puppet_do(puppet, "request 0");

	WAKELINE_OK("disable", "-e", "syscall", "-F", "request");
	puppet_do(puppet, "syscalls 50000");
	puppet_do(puppet, "request 0");
	WAKELINE_OK("stop");

	EXPECT_EQ(4020, syscall_count(TRACE, "getppid"));
	EXPECT_EQ(2,
		  j_int(j_find(WAKELINE_JSON("funcs"), "functions", "name", "request"), "calls"));
	thread = j_find_int(WAKELINE_JSON("threads"), "threads", "tid", puppet->child->pid);
	EXPECT_GE(j_int(thread, "unknown_ns"), 100000000);
}

/* Each call sleeps once. The hooks come back one by one, and the probes after them. */
TEST(a_pause_lasts_until_every_group_is_back)
{
	struct puppet *puppet = puppet_start(private_copy(workload_path("puppet")));
	int64_t calls, sleeps;

	use_private_sessions();
	WAKELINE_OK("start", "-p", puppet->pid, "-F", "request");
	WAKELINE_OK("pause");
	for (int i = 0; i < 500; i++)
		child_send(puppet->child, "request 1\n");
	WAKELINE_OK("resume");
	child_send(puppet->child, "request 1\n");
	child_wait_for(puppet->child, "done501=");
	WAKELINE_OK("stop");

	calls = (int64_t)j_len(j_where(WAKELINE_LINES("dump"), "", "event", "func_entry"), "");
	EXPECT_GE(calls, 1);
	/* The pause may end between a call's entry and its sleep. */
	sleeps = (int64_t)j_len(
		j_where(events_named(TRACE, "sys_enter"), "", "syscall", "clock_nanosleep"), "");
	EXPECT_GE(sleeps, calls);
	EXPECT_LE(sleeps, calls + 1);
}

/* Names are unique to the case: on the host, nothing else may match. */
TEST(launches_are_caught_with_their_children_and_only_failures_kept)
{
	char *glob = strf("t%d_[ab]*_test", getpid()), *log;
	char *wanted = strf("./t%d_a_long_name_test", getpid());
	char *near_miss = strf("./t%d_c_long_name_test", getpid());
	struct outcome report;

	use_private_sessions();
	RUN_OK("cp", workload_path("puppet"), wanted);
	RUN_OK("cp", workload_path("puppet"), near_miss);
	WAKELINE_OK("start", "--on-launch", glob, "--keep", "failed");
	SHELL_OK("printf 'syscalls 1\\nchild 1\\n' | %s passes", wanted);
	SHELL("printf 'syscalls 20\\nchild 300\\nopen /no/such.conf\\nexit 3\\n' | %s fails",
	      wanted);
	SHELL("printf 'syscalls 4000\\nchild 4000\\nexit 1\\n' | %s", near_miss);
	log = WAKELINE_OK("stop").err;

	EXPECT_CONTAINS(log, strf("%s passes", wanted));
	EXPECT_CONTAINS(log, "exit status 3");
	EXPECT_CONTAINS(log, "1 passed, 1 failed, 0 still running");
	EXPECT_LACKS(log, near_miss);
	EXPECT_EQ(320, syscall_count(TRACE, "getppid"));
	report = WAKELINE_OK("report");
	EXPECT_CONTAINS(report.out, strf("%s fails", wanted));
	EXPECT_CONTAINS(report.out, "/no/such.conf");
	EXPECT_LACKS(report.out, "passes");
}

TEST(a_trigger_saves_a_call_that_is_longer_than_the_flight)
{
	struct child *recorder = WAKELINE_SPAWN("record", "--flight", "100ms", "--trigger",
						"request>2s", "--",
						private_copy(workload_path("puppet")));
	struct puppet *puppet = puppet_adopt(recorder);
	int64_t took;

	EXPECT_NE(0, access(TRACE, F_OK));
	took = truth_int(puppet_do(puppet, "request 2500"), "request_ns");
	child_wait_for(recorder, "wrote " TRACE);
	child_finish_ok(recorder);

	EXPECT_TRUE(j_bool(WAKELINE_JSON("info"), "complete"));
	EXPECT_GE(j_int(j_find(WAKELINE_JSON("funcs"), "functions", "name", "request"), "max_ns"),
		  took);
}

TEST(a_trigger_follows_a_goroutine_to_another_thread)
{
	struct outcome run = WAKELINE_OK("record", "--flight", "100ms", "--trigger",
					 "main.serve>1.9s", "--",
					 private_copy(workload_path("funcs/moving_call")));

	EXPECT_CONTAINS(run.err, "trigger: main.serve took");
	EXPECT_GE(j_int(j_find(WAKELINE_JSON("funcs"), "functions", "name", "main.serve"),
			"max_ns"),
		  truth_int(run.out, "slow_ns"));
}

/* The call outlasts the window. A snapshot ends a chunk, and the past goes by chunks. */
static void wrap_once(struct puppet *puppet, const char *snapshot)
{
	__autoclose int fd = open(snapshot, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	struct session_reply reply;

	puppet_do(puppet, "request 12");
	MUST(session_call(DEFAULT_SESSION, SESSION_SNAPSHOT, fd, &reply));
}

/* False only if the snapshot came so late that it begins after the call did. */
static bool catch_a_call(struct puppet *puppet)
{
	s64 before = (s64)realtime_ns();
	struct outcome funcs;

	wrap_once(puppet, TRACE);
	funcs = WAKELINE("funcs", "--json");
	if (!funcs.status && j_sum(j_parse(funcs.out), "functions", "calls"))
		return true;
	if (j_int(WAKELINE_JSON("info"), "start_realtime_ns") < before)
		test_fail("the snapshot covers the call, but lacks it: %s", funcs.err);
	return false;
}

TEST(a_flight_recorder_that_wrapped_100_times_names_everything_and_states_its_window)
{
	struct puppet *puppet = puppet_start(private_copy(workload_path("puppet")));
	json_t *info, *request, *calls;

	use_private_sessions();
	WAKELINE_OK("start", "-p", puppet->pid, "-e", "sched,syscall", "-F", "request", "--flight",
		    "10ms");
	puppet_do(puppet, "syscalls 1");
	for (int round = 0; round < 100; round++)
		wrap_once(puppet, "/dev/null");
	WAIT_UNTIL(catch_a_call(puppet));
	WAKELINE_OK("stop");

	info = WAKELINE_JSON("info");
	EXPECT_TRUE(j_bool(info, "complete"));
	EXPECT_GE(j_int(info, "hosts.0.flight_window_ns"), 10000000);
	request = j_find(WAKELINE_JSON("funcs"), "functions", "name", "request");
	EXPECT_LE(j_int(request, "calls"), 4);
	EXPECT_CONTAINS(j_str(request, "binary"), "/puppet");
	calls = j_where(events_named(TRACE, "sys_enter"), "", "comm", "puppet");
	EXPECT_LT(0, j_len(j_where(calls, "", "syscall", "clock_nanosleep"), ""));
	EXPECT_EQ(0, j_len(j_where(calls, "", "syscall", "getppid"), ""));
}

TEST(children_that_exist_already_are_named_or_taken_in)
{
	struct child *parent =
		SPAWN("sh", "-c", "sh -c '\"$0\"; :' \"$0\"; :", workload_path("puppet"));
	struct puppet *grandchild = puppet_adopt(parent);
	const char *pid = strf("%d", parent->pid);
	char *said;

	use_private_sessions();
	said = WAKELINE_OK("start", "-p", pid, "-o", "without.data").err;
	EXPECT_CONTAINS(said, "2 child processes that already existed are left out");
	EXPECT_CONTAINS(said, strf("%s); --children", grandchild->pid));
	puppet_do(grandchild, "syscalls 5");
	WAKELINE_OK("stop");
	EXPECT_EQ(0, j_int(WAKELINE_JSON("info", "-i", "without.data"), "groups.syscall"));

	EXPECT_LACKS(WAKELINE_OK("start", "-p", pid, "--children").err, "left out");
	puppet_do(grandchild, "syscalls 7");
	WAKELINE_OK("stop");
	EXPECT_EQ(7, syscall_count(TRACE, "getppid"));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Sessions, rotation and the flight recorder, as an operator uses them. */
#include <glob.h>
#include <sys/stat.h>

#include "base/base.h"
#include "recorded/recording.h"
#include "test.h"

#define TRACE "wakeline.data"

FIXTURE(session)
{
	struct puppet *puppet;
};

FIXTURE_SETUP(session)
{
	use_private_sessions();
	self->puppet = puppet_start(private_copy(workload_path("puppet")));
}

FIXTURE_TEARDOWN(session)
{
}

TEST_F(session, two_run_side_by_side_and_leave_nothing_behind)
{
	json_t *status;

	WAKELINE_OK("start", "--session", "a", "-o", "a.data", "-p", self->puppet->pid);
	puppet_do(self->puppet, "syscalls 1");
	WAKELINE_OK("start", "--session", "b", "-o", "b.data", "-p", self->puppet->pid, "--buffer",
		    "1M");
	EXPECT_FAILS(WAKELINE("start", "--session", "a", "-p", self->puppet->pid), 1, "already");
	puppet_do(self->puppet, "syscalls 20");
	WAKELINE_OK("snapshot", "--session", "a", "-o", "so-far.data");
	EXPECT_FAILS(WAKELINE("snapshot", "--session", "a", "-o", "a.data"), 1, "itself");

	EXPECT_EQ(2, j_len(WAKELINE_JSON("status"), "sessions"));
	status = WAKELINE_JSON("status", "--session", "b");
	EXPECT_EQ(1 << 20, j_int(status, "buffer_bytes"));
	EXPECT_GE(j_int(status, "events"), 40);
	WAKELINE_OK("stop", "--session", "b");
	puppet_do(self->puppet, "syscalls 300");
	WAKELINE_OK("stop", "--session", "a");

	EXPECT_FAILS(WAKELINE("stop", "--session", "a"), 1, "no session 'a'");
	EXPECT_EQ(321, syscall_count("a.data", "getppid"));
	EXPECT_EQ(20, syscall_count("b.data", "getppid"));
	EXPECT_EQ(21, syscall_count("so-far.data", "getppid"));
	EXPECT_TRUE(j_bool(WAKELINE_JSON("info", "-i", "so-far.data"), "complete"));
	EXPECT_EQ(0, rmdir("run"));
}

TEST_F(session, a_start_that_fails_says_why_and_frees_the_name)
{
	EXPECT_FAILS(WAKELINE("start", "--name", "no-such-name"), 1, "no running process");
	EXPECT_FAILS(WAKELINE("start", "--session", "../x", "-p", self->puppet->pid), 2,
		     "not a session name");
	EXPECT_FAILS(WAKELINE("pause"), 1, "no session");
	EXPECT_EQ(0, rmdir("run"));
}

TEST_F(session, a_dead_one_is_noticed_and_cleaned_up)
{
	pid_t collector;

	WAKELINE_OK("start", "-p", self->puppet->pid);
	collector = (pid_t)j_int(WAKELINE_JSON("status"), "pid");
	kill(collector, SIGKILL);
	WAIT_UNTIL(kill(collector, 0));
	EXPECT_FAILS(WAKELINE("status"), 1, "has died");
	EXPECT_EQ(0, rmdir("run"));

	WAKELINE_OK("start", "-p", self->puppet->pid);
	collector = (pid_t)j_int(WAKELINE_JSON("status"), "pid");
	kill(collector, SIGKILL);
	WAIT_UNTIL(kill(collector, 0));
	EXPECT_CONTAINS(WAKELINE_OK("record", "--", "true").err, "had died");
	EXPECT_EQ(0, rmdir("run"));
	puppet_do(self->puppet, "syscalls 1");
}

TEST_F(session, only_root_and_the_owner_control_it)
{
	char *wakeline = private_copy(build_path("wakeline"));

	setenv("SUDO_UID", "65534", 1);
	setenv("SUDO_GID", "65534", 1);
	WAKELINE_OK("start", "-p", self->puppet->pid);
	EXPECT_FAILS(RUN("setpriv", "--reuid=65533", wakeline, "stop"), 1, "its owner");
	/* Nor do open permissions let a stranger in. */
	SHELL_OK("chmod 666 run/*");
	EXPECT_NE(0, RUN("setpriv", "--reuid=65533", wakeline, "pause").status);
	EXPECT_STREQ("recording", j_str(WAKELINE_JSON("status"), "state"));
	RUN_OK("setpriv", "--reuid=65534", wakeline, "stop");
	EXPECT_FAILS(RUN("setpriv", "--reuid=65534", wakeline, "stop"), 1, "no session");
}

TEST_F(session, follow_shows_events_as_they_happen)
{
	struct child *follower;

	WAKELINE_OK("start", "-p", self->puppet->pid, "-e", "syscall");
	follower = WAKELINE_SPAWN("dump", "--follow");
	puppet_do(self->puppet, "open /first/marker");
	child_wait_for(follower, "/first/marker");
	puppet_do(self->puppet, "open /second/marker");
	WAKELINE_OK("stop");
	EXPECT_CONTAINS(child_finish_ok(follower).out, "/second/marker");
}

static int64_t total_over_files(const char *pattern, int64_t *bytes, size_t *files)
{
	int64_t calls = 0;
	glob_t found;

	glob(pattern, 0, NULL, &found);
	*files = found.gl_pathc;
	*bytes = 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct stat file;

		stat(found.gl_pathv[i], &file);
		*bytes += file.st_size;
		if (j_int(WAKELINE_JSON("info", "-i", found.gl_pathv[i]), "events") > 100)
			calls += syscall_count(found.gl_pathv[i], "getppid");
	}
	return calls;
}

TEST_F(session, rotation_by_age_loses_nothing)
{
	int64_t bytes;
	size_t files;

	WAKELINE_OK("start", "-p", self->puppet->pid, "-e", "syscall", "--rotate-age", "200ms");
	for (int round = 1; round <= 3; round++) {
		puppet_do(self->puppet, "syscalls 1000");
		WAIT_UNTIL(!access(strf(TRACE ".%d", round), F_OK));
	}
	EXPECT_CONTAINS(WAKELINE_OK("stop").err, TRACE ".1 to .");
	EXPECT_EQ(3000, total_over_files(TRACE "*", &bytes, &files));
	EXPECT_GE(files, 4);
}

TEST_F(session, rotation_by_size_stays_under_the_cap)
{
	int64_t bytes;
	size_t files;

	WAKELINE_OK("start", "-p", self->puppet->pid, "--rotate-size", "256K", "--max-size", "2M");
	do {
		puppet_do(self->puppet, "syscalls 50000");
		WAKELINE_OK("status");
	} while (access(TRACE ".12", F_OK) && self->puppet->commands < 1000);
	WAKELINE_OK("stop");

	EXPECT_GT(total_over_files(TRACE "*", &bytes, &files), 0);
	EXPECT_NE(0, access(TRACE ".1", F_OK));
	EXPECT_GE(files, 2);
	EXPECT_LE(bytes, 2 << 20);
}

TEST_F(session, a_flight_recorder_writes_only_when_told)
{
	pid_t collector;

	WAKELINE_OK("start", "-p", self->puppet->pid, "--flight", "5min");
	collector = (pid_t)j_int(WAKELINE_JSON("status"), "pid");
	puppet_do(self->puppet, "syscalls 20");
	WAKELINE_OK("snapshot", "-o", "asked.data");
	EXPECT_EQ(20, syscall_count("asked.data", "getppid"));
	EXPECT_NE(0, access(TRACE, F_OK));

	puppet_do(self->puppet, "syscalls 300");
	kill(collector, SIGUSR1);
	WAIT_UNTIL(!access(TRACE, F_OK));
	EXPECT_EQ(320, syscall_count(TRACE, "getppid"));

	puppet_do(self->puppet, "syscalls 4000");
	child_send(self->puppet->child, "exit 1\n");
	WAIT_UNTIL(kill(collector, 0));
	EXPECT_EQ(4320, syscall_count(TRACE, "getppid"));
	EXPECT_EQ(320, syscall_count(TRACE ".1", "getppid"));
}

TEST(a_flight_recorder_keeps_a_command_only_if_it_fails)
{
	WAKELINE_OK("record", "--flight", "10s", "--", "sh", "-c", "false; true");
	EXPECT_NE(0, access(TRACE, F_OK));
	EXPECT_FAILS(WAKELINE("record", "--flight", "10s", "--", "false"), 1, "wrote " TRACE);
	EXPECT_EQ(1, syscall_count(TRACE, "exit_group"));
}

TEST_F(session, triggers_are_rate_limited)
{
	WAKELINE_OK("start", "-p", self->puppet->pid, "--trigger", "request>10ms",
		    "--trigger-interval", "1h");
	for (int i = 0; i < 3; i++)
		puppet_do(self->puppet, "request 20");
	WAIT_UNTIL(!access(TRACE, F_OK));
	EXPECT_CONTAINS(WAKELINE_OK("stop").err, "2 more slow calls");
	EXPECT_NE(0, access(TRACE ".1", F_OK));
}

TEST(stop_sums_up_many_launches_and_the_json_lists_every_failure)
{
	const char *glob = strf("wl%d_job", getpid());
	g_auto(GStrv) lines = NULL;
	char *log;

	use_private_sessions();
	RUN_OK("cp", "/bin/sh", glob);
	WAKELINE_OK("start", "--on-launch", glob, "--keep", "failed");
	SHELL("for i in $(seq 200); do for s in 0 0 0 3; do ./%s -c \"exit $s\"; done; done;"
	      "for i in $(seq 10); do ./%s -c 'kill $$'; done",
	      glob, glob);
	log = WAKELINE_OK("stop").err;
	lines = g_strsplit(log, "\n", -1);

	EXPECT_LE(g_strv_length(lines), 20) TH_LOG("%s", log);
	EXPECT_CONTAINS(log, "600 passed, 210 failed");
	EXPECT_CONTAINS(log, "200 with exit status 3, 10 with Terminated");
	EXPECT_EQ(210, j_len(WAKELINE_JSON("report"), "failed_runs"));
}

TEST_HARNESS_MAIN

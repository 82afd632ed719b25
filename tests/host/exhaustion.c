// SPDX-License-Identifier: GPL-2.0-only
/* Memory, descriptors or the disk run out: there is a message of ours, and the status says so. */
#include <sys/resource.h>
#include <sys/syscall.h>

#include "recorded/recording.h"
#include "test.h"

#define TRACE "wakeline.data"
#define MIB (1L << 20)

static void set_limit(pid_t pid, int resource, rlim_t value)
{
	struct rlimit limit;

	if (prlimit(pid, resource, NULL, &limit) ||
	    prlimit(pid, resource, &(struct rlimit){ value, limit.rlim_max }, NULL))
		test_fail("prlimit: %m");
}

static pid_t collector_of_session(void)
{
	return (pid_t)j_int(WAKELINE_JSON("status"), "pid");
}

TEST(every_reading_verb_works_or_says_that_memory_ran_out)
{
	const char *const *verbs = ARGV("info", "report", "threads", "path", "syscalls", "io",
					"cpus", "dump", "convert -o copy", "export -o out.pftrace",
					"export -o out.json");
	long least = MIB;

	/* With less, the libraries cannot even be loaded. */
	while (SHELL("exec prlimit --data=%ld \"$WAKELINE\" --version", least).status)
		least += MIB / 4;
	WAKELINE_OK("record", "--", "dd", "if=/dev/zero", "of=/dev/null", "count=20000");
	for (const char *const *verb = verbs; *verb; verb++) {
		struct outcome run = { .status = 1 };
		int refusals = 0;

		for (long limit = least; run.status && limit < 1024 * MIB; limit += limit / 2) {
			run = SHELL("exec prlimit --data=%ld \"$WAKELINE\" %s >/dev/null", limit,
				    *verb);
			if (!run.status)
				break;
			refusals++;
			EXPECT_EQ(1, run.status)
			TH_LOG("%s in %ld bytes: %s", *verb, limit, run.err);
			EXPECT_CONTAINS(run.err, "wakeline: ");
			EXPECT_CONTAINS(run.err, "memory");
			EXPECT_LACKS(run.err, "GLib");
		}
		EXPECT_EQ(0, run.status);
		EXPECT_GT(refusals, 0);
	}
}

TEST(a_recording_that_runs_out_of_memory_keeps_what_it_had_written)
{
	struct child *shell = SPAWN("sh", "-c",
				    "read -r a; test -e /early; read -r a; exec \"$0\" 20000",
				    workload_path("short_threads"));
	struct child *recorder = WAKELINE_SPAWN("record", "-p", strf("%d", shell->pid));

	WAIT_UNTIL(!access(TRACE, F_OK));
	child_send(shell, "go\n");
	WAIT_UNTIL(strstr(WAKELINE("dump").out, "/early"));
	set_limit(recorder->pid, RLIMIT_DATA, MIB);
	child_send(shell, "go\n");
	child_finish_ok(shell);

	EXPECT_FAILS(child_finish(recorder), 1, "wakeline: out of memory");
	EXPECT_CONTAINS(WAKELINE_OK("dump").out, "/early");
}

TEST(the_collector_raises_its_descriptor_limit_but_not_the_commands)
{
	struct outcome run = SHELL_OK(
		"exec prlimit --nofile=8:3000 \"$WAKELINE\" record -- sh -c '%s'",
		"echo own=$(ulimit -n); grep \"open files\" /proc/$PPID/limits | tr -s \" \"");

	EXPECT_EQ(8, truth_int(run.out, "own"));
	EXPECT_CONTAINS(run.out, "files 3000 3000");
}

TEST(too_few_descriptors_to_begin_are_named_as_the_cause)
{
	struct puppet *puppet = puppet_start(NULL);

	for (int limit = 4; limit <= 40; limit += 1 + limit / 12)
		EXPECT_FAILS(SHELL("exec prlimit --nofile=%d \"$WAKELINE\" record -d 10ms -p %s",
				   limit, puppet->pid),
			     1, "open files");
}

/* While it answers a request it has let go of its spare descriptors, which would count as free. */
static bool stop_if_idle(pid_t collector)
{
	kill(collector, SIGSTOP);
	WAIT_UNTIL(strstr(test_read_file(strf("/proc/%d/status", collector), NULL), "State:\tT"));
	if (strtol(test_read_file(strf("/proc/%d/syscall", collector), NULL), NULL, 10) ==
	    SYS_ppoll)
		return true;
	kill(collector, SIGCONT);
	return false;
}

TEST(a_session_without_descriptors_notes_the_gap_and_can_be_stopped)
{
	struct puppet *puppet = puppet_start(NULL);
	int lowest_free = 0;
	pid_t collector;

	use_private_sessions();
	WAKELINE_OK("start", "-p", puppet->pid);
	collector = collector_of_session();
	WAIT_UNTIL(stop_if_idle(collector));
	while (!access(strf("/proc/%d/fd/%d", collector, lowest_free), F_OK))
		lowest_free++;
	set_limit(collector, RLIMIT_NOFILE, lowest_free);
	kill(collector, SIGCONT);
	puppet_do(puppet, "syscalls 9");
	WAKELINE_OK("snapshot", "-o", "so-far");
	EXPECT_EQ(9, syscall_count("so-far", "getppid"));
	/* The closing list of processes is read from /proc. */
	EXPECT_CONTAINS(WAKELINE_OK("stop").err, "may be missing");
	EXPECT_CONTAINS(WAKELINE_OK("threads").err, "ulimit -n");
}

static long sleeps_of(pid_t pid)
{
	static const char key[] = "\nvoluntary_ctxt_switches:";

	return strtol(strstr(test_read_file(strf("/proc/%d/status", pid), NULL), key) + strlen(key),
		      NULL, 10);
}

/* A collector that spins never sleeps. */
TEST(a_session_that_cannot_even_poll_goes_on_sleeping)
{
	struct puppet *puppet = puppet_start(NULL);
	struct rlimit files;
	struct child *client;
	pid_t collector;
	long sleeps;

	use_private_sessions();
	WAKELINE_OK("start", "--sample", "off", "-p", puppet->pid);
	collector = collector_of_session();
	ASSERT_EQ(0, prlimit(collector, RLIMIT_NOFILE, NULL, &files));
	set_limit(collector, RLIMIT_NOFILE, 1);
	client = WAKELINE_SPAWN("status");
	sleeps = sleeps_of(collector);
	WAIT_UNTIL(sleeps_of(collector) > sleeps + 10);
	set_limit(collector, RLIMIT_NOFILE, files.rlim_cur);
	EXPECT_EQ(0, child_finish(client).status);
	WAKELINE_OK("stop");
}

FIXTURE(flight)
{
	struct puppet *puppet;
};

FIXTURE_SETUP(flight)
{
	use_private_sessions();
	self->puppet = puppet_start(NULL);
}

FIXTURE_TEARDOWN(flight)
{
}

TEST_F(flight, a_failed_snapshot_fails_the_recording_even_if_a_later_one_works)
{
	struct child *recorder =
		WAKELINE_SPAWN("record", "--flight", "10s", "--", workload_path("puppet"));
	struct puppet *puppet = puppet_adopt(recorder);

	puppet_do(puppet, "syscalls 5000");
	/* Its stderr may be a file too, so the limit leaves room for a message. */
	set_limit(recorder->pid, RLIMIT_FSIZE, 1000);
	kill(recorder->pid, SIGUSR1);
	child_wait_for(recorder, "cannot write " TRACE);
	set_limit(recorder->pid, RLIMIT_FSIZE, RLIM_INFINITY);
	kill(recorder->pid, SIGUSR1);
	child_wait_for(recorder, "wrote " TRACE);
	EXPECT_FAILS(child_finish(recorder), 1, "1 snapshot could not be written");
}

TEST_F(flight, a_failed_snapshot_fails_stop_but_not_the_next_session)
{
	pid_t collector;

	WAKELINE_OK("start", "--flight", "10s", "-p", self->puppet->pid);
	collector = collector_of_session();
	puppet_do(self->puppet, "syscalls 5000");
	set_limit(collector, RLIMIT_FSIZE, 1000);
	EXPECT_EQ(1, WAKELINE("snapshot", "-o", "asked").status);
	EXPECT_NE(0, access("asked", F_OK));
	kill(collector, SIGUSR1);
	WAIT_UNTIL(strstr(test_read_file("run/default.log", NULL), "cannot write"));
	EXPECT_FAILS(WAKELINE("stop"), 1, "1 snapshot could not be written");

	WAKELINE_OK("start", "--flight", "10s", "-p", self->puppet->pid);
	WAKELINE_OK("stop");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* What a recording leaves behind, in the file and in the target, however it ends. */
#include <fcntl.h>
#include <glob.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/base.h"
#include "recorded/probed.h"
#include "test.h"

#define TRACE "wakeline.data"
#define FUNCTIONS 2000

FIXTURE(ending)
{
	struct child *target;
	char *pid;
	int questions;
};

FIXTURE_SETUP(ending)
{
	self->target = SPAWN(private_copy(workload_path("watchful_many")));
	self->pid = strf("%ld", child_truth_int(self->target, "pid"));
}

FIXTURE_TEARDOWN(ending)
{
}

#define BREAKPOINTS() probed_order(self->target, ++self->questions, "")

static size_t count_files(const char *pattern)
{
	glob_t found = {};

	glob(pattern, 0, NULL, &found);
	return found.gl_pathc;
}

TEST_F(ending, the_file_is_complete_before_two_thousand_probes_come_off)
{
	struct child *recorder =
		WAKELINE_SPAWN("record", "-e", "sched", "-p", self->pid, "-F", "one_of_many_*");
	size_t early_size, size;
	int attached;

	probed_await_recording();
	attached = BREAKPOINTS();
	ASSERT_GE(attached, FUNCTIONS);
	/* What would make the exit take minutes is a descriptor to close for each probe. */
	EXPECT_LT(count_files(strf("/proc/%d/fd/*", recorder->pid)),
		  200 + 4 * sysconf(_SC_NPROCESSORS_CONF));

	kill(recorder->pid, SIGINT);
	WAIT_UNTIL(BREAKPOINTS() < attached);
	test_read_file(TRACE, &early_size);
	child_finish_ok(recorder);
	test_read_file(TRACE, &size);
	EXPECT_EQ(size, early_size);
	EXPECT_TRUE(j_bool(WAKELINE_JSON("info"), "complete"));
	EXPECT_EQ(0, BREAKPOINTS());
	child_finish_ok(self->target);
}

/* Kills it at its main thread's Nth syscall stop. Returns how many it came to. */
static long record_until(const char *pid, long last_stop)
{
	const char *const *argv = ARGV(build_path("wakeline"), "record", "--backend",
				       test_backend(), "-e", "sched", "-p", pid, "-F",
				       "one_of_many_1?", "-d", "1ms");
	pid_t recorder = fork();
	long stops = 0;
	int status;

	if (!recorder) {
		dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(argv[0], (char **)argv);
		_exit(1);
	}
	while (waitpid(recorder, &status, 0) == recorder && WIFSTOPPED(status)) {
		/* Its own breakpoints, with which it measures a probe's cost, never reach us. */
		int passed = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

		if (++stops == last_stop)
			kill(recorder, SIGKILL);
		else
			ptrace(PTRACE_SYSCALL, recorder, NULL, INT_KEY(passed));
	}
	if (status && stops != last_stop)
		test_fail("the recorder ended with status %#x", status);
	return stops;
}

static void check_files(struct __test_metadata *_metadata)
{
	/* Between two renames the previous trace is there only under its next name. */
	const char *trace = access(TRACE, F_OK) ? TRACE ".old" : TRACE;

	EXPECT_EQ(0, count_files(".wakeline*"));
	if (!access(trace, F_OK)) {
		struct outcome info = WAKELINE("info", "-i", trace);

		EXPECT_TRUE(!info.status || strstr(info.err, "cut off")) TH_LOG("%s", info.err);
	}
}

TEST_F(ending, a_kill_at_any_moment_leaves_the_target_whole_and_nothing_behind)
{
	/* Under emulation there is time for one moment only: when the first probe appears. */
	long stops = test_in_vm() ? 0 : record_until(self->pid, 0);
	struct child *recorder;

	/* Most of them near the end, where it holds the most. */
	for (long i = 1; stops && i <= 12; i++) {
		record_until(self->pid, stops - i * i * stops / 170);
		WAIT_UNTIL(!BREAKPOINTS());
		check_files(_metadata);
	}
	recorder = WAKELINE_SPAWN("record", "-e", "sched", "-p", self->pid, "-F", "one_of_many_1?");
	WAIT_UNTIL(BREAKPOINTS());
	child_stop(recorder, SIGKILL);
	WAIT_UNTIL(!BREAKPOINTS());
	check_files(_metadata);
	if (test_in_vm() && *test_read_file("/sys/kernel/tracing/uprobe_events", NULL)) {
		WAKELINE_OK("record", "-e", "sched", "--", "true");
		EXPECT_LACKS(test_read_file("/sys/kernel/tracing/uprobe_events", NULL), "wakeline");
	}
	child_finish_ok(self->target);
}

TEST_HARNESS_MAIN

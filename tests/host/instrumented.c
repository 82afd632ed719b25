// SPDX-License-Identifier: GPL-2.0-only
/* --instrumented, and what the preloaded library must survive. */
#include <sys/shm.h>
#include <sys/stat.h>

#include "preload/region.h"
#include "recorded/heap.h"
#include "recorded/rounds.h"
#include "test.h"

#define RECORD "record", "--instrumented", "-e", "sched"

static struct outcome run;

static json_t *funcs_of(const char *scenario, const char *count)
{
	run = WAKELINE_OK(RECORD, PATIENT, "--", workload_path("hooked"), scenario, count);
	return WAKELINE_JSON("funcs");
}

static int64_t of(json_t *funcs, const char *name, const char *member)
{
	return j_sum(j_where(funcs, "functions", "name", name), "", member);
}

static int64_t unwound(json_t *funcs)
{
	return j_sum(funcs, "functions", "unwound") + j_sum(funcs, "functions", "stray_exits");
}

/* What the library reads in the environment of a process that has it. */
static char *variable_of(int64_t pid, const char *name)
{
	return truth_str(SHELL_OK("tr '\\0' '\\n' < /proc/%d/environ", (int)pid).out, name);
}

TEST(calls_are_exact_and_on_the_kernels_clock)
{
	static const char *const builds[] = { "hooked", "hooked-O0" };

	for (int i = 0; i < 2; i++) {
		json_t *funcs;

		do {
			run = WAKELINE_OK(RECORD, "--", workload_path(builds[i]), "plain", "1000");
			funcs = WAKELINE_JSON("funcs");
		} while (round_is_spoiled("wakeline.data", of(funcs, "nap", "unknown_ns")));
		EXPECT_EQ(1000, of(funcs, "leaf", "calls"));
		EXPECT_EQ(1000, of(funcs, "inlined", "calls"));
		EXPECT_EQ(truth_int(run.out, "fibonacci"), of(funcs, "fibonacci", "calls"));
		EXPECT_EQ(0, unwound(funcs));
		EXPECT_LE(truth_int(run.out, "inside_ns") * 0.99, of(funcs, "nap", "wall_ns"));
		EXPECT_GE(truth_int(run.out, "outside_ns") * 1.01, of(funcs, "nap", "wall_ns"));
		EXPECT_EQ(0, of(funcs, "loop", "blocked_by.timer"));
		EXPECT_LT(0, of(funcs, "nap", "blocked_ns") + of(funcs, "nap", "runnable_ns"));
	}
}

TEST(without_a_reliable_cycle_counter_the_times_hold_too)
{
	/* Only this recording's own view of the file changes. */
	SHELL_OK("echo hpet > source");
	run = SHELL_OK("unshare --mount sh -c 'mount --bind source %s && exec \"$WAKELINE\" record "
		       "--instrumented -- %s plain 10'",
		       "/sys/devices/system/clocksource/clocksource0/current_clocksource",
		       workload_path("hooked"));
	EXPECT_LE(truth_int(run.out, "inside_ns") * 0.99,
		  of(WAKELINE_JSON("funcs"), "nap", "wall_ns"));
	EXPECT_GE(truth_int(run.out, "outside_ns") * 1.01,
		  of(WAKELINE_JSON("funcs"), "nap", "wall_ns"));
}

TEST(a_small_ring_wraps_many_times_and_loses_nothing)
{
	WAKELINE_OK(RECORD, PATIENT, "--thread-buffer", "32K", "--", workload_path("hooked"),
		    "loop", "20000");
	EXPECT_EQ(20000, of(WAKELINE_JSON("funcs"), "leaf", "calls"));
}

TEST(more_threads_come_and_go_than_there_are_rings)
{
	EXPECT_EQ(NR_RINGS + 100,
		  of(funcs_of("threads", strf("%d", NR_RINGS + 100)), "worker", "calls"));
}

TEST(handlers_that_interrupt_a_hook_lose_and_disturb_nothing)
{
	json_t *funcs = funcs_of("signals", "1000");

	EXPECT_EQ(1000, of(funcs, "in_handler", "calls"));
	EXPECT_EQ(truth_int(run.out, "leaves"), of(funcs, "leaf", "calls"));
	EXPECT_EQ(0, unwound(funcs));
}

TEST(handlers_may_jump_out_of_a_hook)
{
	json_t *funcs = funcs_of("escapes", "300");

	EXPECT_EQ(300, of(funcs, "jumps_out", "calls"));
	EXPECT_EQ(300, of(funcs, "jumps_out", "unwound"));
	EXPECT_EQ(300, of(funcs, "after_jumps", "calls"));
	EXPECT_EQ(0, of(funcs, "escapes", "unwound"));
}

TEST(fork_and_exec_keep_every_call)
{
	EXPECT_EQ(2 * 500 + 7, of(funcs_of("forks", "500"), "leaf", "calls"));
}

TEST(a_crash_keeps_the_calls_up_to_it)
{
	run = WAKELINE(RECORD, "--", workload_path("hooked"), "crash", "500");
	EXPECT_EQ(128 + SIGKILL, run.status);
	EXPECT_EQ(500, of(WAKELINE_JSON("funcs"), "leaf", "calls"));
}

TEST(coroutines_keep_their_own_stacks)
{
	json_t *funcs = funcs_of("coroutines", "100");

	EXPECT_EQ(100, of(funcs, "yield", "calls"));
	EXPECT_EQ(101, of(funcs, "resume", "calls"));
	EXPECT_EQ(0, unwound(funcs));
	EXPECT_LT(0, of(funcs, "yield", "blocked_by.suspended"));
}

TEST(a_library_loaded_in_place_of_another_has_its_own_names)
{
	json_t *funcs;

	WAKELINE_OK(RECORD, "--", workload_path("hooked"), "plugins", "3",
		    workload_path("hooked-first.so"), "first_plugin",
		    workload_path("hooked-second.so"), "other_plugin");
	funcs = WAKELINE_JSON("funcs");
	EXPECT_EQ(3, of(funcs, "first_plugin", "calls"));
	EXPECT_EQ(3, of(funcs, "other_plugin", "calls"));
}

TEST(a_sandboxed_program_survives_a_full_ring)
{
	WAKELINE_OK(RECORD, PATIENT, "--thread-buffer", "32K", "--", workload_path("hooked"),
		    "sandboxed", "2000");
	EXPECT_EQ(2000, of(WAKELINE_JSON("funcs"), "leaf", "calls"));
}

static char *open_directory_with(const char *workload)
{
	char *directory = SHELL_OK("d=$(mktemp -d -p /tmp) && cp \"$WAKELINE\" %s $d && "
				   "chmod -R a+rwX $d && printf $d",
				   workload_path(workload))
				  .out;

	if (chdir(directory))
		test_fail("cannot enter %s", directory);
	return directory;
}

TEST(another_user_and_no_privileges_both_work)
{
	char *directory = open_directory_with("hooked");
	json_t *funcs;

	WAKELINE_OK(RECORD, "--user", "nobody", "-o", "root.data", "--", "./hooked", "loop", "9");
	EXPECT_EQ(9, of(WAKELINE_JSON("funcs", "-i", "root.data"), "leaf", "calls"));

	run = RUN_OK("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "./wakeline",
		     "record", "--instrumented", "--heap", "--", "sh", "-c",
		     "./hooked forks 50; :");
	EXPECT_CONTAINS(run.err, "CPU time and waits need root");
	funcs = WAKELINE_JSON("funcs");
	EXPECT_EQ(2 * 50 + 7, of(funcs, "leaf", "calls"));
	EXPECT_EQ(0, of(funcs, "leaf", "cpu_ns"));
	EXPECT_STREQ("sh", j_str(WAKELINE_JSON("heap"), "threads.0.comm"));
	RUN_OK("rm", "-r", directory);
}

static struct child *gated(const char *stall, int64_t *pid)
{
	struct child *recorder = WAKELINE_SPAWN(RECORD, "--max-stall", stall, "--thread-buffer",
						"32K", "--", workload_path("hooked"), "gated",
						"5000");

	*pid = child_truth_int(recorder, "ready");
	return recorder;
}

TEST(a_stopped_collector_delays_the_program_once_and_every_loss_is_counted)
{
	int64_t pid;
	struct child *recorder = gated("50ms", &pid);
	json_t *info;

	kill(recorder->pid, SIGSTOP);
	child_send(recorder, "\n");
	child_wait_for(recorder, "looped=1");
	kill(recorder->pid, SIGCONT);
	child_finish_ok(recorder);
	info = WAKELINE_JSON("info");

	EXPECT_LT(0, lost_to_full_rings(info));
	EXPECT_EQ(2 * (2 * 5000 + 3), j_int(info, "groups.call") + lost_to_full_rings(info));
}

TEST(a_killed_collector_holds_nothing_up_and_leaves_nothing_behind)
{
	int64_t pid;
	struct child *recorder = gated("1000s", &pid);
	char *library = variable_of(pid, "LD_PRELOAD");
	int segment = (int)strtol(variable_of(pid, REGION_VARIABLE), NULL, 16);
	struct shmid_ds status;

	kill(recorder->pid, SIGKILL);
	child_send(recorder, "\n");
	WAIT_UNTIL(
		strstr(test_read_file(strf("/proc/self/fd/%d", recorder->out_fd), NULL), "looped"));
	EXPECT_EQ(0, access(library, R_OK));
	child_finish(recorder);
	WAIT_UNTIL(shmctl(segment, IPC_STAT, &status));

	run = WAKELINE_OK(RECORD, "--", "sh", "-c", "printf $LD_PRELOAD");
	EXPECT_NE(0, access(library, F_OK));
	EXPECT_CONTAINS(run.out, "wakeline-preload");
	EXPECT_NE(0, access(run.out, F_OK));
}

TEST(scribbled_memory_harms_neither_the_collector_nor_the_program)
{
	int64_t pid;
	struct child *recorder = gated("10ms", &pid);
	int segment = (int)strtol(variable_of(pid, REGION_VARIABLE), NULL, 16);
	struct shared_region *region = shmat(segment, NULL, 0);
	size_t words = ring_offset(region->settings.largest_ring, 4) / sizeof(uint64_t);

	for (size_t i = sizeof(region->settings) / sizeof(uint64_t); i < words; i++)
		((uint64_t *)region)[i] = i % 3 ? (uint64_t)random() << 33 ^ random() : RING_OPEN;
	for (int i = 0; i < NR_RINGS; i++)
		region->rings[i].head = random() % SMALLEST_RING;
	shmdt(region);
	child_send(recorder, "\n");
	child_wait_for(recorder, "looped=1");

	EXPECT_CONTAINS(child_finish_ok(recorder).out, "done=1");
	EXPECT_TRUE(j_bool(WAKELINE_JSON("info"), "complete"));
}

TEST(musl_programs_are_recorded_wherever_their_hooks_are)
{
	private_copy(workload_path("empty_hooks-musl.so"));
	for (const char *const *how = ARGV("musl", "musl-own", "musl-static"); *how; how++) {
		json_t *funcs;

		TH_LOG("%s", *how);
		WAKELINE_OK(RECORD, "--",
			    private_copy(workload_path(strf("portable_leaks-hooked-%s", *how))),
			    "plain", "20");
		funcs = WAKELINE_JSON("funcs");
		EXPECT_EQ(20, of(funcs, "direct", "calls"));
		EXPECT_EQ(20, of(funcs, "inlined_leak", "calls"));
		EXPECT_EQ(1, of(funcs, "in_thread", "calls"));
		EXPECT_EQ(0, unwound(funcs));
	}
}

TEST(what_cannot_work_is_explained)
{
	EXPECT_CONTAINS(WAKELINE_OK(RECORD, "--", workload_path("leaky-static"), "forms", "1").err,
			"statically linked");
	EXPECT_FAILS(WAKELINE(RECORD, "--thread-buffer", "1K", "--", "true"), 2, "--thread-buffer");
	EXPECT_FAILS(WAKELINE(RECORD, "-p", strf("%d", getpid())), 2, "needs a command");
	EXPECT_CONTAINS(WAKELINE_OK(RECORD, "--", "true").err, "-finstrument-functions");
}

TEST_HARNESS_MAIN

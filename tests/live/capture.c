// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel side records, and of whom. */
#include <time.h>

#include "recorded/recording.h"
#include "recorded/rounds.h"
#include "test.h"

#define TRACE "wakeline.data"

static json_t *of_thread(json_t *events, int64_t tid, const char *name)
{
	return j_where(j_where_int(events, "", "tid", tid), "", "event", name);
}

TEST(a_command_is_recorded_from_its_exec_to_its_last_switch)
{
	const char *program = workload_path("every_group");
	struct outcome run = WAKELINE("record", "--", program, "data file");
	json_t *events = WAKELINE_LINES("dump"), *info = WAKELINE_JSON("info");
	int64_t pid = truth_int(run.out, "pid");
	json_t *own = j_where_int(events, "", "tid", pid);
	json_t *failed = j_find(of_thread(events, pid, "sys_exit"), "", "path", "/no/such/file");
	json_t *sent = j_where_int(j_where(events, "", "event", "net_dev_queue"), "", "bytes",
				   truth_int(run.out, "message"));
	json_t *received = j_where_int(j_where(events, "", "event", "netif_receive_skb"), "",
				       "bytes", truth_int(run.out, "message"));

	EXPECT_EQ(7, run.status);
	EXPECT_CONTAINS(run.err, strf("%zu events, ", j_len(events, "")));
	EXPECT_TRUE(j_bool(info, "complete"));
	EXPECT_STREQ(test_backend(), j_str(info, "backend"));

	EXPECT_STREQ(strf("%s data file", program),
		     j_str(of_thread(events, pid, "sched_process_exec"), "0.text"));
	/* The loader's first syscall is brk, and nothing of the collector's fork comes before. */
	EXPECT_STREQ("brk", j_str(of_thread(events, pid, "sys_enter"), "0.syscall"));
	EXPECT_EQ(7 << 8, j_int(of_thread(events, pid, "sched_process_exit"), "0.status"));
	EXPECT_STREQ("dead", j_str(own, strf("%zu.prev_state_name", j_len(own, "") - 1)));
	EXPECT_STREQ("renamed", j_str(of_thread(events, pid, "task_rename"), "0.text"));

	EXPECT_EQ(-2, j_int(failed, "ret"));
	EXPECT_CONTAINS(j_str(j_find(of_thread(events, pid, "sys_enter"), "", "syscall", "fsync"),
			      "object_name"),
			"/data file");
	ASSERT_GE(j_len(sent, ""), 1);
	ASSERT_GE(j_len(received, ""), 1);
	EXPECT_EQ(j_int(sent, "0.seq"), j_int(received, "0.seq"));
	EXPECT_CONTAINS(json_dumps(j_get(received, "0"), 0),
			strf("127.0.0.1:%ld", truth_int(run.out, "port")));
	j_find(j_where_int(events, "", "target_tid", pid), "", "cause_name", "timer");
	j_find(events, "", "event", "hrtimer_expire_entry");
}

TEST(only_the_chosen_and_their_future_children_are_recorded)
{
	struct puppet *chosen = puppet_start(NULL), *other = puppet_start(NULL);
	json_t *syscalls, *calls;
	int64_t child;

	use_private_sessions();
	puppet_do(chosen, "syscalls 1");
	WAKELINE_OK("start", "-p", chosen->pid, "-e", "syscall");
	puppet_do(chosen, "syscalls 20");
	puppet_do(other, "syscalls 300");
	puppet_do(other, "child 4000");
	child = truth_int(puppet_do(chosen, "child 50"), "child");
	WAKELINE_OK("stop");

	syscalls = events_named(TRACE, "sys_enter");
	calls = j_where(syscalls, "", "syscall", "getppid");
	EXPECT_EQ(70, j_len(calls, ""));
	EXPECT_EQ(50, j_len(j_where_int(calls, "", "tid", child), ""));
	EXPECT_EQ(0, j_len(j_where_int(syscalls, "", "tid", other->child->pid), ""));
	/* One group was asked for, so that is all that counts. */
	EXPECT_EQ(j_int(WAKELINE_JSON("info"), "events"),
		  j_int(WAKELINE_JSON("info"), "groups.syscall"));
}

TEST(outsiders_that_take_turns_on_a_wanted_cpu_are_all_named)
{
	struct child *one = SPAWN("taskset", "-c", "0", "timeout", "60", "sha256sum", "/dev/zero");
	struct child *two = SPAWN("taskset", "-c", "0", "timeout", "60", "md5sum", "/dev/zero");
	json_t *switches;

	/* At a low priority, it waits through several turns of the others. */
	RUN_OK("taskset", "-c", "0", build_path("wakeline"), "record", "--backend", test_backend(),
	       "-e", "sched", "--", "nice", "-n", "10", workload_path("syscall_loop"),
	       test_in_vm() ? "20000" : "200000");
	child_stop(one, SIGTERM);
	child_stop(two, SIGTERM);

	switches = events_named(TRACE, "sched_switch");
	EXPECT_GT(j_len(j_where(j_where(switches, "", "comm", "sha256sum"), "", "peer_comm",
				"md5sum"),
			"") +
			  j_len(j_where(j_where(switches, "", "comm", "md5sum"), "", "peer_comm",
					"sha256sum"),
				""),
		  0);
}

TEST(a_reused_id_is_two_threads)
{
	struct outcome run = WAKELINE_OK("record", "--", workload_path("identity"), "reuse");
	json_t *both =
		j_where_int(WAKELINE_JSON("threads"), "threads", "tid", truth_int(run.out, "id"));

	EXPECT_EQ(2, j_len(both, ""));
	j_find(both, "", "comm", "first");
	j_find(both, "", "comm", "second");
}

TEST(an_exec_from_a_worker_is_one_continuous_thread)
{
	json_t *threads, *successor;
	struct outcome run;

	RUN_OK("cp", workload_path("identity"), "successor");
	do {
		run = WAKELINE_OK("record", "--", workload_path("identity"), "exec");
		threads = j_where_int(WAKELINE_JSON("threads"), "threads", "pid",
				      truth_int(run.out, "pid"));
		successor = j_find(threads, "", "comm", "successor");
	} while (round_is_spoiled(TRACE, j_int(successor, "unknown_ns")));

	EXPECT_EQ(2, j_len(threads, ""));
	EXPECT_EQ(truth_int(run.out, "pid"), j_int(successor, "tid"));
	/* It has the time from before the exec, and the sleep from after it. */
	EXPECT_GE(j_int(successor, "running_ns"), truth_int(run.out, "cpu_before_ns") * 9 / 10);
	EXPECT_GE(j_int(successor, "blocked_ns"), 150000000);
}

TEST(workers_are_traced_after_the_main_thread_exits)
{
	struct outcome run = WAKELINE_OK("record", "--", workload_path("identity"), "leader-exits");
	json_t *calls = j_where(events_named(TRACE, "sys_enter"), "", "syscall", "getppid");

	EXPECT_EQ(truth_int(run.out, "calls"),
		  j_len(j_where_int(calls, "", "tid", truth_int(run.out, "worker")), ""));
}

#define UNSHARE "unshare", "--pid", "--fork", "--mount-proc", "--time", "--monotonic", "86400"

/* From the sleep's entry to its return, which the program's own measure encloses. */
static int64_t nap_ns(json_t *events, int64_t tid)
{
	return j_int(j_find(of_thread(events, tid, "sys_exit"), "", "syscall", "clock_nanosleep"),
		     "time_ns") -
	       j_int(j_find(of_thread(events, tid, "sys_enter"), "", "syscall", "clock_nanosleep"),
		     "time_ns");
}

TEST(a_tracer_in_namespaces_uses_their_ids_and_true_times)
{
	int64_t before = time(NULL);
	struct outcome run = RUN_OK(UNSHARE, build_path("wakeline"), "record", "--backend",
				    test_backend(), "--", workload_path("identity"), "nap");
	int64_t pid = truth_int(run.out, "own_pid");
	json_t *events = WAKELINE_LINES("dump"), *info = WAKELINE_JSON("info");

	EXPECT_LT(pid, 100);
	EXPECT_GE(nap_ns(events, pid), 200000000);
	EXPECT_LE(nap_ns(events, pid), truth_int(run.out, "nap_ns"));
	j_find(of_thread(events, pid, "sched_switch"), "", "prev_state_name", "dead");
	EXPECT_GE(j_int(info, "start_realtime_ns") / 1000000000, before);
	EXPECT_LE(j_int(info, "start_realtime_ns") / 1000000000, time(NULL));
}

TEST(a_target_in_namespaces_has_the_tracers_ids_and_true_times)
{
	struct outcome run = WAKELINE_OK("record", "--", UNSHARE, workload_path("identity"), "nap");
	int64_t pid = j_int(j_find(WAKELINE_JSON("threads"), "threads", "comm", "identity"), "pid");
	json_t *events = WAKELINE_LINES("dump");

	EXPECT_EQ(1, truth_int(run.out, "own_pid"));
	EXPECT_NE(1, pid);
	j_find_int(events, "", "child_pid", pid);
	EXPECT_GE(nap_ns(events, pid), 200000000);
	EXPECT_LE(nap_ns(events, pid), truth_int(run.out, "nap_ns"));
}

TEST_HARNESS_MAIN

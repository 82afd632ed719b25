// SPDX-License-Identifier: GPL-2.0-only
/* Time that a CPU quota takes comes back as "throttled", as much as the kernel has counted. */
#include "accuracy.h"
#include "path_checks.h"
#include "recorded/cgroups.h"
#include "test.h"

#define V1 "/run/cpu-v1"

/* On the workload's CPU, since the timer that refills the quota stays where it was started. */
static void set_quota(const char *file, const char *value)
{
	SHELL_OK("taskset -c 1 sh -c 'echo %s >%s'", value, file);
}

static char *limited(const char *directory, const char *arguments, const char *output)
{
	return in_cgroup(directory, strf("%s %s", workload_path("stalled"), arguments), output);
}

/*
 * The kernel also counts the time while the thread sleeps, and after it has exited. So the least
 * is from the cpu.stat that the thread printed.
 */
#define EXPECT_THROTTLED(cause, row, at_its_end, in_all)                               \
	EXPECT_PLANTED_BETWEEN(cause, "cpu.stat", in_all, reason_ns(row, "throttled"), \
			       (at_its_end)-j_int(row, "blocked_ns"), in_all)

static int64_t throttled_ns(const char *file)
{
	return number_in_file(file, "throttled_usec ") * 1000;
}

/* One recording has all three, since starting it is most of the cost. */
TEST(a_quota_holds_a_spinner_and_a_sleeper_but_only_once_it_is_reached)
{
	struct child *neighbour =
		SPAWN("taskset", "-c", "1", workload_path("stalled"), "spin", "600000", "1");
	json_t *threads, *row, *evidence, *path;
	int64_t batch, shop;
	struct outcome run;

	cgroup_create("/quotas/batch", "cpu");
	cgroup_create("/quotas/shop/web", "cpu");
	cgroup_create("/quotas/roomy", "cpu");
	set_quota(CGROUPS "/quotas/batch/cpu.max", "20000 200000");
	set_quota(CGROUPS "/quotas/shop/cpu.max", "40000 400000");
	set_quota(CGROUPS "/quotas/roomy/cpu.max", "100000000 1000000");
	run = WAKELINE("record", "--", "sh", "-ec",
		       strf("CPU_STAT=" CGROUPS "/quotas/batch/cpu.stat %s; kill %d;"
			    "CPU_STAT=" CGROUPS "/quotas/shop/cpu.stat %s; %s",
			    limited(CGROUPS "/quotas/batch", "spin 1000 1", "batch"),
			    neighbour->pid,
			    limited(CGROUPS "/quotas/shop/web", "wake 1500", "shop"),
			    limited(CGROUPS "/quotas/roomy", "spin 200 3", "roomy")));
	batch = throttled_ns(CGROUPS "/quotas/batch/cpu.stat");
	shop = throttled_ns(CGROUPS "/quotas/shop/cpu.stat");
	cgroup_remove("/quotas", "cpu");
	ASSERT_EQ(0, run.status) TH_LOG("%s", run.err);
	threads = WAKELINE_JSON("threads");

	row = row_of_output(threads, "batch");
	evidence = main_evidence(row, "throttled");
	path = WAKELINE_JSON("path", "-t", strf("%" PRId64, j_int(row, "tid")));
	EXPECT_THROTTLED("throttled, beside a busy neighbour", row, throttled_ns("batch"), batch);
	EXPECT_EQ(reason_ns(row, "throttled"), reason_ns(path, "throttled"));
	EXPECT_STREQ("/quotas/batch", j_str(row, "cgroup"));
	EXPECT_STREQ("/quotas/batch", j_str(evidence, "name"));
	EXPECT_EQ(20000000, j_int(evidence, "quota_ns"));
	EXPECT_EQ(200000000, j_int(evidence, "period_ns"));
	EXPECT_LACKS(j_str(j_find(path, "summary", "reason", "throttled"), "text"), "held by");

	/* The napper is woken into a queue that its child has got throttled. */
	row = row_of_output(threads, "shop");
	EXPECT_THROTTLED("throttled by an ancestor, at a wake-up", row, throttled_ns("shop"), shop);
	EXPECT_STREQ("/quotas/shop/web", j_str(row, "cgroup"));
	EXPECT_STREQ("/quotas/shop", j_str(main_evidence(row, "throttled"), "name"));

	row = row_of_output(threads, "roomy");
	EXPECT_GT(j_int(row, "runnable_ns"), 0);
	EXPECT_EQ(0, reason_ns(row, "throttled"));
	EXPECT_EQ(0, reason_ns(row, "reclaim") + reason_ns(row, "swap"));
	EXPECT_EQ(0, reason_ns(row, "writeback"));
}

TEST(version_1_has_quotas_and_paths_too)
{
	struct child *sleeper = SPAWN("sleep", "1000");
	struct outcome run, by_path, by_line, by_other;
	int64_t truth;
	json_t *row;

	/* It is busy until version 2's last cgroups are gone. */
	WAIT_UNTIL(!SHELL("mkdir -p " V1 " && mount -t cgroup -o cpu cpu " V1).status);
	SHELL_OK("mkdir " V1 "/old");
	set_quota(V1 "/old/cpu.cfs_period_us", "200000");
	set_quota(V1 "/old/cpu.cfs_quota_us", "20000");
	run = WAKELINE("record", "--", "sh", "-c",
		       strf("CPU_STAT=" V1 "/old/cpu.stat %s",
			    limited(V1 "/old", "spin 1000 1", "old")));
	truth = number_in_file(V1 "/old/cpu.stat", "throttled_time ");
	SHELL_OK("echo %d >" V1 "/old/cgroup.procs", sleeper->pid);
	by_path = WAKELINE("record", "--dry-run", "--cgroup", "/old");
	by_line = SHELL("$WAKELINE record --dry-run --cgroup $(grep :cpu: /proc/%d/cgroup)",
			sleeper->pid);
	by_other = WAKELINE("record", "--dry-run", "--cgroup", "0::/old");
	child_stop(sleeper, SIGKILL);
	SHELL_OK("rmdir " V1 "/old");
	/* Unmounted sooner, the hierarchy would live on and keep its controller. */
	WAIT_UNTIL(!SHELL("awk '$1 == \"cpu\" { exit $3 != 1 }' /proc/cgroups").status);
	SHELL_OK("umount " V1);
	ASSERT_EQ(0, run.status) TH_LOG("%s", run.err);
	row = row_of_output(WAKELINE_JSON("threads"), "old");

	EXPECT_THROTTLED("throttled, cgroup v1", row, number_in_file("old", "throttled_time "),
			 truth);
	EXPECT_STREQ("/old", j_str(row, "cgroup"));
	EXPECT_STREQ("/old", j_str(main_evidence(row, "throttled"), "name"));
	EXPECT_EQ(0, by_path.status);
	EXPECT_EQ(0, by_line.status);
	EXPECT_FAILS(by_other, 1, "is not a cgroup");
}

TEST_HARNESS_MAIN

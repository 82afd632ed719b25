// SPDX-License-Identifier: GPL-2.0-only
/* What is particular to recording with the module. The live and vm suites cover the rest. */
#include "recorded/recording.h"
#include "trace/trace.h"

#include "recorded/module.h"
#include "test.h"

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define MIN_FREE "/proc/sys/vm/min_free_kbytes"
#define SPARE_CPU "/sys/devices/system/cpu/cpu4/online"

static void set(const char *path, const char *value)
{
	test_write_file(path, value, strlen(value));
}

FIXTURE(record)
{
	char *load;
	char *min_free;
};

FIXTURE_SETUP(record)
{
	module_ensure_loaded();
	self->load = private_copy(workload_path("module_load"));
	self->min_free = test_read_file(MIN_FREE, NULL);
}

FIXTURE_TEARDOWN(record)
{
	module_ensure_loaded();
	set(CLOCK_SOURCE, "tsc");
	set(MIN_FREE, self->min_free);
	set(SPARE_CPU, "0");
}

static json_t *getppid_entries(void)
{
	return j_where(WAKELINE_LINES("dump", "-e", "sys_enter"), "", "syscall", "getppid");
}

TEST_F(record, auto_takes_the_module_only_while_it_is_loaded)
{
	struct outcome refused;

	WAKELINE_OK("record", "--backend=auto", "--", "true");
	EXPECT_STREQ("module", j_str(WAKELINE_JSON("info"), "backend"));
	ASSERT_EQ(0, module_unload());
	WAKELINE_OK("record", "--backend=auto", "--", "true");
	EXPECT_STREQ("bpf", j_str(WAKELINE_JSON("info"), "backend"));

	refused = WAKELINE("record", "--backend=module", "--", "true");
	EXPECT_FAILS(refused, 1, "make module");
	EXPECT_CONTAINS(refused.err, "insmod");
}

TEST_F(record, a_ring_that_cannot_be_allocated_is_a_clear_error)
{
	/* Leaves about half of the guest's 2 GiB, less than five of the largest rings. */
	set(MIN_FREE, "600000");
	EXPECT_FAILS(WAKELINE("record", "--backend=module", "--buffer=256M", "--", "true"), 1,
		     "smaller --buffer");
	EXPECT_EQ(0, module_users());
}

/* One recorder runs the other, so both see the whole workload. */
static void record_twice(struct __test_metadata *_metadata, const char *load, const char *outer)
{
	char *probe = strf("%s:counted", load);
	struct outcome run = WAKELINE_OK("record", "--backend", outer, "-F", probe, "-o", "outer",
					 "--", build_path("wakeline"), "record", "--backend=module",
					 "-F", probe, "-o", "inner", "--", load, "calls", "300");
	const char *traces[] = { "outer", "inner" };
	/* The outer one also sees the process before its exec; these come only after it. */
	const char *names[] = { "mmap", "mprotect", "brk", "arch_prctl", "exit_group" };
	char *pid = truth_str(run.out, "pid");
	json_t *syscalls[2];

	for (size_t i = 0; i < ARRAY_SIZE(traces); i++) {
		json_t *funcs = WAKELINE_JSON("funcs", "-i", traces[i]);

		syscalls[i] = WAKELINE_JSON("syscalls", "-i", traces[i], "-p", pid);
		EXPECT_EQ(0, j_int(WAKELINE_JSON("info", "-i", traces[i]), "lost"));
		EXPECT_EQ(300, j_int(j_find(funcs, "functions", "name", "counted"), "calls"));
		EXPECT_EQ(300, j_int(j_find(syscalls[i], "syscalls", "name", "getppid"), "calls"));
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT_EQ(j_int(j_find(syscalls[0], "syscalls", "name", names[i]), "calls"),
			  j_int(j_find(syscalls[1], "syscalls", "name", names[i]), "calls"));
	}
}

TEST_F(record, both_back_ends_at_once_count_the_same)
{
	record_twice(_metadata, self->load, "bpf");
}

TEST_F(record, two_module_recordings_at_once_count_the_same)
{
	record_twice(_metadata, self->load, "module");
}

/* A recording's own times are CLOCK_MONOTONIC. */
static int64_t trace_origin(const char *path)
{
	const struct event *ev;
	struct trace *trace;

	trace = open_trace(path);
	while (trace_next(trace, &ev) > 0)
		continue;
	return trace->origin;
}

/* The workload reads CLOCK_MONOTONIC just before and just after its calls. */
static void expect_times_to_line_up(struct __test_metadata *_metadata, const char *load)
{
	struct outcome run =
		WAKELINE_OK("record", "--backend=module", "--", load, "getppid", "200");
	json_t *calls = getppid_entries();
	int64_t start = trace_origin("wakeline.data");
	const int64_t slack_ns = 1000000;

	ASSERT_EQ(200, j_len(calls, ""));
	EXPECT_GE(start + j_int(calls, "0.time_ns"), truth_int(run.out, "start_ns") - slack_ns);
	EXPECT_LE(start + j_int(calls, "199.time_ns"), truth_int(run.out, "end_ns") + slack_ns);
}

TEST_F(record, cycle_stamps_line_up_with_the_monotonic_clock)
{
	ASSERT_STREQ("tsc\n", test_read_file(CLOCK_SOURCE, NULL));
	expect_times_to_line_up(_metadata, self->load);
}

TEST_F(record, times_line_up_on_another_clock_source)
{
	set(CLOCK_SOURCE, "hpet");
	ASSERT_STREQ("hpet\n", test_read_file(CLOCK_SOURCE, NULL));
	expect_times_to_line_up(_metadata, self->load);
}

TEST_F(record, a_cpu_may_come_and_go_twice)
{
	const char *visit = strf("echo 1 >%s; taskset -c 4 %s getppid 50; echo 0 >%s", SPARE_CPU,
				 self->load, SPARE_CPU);

	WAKELINE_OK("record", "--backend=module", "--", "sh", "-ec", strf("%s; %s", visit, visit));
	EXPECT_EQ(100, j_len(j_where_int(getppid_entries(), "", "cpu", 4), ""));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fresh kernel traces from trace-cmd, perf and LTTng. Each case boots a guest
 * to record three_waits, and reads the result here, where that is quick.
 */
#include "test.h"

static char *record(const char *tracer, const char *kernel)
{
	RUN_OK(source_path("tools/vmrun"), "--kernel", kernel, "--disks", "--",
	       source_path("tests/workloads/other-tracers.sh"), tracer,
	       workload_path("three_waits"));
	return test_read_file("truth", NULL);
}

static int64_t sleep_on_path(json_t *path, int64_t tid)
{
	return j_sum(j_where(j_where_int(path, "segments", "tid", tid), "", "state", "timer"), "",
		     "end_ns") -
	       j_sum(j_where(j_where_int(path, "segments", "tid", tid), "", "state", "timer"), "",
		     "start_ns");
}

/* The child's clock readings enclose its sleep, and also its wait for a CPU afterwards. */
static void expect_sleep(struct __test_metadata *_metadata, json_t *path, const char *truth,
			 const char *child, const char *comm)
{
	int64_t tid = truth_int(truth, strf("%s_tid", child));
	int64_t slept = truth_int(truth, strf("%s_slept_ns", child));
	json_t *thread = j_find_int(path, "by_thread", "tid", tid);

	EXPECT_STREQ(comm, j_str(thread, "comm"));
	EXPECT_GE(j_int(thread, "ns"), slept);
	EXPECT_LE(sleep_on_path(path, tid), slept);
}

static json_t *expect_story(struct __test_metadata *_metadata, const char *truth, const char *input)
{
	json_t *info = WAKELINE_JSON("info", "-i", input);
	json_t *path = WAKELINE_JSON("path", "-i", input, "-t", truth_str(truth, "tid"));
	json_t *mark = j_find(WAKELINE_JSON("syscalls", "-i", input, "-t", truth_str(truth, "tid")),
			      "syscalls", "name", "getpgid");

	TH_LOG("%s", input);
	EXPECT_TRUE(j_bool(info, "complete"));
	EXPECT_EQ(0, j_int(info, "lost"));
	EXPECT_EQ(truth_int(truth, "marks"), j_int(mark, "calls"));
	EXPECT_EQ(truth_int(truth, "marks"), j_int(mark, "errors"));
	EXPECT_EQ(truth_int(truth, "written"),
		  j_sum(WAKELINE_JSON("io", "-i", input), "devices", "written_bytes"));
	expect_sleep(_metadata, path, truth, "pipe", "pipe a-1 \xc3\xa9");
	expect_sleep(_metadata, path, truth, "sock", "sock [0] b:2");
	EXPECT_GT(j_int(path, "by_state.timer"), 0);
	EXPECT_GT(j_int(path, "by_state.disk"), 0);
	return info;
}

static int64_t events_in(const char *input)
{
	return j_int(WAKELINE_JSON("info", "-i", input), "events");
}

TEST(ftrace_in_every_form)
{
	const char *const forms[] = { "ftrace.txt", "latency.txt", "report.txt", "old.dat" };
	char *truth = record("ftrace", "6.12");
	int64_t events = j_int(expect_story(_metadata, truth, "trace.dat"), "events");
	json_t *cut;

	SHELL_OK("trace-cmd report -t >report.txt");
	SHELL_OK("trace-cmd convert -i trace.dat -o old.dat --file-version 6 --compression none");
	for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++)
		EXPECT_EQ(events, j_int(expect_story(_metadata, truth, forms[i]), "events"));

	SHELL_OK("truncate -s -4097 old.dat && truncate -s -4097 trace.dat");
	cut = WAKELINE_JSON("info", "-i", "old.dat");
	EXPECT_FALSE(j_bool(cut, "complete"));
	EXPECT_LT(j_int(cut, "events"), events);
	EXPECT_GT(j_int(cut, "events"), events - 500);
	EXPECT_FAILS(WAKELINE("info", "-i", "trace.dat"), 1, "damaged");
}

TEST(perf_data_and_its_text)
{
	char *truth = record("perf", "6.12");
	json_t *info = expect_story(_metadata, truth, "perf.data");

	EXPECT_STREQ("perf", j_str(info, "backend"));
	EXPECT_GT(j_int(info, "start_realtime_ns"), 0);
	EXPECT_EQ(atoi(SHELL_OK("perf script -i perf.data -f --ns | tee script.txt | wc -l").out),
		  events_in("perf.data"));
	EXPECT_EQ(events_in("perf.data"),
		  j_int(expect_story(_metadata, truth, "script.txt"), "events"));

	SHELL_OK("truncate -s 50000 perf.data");
	EXPECT_FAILS(WAKELINE("info", "-i", "perf.data"), 1, "perf script cannot read it");
}

TEST(lttng_with_descriptors_and_device_names)
{
	char *truth, *path;

	child_finish_ok(SPAWN(source_path("tools/lttng-modules")));
	truth = record("lttng", "6.1");
	expect_story(_metadata, truth, "lttng");
	j_find(WAKELINE_JSON("io", "-i", "lttng"), "devices", "name", "vda");
	path = WAKELINE_OK("path", "-i", "lttng", "-t", truth_str(truth, "tid"), "--json").out;
	EXPECT_CONTAINS(path, "/dev/dm-0");
	EXPECT_CONTAINS(WAKELINE_OK("dump", "-i", "lttng", "-e", "sys_enter").out,
			strf("object=\"tcp 127.0.0.1:%s > ", truth_str(truth, "client_port")));
}

TEST_HARNESS_MAIN

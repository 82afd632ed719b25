// SPDX-License-Identifier: GPL-2.0-only
/*
 * Public traces that other people recorded, against Trace Compass's published
 * answers and against figures computed from babeltrace2's text.
 */
#include "test.h"

#define SAMPLE(name) source_path("../shared/traces/" name)
#define NEED_SAMPLES()                   \
	if (access(SAMPLE("apt"), R_OK)) \
	SKIP(return, "the sample traces are not beside the source tree")

static int64_t path_length(json_t *path)
{
	return j_int(path, "end_ns") - j_int(path, "start_ns");
}

/* Within 0.1% of the path's length. */
#define EXPECT_SHARE(path, expected, seen) \
	EXPECT_WITHIN(expected, seen, 0.1 * path_length(path) / (expected))

static json_t *wakeup_path(const char *input, const char *tid)
{
	return WAKELINE_JSON("path", "-i", input, "-t", tid, "--wakeups-only");
}

TEST(apt_path_agrees_with_trace_compass)
{
	static const struct {
		int tid;
		const char *comm;
		int64_t ns;
	} shares[] = {
		{ 2724, "apt", 2067248505 },	   { 3255, "apt-check", 1288381158 },
		{ 2729, "http", 154735527 },	   { 2731, "dpkg-preconfigu", 125336727 },
		{ 2743, "dpkg", 103386158 },	   { 2738, "apt-extracttemp", 93609609 },
		{ 197, "jbd2/sda1-8", 85045548 },  { 2753, "dpkg", 42943859 },
		{ 3256, "lsb_release", 36172725 }, { 2742, "dpkg", 26104002 },
		{ 2755, "mandb", 21720671 },	   { 5, "kworker/u4:0", 15173258 },
	};
	json_t *path;

	NEED_SAMPLES();
	path = wakeup_path(SAMPLE("apt"), "2724");
	for (size_t i = 0; i < sizeof(shares) / sizeof(*shares); i++) {
		json_t *thread = j_find_int(path, "by_thread", "tid", shares[i].tid);

		EXPECT_STREQ(shares[i].comm, j_str(thread, "comm"));
		EXPECT_SHARE(path, shares[i].ns, j_int(thread, "ns"));
	}
}

TEST(wget_path_is_all_its_own)
{
	json_t *path;

	NEED_SAMPLES();
	path = wakeup_path(SAMPLE("wget"), "12243");
	EXPECT_SHARE(path, 235324244, j_int(j_find_int(path, "by_thread", "tid", 12243), "ns"));
	EXPECT_SHARE(path, 45984329, j_int(path, "by_state.disk"));
	EXPECT_SHARE(path, 185125286, j_int(path, "by_state.network"));
	EXPECT_SHARE(path, 3847824, j_int(path, "by_state.running"));
	EXPECT_SHARE(path, 366805, j_int(path, "by_state.runnable"));
	/* Its first packet waited for an ARP reply. */
	EXPECT_CONTAINS(WAKELINE_OK("path", "-i", SAMPLE("wget"), "-t", "12243").out,
			"tcp 132.207.72.44:40964 > 132.207.72.55:80");
}

static char *glxgears_stack(const char *time)
{
	json_t *at = WAKELINE_JSON("at", time, "-i", SAMPLE("glxgears"), "--symbols",
				   SAMPLE("glxgears.nm.txt"));

	return json_dumps(j_array(j_find_int(at, "threads", "tid", 16073), "stack"), JSON_COMPACT);
}

TEST(glxgears_stacks)
{
	NEED_SAMPLES();
	EXPECT_STREQ("[\"make_window\",\"main\"]", glxgears_stack("3088419ns"));
	EXPECT_STREQ("[\"gear\",\"init\",\"main\"]", glxgears_stack("173088419ns"));
}

TEST(cat_calls_take_their_cpus_thread)
{
	json_t *funcs, *main_call, *next_line;

	NEED_SAMPLES();
	funcs = WAKELINE_JSON("funcs", "-i", SAMPLE("cat"), "--symbols", SAMPLE("cat.nm.txt"));
	main_call = j_find(funcs, "functions", "name", "main");
	next_line = j_find(funcs, "functions", "name", "next_line_num");
	EXPECT_EQ(18708, j_int(main_call, "slowest_tid"));
	EXPECT_EQ(84188122, j_int(main_call, "wall_ns"));
	EXPECT_WITHIN(3478348, j_int(main_call, "cpu_ns"), 1);
	EXPECT_EQ(822, j_int(next_line, "calls"));
	EXPECT_EQ(734029, j_int(next_line, "wall_ns"));
	EXPECT_WITHIN(417668, j_int(next_line, "cpu_ns"), 1);

	funcs = WAKELINE_JSON("funcs", "-i", SAMPLE("cat/cat-kernel"), "-i", SAMPLE("cat/cat-ust"),
			      "--symbols", SAMPLE("cat.nm.txt"), "-t", "18708");
	EXPECT_WITHIN(3478348, j_int(j_find(funcs, "functions", "name", "main"), "cpu_ns"), 1);
}

static void expect_ls(struct __test_metadata *_metadata, json_t *funcs, json_t *heap)
{
	json_t *print = j_find(funcs, "functions", "name", "print_long_format");

	EXPECT_EQ(5915, j_sum(funcs, "functions", "calls"));
	EXPECT_EQ(24900999, j_int(j_find(funcs, "functions", "name", "main"), "wall_ns"));
	EXPECT_EQ(63, j_int(print, "calls"));
	EXPECT_EQ(21139995, j_int(print, "wall_ns"));
	EXPECT_EQ(2537, j_sum(heap, "stacks", "live_count"));
	EXPECT_EQ(152231, j_int(heap, "live_bytes"));
}

TEST(ls_calls_and_heap_also_after_converting)
{
	NEED_SAMPLES();
	expect_ls(_metadata,
		  WAKELINE_JSON("funcs", "-i", SAMPLE("ls"), "--symbols", SAMPLE("ls.nm.txt")),
		  WAKELINE_JSON("heap", "-i", SAMPLE("ls")));
	WAKELINE_OK("convert", "-i", SAMPLE("ls"), "--symbols", SAMPLE("ls.nm.txt"), "-o",
		    "ls.data");
	expect_ls(_metadata, WAKELINE_JSON("funcs", "-i", "ls.data"),
		  WAKELINE_JSON("heap", "-i", "ls.data"));
}

TEST(converting_keeps_the_path)
{
	NEED_SAMPLES();
	WAKELINE_OK("convert", "-i", SAMPLE("apt"), "-o", "apt.data");
	EXPECT_TRUE(json_equal(j_get(wakeup_path(SAMPLE("apt"), "2724"), "by_thread"),
			       j_get(wakeup_path("apt.data", "2724"), "by_thread")));
}

TEST(android_ftrace_text)
{
	json_t *syscalls;

	NEED_SAMPLES();
	EXPECT_EQ(143, j_int(WAKELINE_JSON("info", "-i", SAMPLE("ftrace.txt")), "events"));
	syscalls = WAKELINE_JSON("syscalls", "-i", SAMPLE("ftrace.txt"));
	EXPECT_EQ(atoi(SHELL_OK("grep -c 'sys_enter: NR 240 ' %s", SAMPLE("ftrace.txt")).out),
		  j_int(j_find(syscalls, "syscalls", "name", "futex"), "calls"));
}

TEST(a_folders_traces_merge_only_if_their_clocks_are_related)
{
	NEED_SAMPLES();
	SHELL_OK("mkdir one two && ln -s %s %s one && ln -s %s %s two", SAMPLE("ls"),
		 SAMPLE("cat/cat-ust"), SAMPLE("ls"), SAMPLE("glxgears"));
	EXPECT_EQ(5915 + 849, j_sum(WAKELINE_JSON("funcs", "-i", "one"), "functions", "calls"));
	EXPECT_FAILS(WAKELINE("funcs", "-i", "two"), 1, "two/glxgears and two/ls");
}

TEST(a_cut_kernel_trace_gives_what_is_left)
{
	json_t *whole, *cut;

	NEED_SAMPLES();
	SHELL_OK("cp -r --no-preserve=mode %s cut && truncate -s 200001 cut/k_3",
		 SAMPLE("wget/kernel"));
	whole = WAKELINE_JSON("info", "-i", SAMPLE("wget"));
	cut = WAKELINE_JSON("info", "-i", "cut");
	EXPECT_FALSE(j_bool(cut, "complete"));
	/* That is a fifth of the bytes. */
	EXPECT_WITHIN(0.85 * j_int(whole, "events"), j_int(cut, "events"), 12);
}

TEST_HARNESS_MAIN

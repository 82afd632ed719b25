// SPDX-License-Identifier: GPL-2.0-only
/* The frames of --heap's stacks: debug information in each of its forms, and stacks that are hard. */
#include <sched.h>
#include <sys/resource.h>

#include "recorded/heap.h"
#include "symbols/image.h"
#include "test.h"

#define SOURCE source_path("tests/workloads/portable_leaks.c")

static long line_of(const char *text)
{
	return strtol(SHELL_OK("grep -nF '%s' %s", text, SOURCE).out, NULL, 10);
}

static void build(const char *compiler)
{
	SHELL_OK("rm -f app*; %s -O2 -g -fno-builtin -pthread -c -o app.o %s && gcc -o app app.o",
		 compiler, SOURCE);
}

static json_t *leak_of_app(void)
{
	WAKELINE_OK("record", "--heap", "-e", "sched", "--", "./app", "plain", "3");
	return j_find_int(WAKELINE_JSON("heap"), "stacks", "live_bytes", 3000);
}

#define EXPECT_ALL_FRAMES(found)                                                         \
	do {                                                                             \
		json_t *stack = (found);                                                 \
                                                                                         \
		EXPECT_CONTAINS(stack_text(stack), "inlined_leak<direct<plain<main<");   \
		EXPECT_EQ(line_of("malloc(1000)"), j_int(stack, "locations.0.line"));    \
		EXPECT_EQ(line_of("inlined_leak();"), j_int(stack, "locations.1.line")); \
		EXPECT_CONTAINS(j_str(stack, "locations.1.file"), "portable_leaks.c");   \
	} while (0)

TEST(split_and_compressed_dwarf_give_every_frame_and_line)
{
	static const char *const ways[][2] = {
		{ "gcc -gsplit-dwarf", ":" },
		{ "clang -gsplit-dwarf -gz", ":" },
		{ "gcc -gsplit-dwarf -gdwarf-4", "dwp -e app -o app.dwp && rm app.dwo" },
		{ "clang -gsplit-dwarf -gdwarf-5",
		  "echo 'int other(int n) { return n; }' | clang -g -gsplit-dwarf -gdwarf-5 -xc -c "
		  "-o app2.o - && llvm-dwp app2.dwo app.dwo -o app.dwp && rm *.dwo" },
		{ "gcc",
		  "objcopy --compress-debug-sections=zstd app && readelf -t app | grep ZSTD" },
		{ "gcc -gsplit-dwarf", "objcopy --compress-debug-sections=zstd app && "
				       "objcopy --compress-debug-sections=zstd app.dwo" },
	};

	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
		TH_LOG("%s; %s", ways[i][0], ways[i][1]);
		build(ways[i][0]);
		SHELL_OK("%s", ways[i][1]);
		EXPECT_ALL_FRAMES(leak_of_app());
	}
}

TEST(a_dwo_of_another_build_or_a_pipe_in_its_place_is_not_used)
{
	build("gcc -gsplit-dwarf");
	SHELL_OK("gcc -O0 -g -gsplit-dwarf -c -o other.o %s && mv other.dwo app.dwo", SOURCE);
	EXPECT_STREQ("direct", j_str(leak_of_app(), "frames.0"));
	SHELL_OK("rm app.dwo && mkfifo app.dwo");
	EXPECT_STREQ("direct", j_str(leak_of_app(), "frames.0"));
}

static void use_server(int port, const char *cache)
{
	setenv("DEBUGINFOD_URLS", strf("http://127.0.0.1:%d", port), 1);
	setenv("DEBUGINFOD_CACHE_PATH", scratch_path(cache), 1);
	setenv("no_proxy", "127.0.0.1", 1);
}

TEST(debuginfod_is_asked_before_the_recording_and_at_reading)
{
	json_t *leak;

	/* This server cannot be told where to listen, so it gets a network with only loopback. */
	if (unshare(CLONE_NEWNET))
		test_fail("unshare: %m");
	RUN_OK("ip", "link", "set", "lo", "up");
	build("gcc");
	SHELL_OK("mkdir served && objcopy --only-keep-debug app served/app.debug && strip app");
	SPAWN("debuginfod", "-F", "-c1", "-C2", "-d", ":memory:", "-p", "8002", "served");
	use_server(8002, "probe-cache");
	WAIT_UNTIL(!SHELL("rm -rf probe-cache; debuginfod-find debuginfo ./app").status);

	use_server(8002, "cache");
	WAKELINE_OK("record", "--heap", "-e", "sched", "--", "./app", "plain", "3");
	unsetenv("DEBUGINFOD_URLS");
	EXPECT_ALL_FRAMES(j_find_int(WAKELINE_JSON("heap"), "stacks", "live_bytes", 3000));

	/* A file that turns up during the recording is not asked for then. */
	use_server(8002, "second-cache");
	setenv("APP", "./app", 1);
	WAKELINE_OK("record", "--heap", "-e", "sched", "--", "sh", "-c", "$APP plain 3");
	EXPECT_STREQ("", SHELL("find second-cache -name debuginfo -size +0").out);
	SHELL_OK("rm app");
	leak = j_find_int(WAKELINE_JSON("heap"), "stacks", "live_bytes", 3000);
	EXPECT_CONTAINS(stack_text(leak), "direct<plain<main<");
	EXPECT_EQ(line_of("inlined_leak();"), j_int(leak, "locations.0.line"));
}

TEST(a_stack_leads_from_a_sigaltstack_down_to_main)
{
	for (const char *const *build = ARGV("portable_leaks", "portable_leaks-musl"); *build;
	     build++) {
		json_t *heap = heap_of(LAUNCHED, *build, "signal", "5");
		json_t *stack = j_find(heap, "stacks", "frames.0", "handler");

		EXPECT_EQ(5, j_int(stack, "live_count"));
		EXPECT_CONTAINS(stack_text(stack), "<interrupted<main<");
		EXPECT_FALSE(j_bool(stack, "truncated"));
	}
}

TEST(a_handler_that_allocates_after_a_stack_overflow_survives)
{
	for (const char *const *where = ARGV("overflow", "thread"); *where; where++) {
		json_t *heap = heap_of(LAUNCHED, "odd_stacks", *where, "1");

		EXPECT_EQ(321, BYTES(heap, "leak<on_overflow<"));
		EXPECT_EQ(321, stacks_sum_through(heap, "<recurse<recurse<", "live_bytes"));
	}
}

TEST(a_sigaltstack_whose_memory_is_gone_is_not_read)
{
	EXPECT_EQ(321, BYTES(heap_of(LAUNCHED, "odd_stacks", "reuse", "1"), "leak<"));
}

TEST(a_stack_that_is_cut_says_so_in_every_output)
{
	for (int how = LAUNCHED; how <= ATTACHED; how++) {
		json_t *heap = heap_of(how, "portable_leaks", "deep", "100");

		EXPECT_EQ(0, stacks_sum_through(heap, "[truncated]", "live_count"));
		EXPECT_EQ(20, stacks_sum_through(heap, "<deep<main<", "live_count"));
		heap = heap_of(how, "portable_leaks", "deep", "200");
		EXPECT_EQ(20, stacks_sum_through(heap, "descend<[truncated]<", "live_count"));
		EXPECT_TRUE(j_bool(j_find_int(heap, "stacks", "live_count", 20), "truncated"));
	}
	EXPECT_CONTAINS(WAKELINE_OK("heap").out, "more, then [truncated]");
	EXPECT_CONTAINS(WAKELINE_OK("dump").out, "descend < [truncated]");
	WAKELINE_OK("convert", "-o", "copy.data");
	EXPECT_CONTAINS(WAKELINE_OK("heap", "-i", "copy.data", "--depth", "0").out, "[truncated]");
}

TEST(more_binaries_than_descriptors_all_keep_their_stacks)
{
	const int copies = 200;
	json_t *heap;

	SHELL_OK("for i in $(seq %d); do cp %s copy$i; done", copies,
		 workload_path("portable_leaks"));
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 160, 160 });
	WAKELINE_OK("record", "--heap", "-e", "sched", "--", "sh", "-c",
		    strf("for i in $(seq %d); do ./copy$i plain 1; done", copies));
	heap = WAKELINE_JSON("heap");
	EXPECT_EQ(copies, BLOCKS(heap, "inlined_leak<direct<plain<main<"));
	EXPECT_EQ(0, stacks_sum_through(heap, "[truncated]", "live_count"));
}

TEST(an_image_that_was_closed_reads_on_after_its_file_is_deleted)
{
	struct image *images[100];
	const char *file;
	u64 address;
	u32 line;

	for (int i = 0; i < 100; i++) {
		MUST(image_open(private_copy(workload_path("portable_leaks")), &images[i]));
		unlink("portable_leaks");
		images_close_idle();
	}
	EXPECT_GT(60, strtol(SHELL_OK("ls /proc/%d/fd | wc -l", getpid()).out, NULL, 10));
	address = names_find(image_functions(images[0]), "in_thread")->address;
	ASSERT_TRUE(image_source_line(images[0], address, &file, &line));
	EXPECT_CONTAINS(
		SHELL_OK("addr2line -e %s %" PRIx64, workload_path("portable_leaks"), address).out,
		strf("%s:%u\n", file, line));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* How a trace may arrive: compressed, through a pipe, inside a page, or in a foreign format. */
#include "test.h"
#include "written/story.h"

#define SWITCHES 2000

/* With this after each line. */
static char *switches(const char *line_end)
{
	GString *text = g_string_new(NULL);

	g_string_append_printf(text, "# tracer: nop%s\n", line_end);
	for (int i = 0; i < SWITCHES; i++)
		g_string_append_printf(
			text,
			"  app-%d [000] d..3 5.%06d: sched_switch: prev_comm=app prev_pid=%d "
			"prev_prio=120 prev_state=S ==> next_comm=app next_pid=%d next_prio=120%s\n",
			100 + i % 2, i * 100, 100 + i % 2, 101 - i % 2, line_end);
	return text->str;
}

static void write_text(const char *path, const char *text)
{
	test_write_file(path, text, strlen(text));
}

static bool is_whole(json_t *info)
{
	return j_int(info, "events") == SWITCHES && j_bool(info, "complete");
}

TEST(compressed_and_piped_inputs_give_the_same_answers)
{
	write_text("text", switches(""));
	script_save(story_create("server"), "data");
	for (const char *const *file = ARGV("text", "data"); *file; file++) {
		char *expected = WAKELINE_OK("threads", "-i", *file).out;

		for (const char *const *pack = ARGV("cat", "gzip", "xz", "zstd", "bzip2"); *pack;
		     pack++) {
			TH_LOG("%s %s", *pack, *file);
			SHELL_OK("%s <%s >packed", *pack, *file);
			EXPECT_STREQ(expected, WAKELINE_OK("threads", "-i", "packed").out);
			EXPECT_STREQ(expected,
				     SHELL_OK("cat packed | \"$WAKELINE\" threads -i -").out);
		}
		/* A merge opens each input more than once. */
		EXPECT_STREQ(WAKELINE_OK("threads", "-i", *file, "-i", *file).out,
			     SHELL_OK("cat %s | \"$WAKELINE\" threads -i /dev/stdin -i packed",
				      *file)
				     .out);
	}
	EXPECT_FAILS(SHELL(": | \"$WAKELINE\" info -i -"), 1, "is empty");
	SHELL_OK("truncate -s 4096 rotated && cat text >>rotated");
	EXPECT_TRUE(is_whole(WAKELINE_JSON("info", "-i", "rotated")));
}

TEST(a_compressed_file_that_is_cut_is_incomplete)
{
	json_t *info;

	write_text("text", switches(""));
	SHELL_OK("gzip text && truncate -s -500 text.gz");
	info = WAKELINE_JSON("info", "-i", "text.gz");
	EXPECT_FALSE(j_bool(info, "complete"));
	EXPECT_GT(j_int(info, "events"), SWITCHES / 4);
	EXPECT_LT(j_int(info, "events"), SWITCHES);
}

#define BLOCK "  <script class=\"trace-data\" type=\"application/text\">\n"

TEST(a_systrace_page_gives_its_kernel_events)
{
	char *viewer = strf("<!DOCTYPE html>\n<script>\n%s\n%s\n</script>\n",
			    g_strnfill(300000, 'x'),
			    g_strdelimit(g_strnfill(300000, 'x'), "x", '\n'));
	char *page = strf("%s" BLOCK "PROCESS DUMP\nUSER PID\nroot 1\n</script>\n" BLOCK
			  "%s  </script>\n" BLOCK "{\"traceEvents\": []}</script>\n</html>\n",
			  viewer, switches(""));

	write_text("page", page);
	EXPECT_TRUE(is_whole(WAKELINE_JSON("info", "-i", "page")));
	write_text("old", strf("%s<script>\n  var linuxPerfData = \"\\\n%s\\n\";\n</script>\n",
			       viewer, switches("\\n\\")));
	EXPECT_TRUE(is_whole(WAKELINE_JSON("info", "-i", "old")));
	write_text("agents", strf("%s" BLOCK "{\"traceEvents\": [%s]}  </script>\n</html>\n", page,
				  g_strnfill(300000, ' ')));
	EXPECT_TRUE(is_whole(WAKELINE_JSON("info", "-i", "agents")));
	SHELL_OK("head -n -100 page >cut");
	EXPECT_FALSE(j_bool(WAKELINE_JSON("info", "-i", "cut"), "complete"));
	write_text("other", viewer);
	EXPECT_FAILS(WAKELINE("info", "-i", "other"), 1, "not a trace");
}

TEST(a_format_that_is_not_read_is_named)
{
	static const char *const exports[][2] = {
		{ "perfetto", "a Perfetto trace" }, { "chrome", "a Chrome JSON trace" },
		{ "pprof", "a pprof profile" },	    { "folded", "folded stacks" },
		{ "sqlite", "an SQLite database" },
	};

	script_save(story_create("server"), "wakeline.data");
	for (size_t i = 0; i < ARRAY_SIZE(exports); i++) {
		WAKELINE_OK("export", "--format", exports[i][0], "-o", exports[i][0]);
		EXPECT_FAILS(WAKELINE("info", "-i", exports[i][0]), 1, exports[i][1]);
	}
	SHELL_OK("mkdir calls && touch calls/task.txt calls/info");
	EXPECT_FAILS(WAKELINE("info", "-i", "calls"), 1, "uftrace");
	write_text("syscalls", "4711  openat(AT_FDCWD, \"/etc/hosts\", O_RDONLY) = 3\n");
	EXPECT_FAILS(WAKELINE("info", "-i", "syscalls"), 1, "strace");
	write_text("letter", "\nDear reader,\n\nthis is no trace.\n");
	EXPECT_FAILS(WAKELINE("info", "-i", "letter"), 1, "not a trace");
}

static void put_number(GString *out, u64 value, size_t bytes)
{
	g_string_append_len(out, (const char *)&value, (gssize)bytes);
}

static void put_sized(GString *out, const char *text, size_t size_bytes)
{
	put_number(out, strlen(text), size_bytes);
	g_string_append(out, text);
}

#define FIELD(declaration, offset, size) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define COMMON_FIELDS                                                     \
	"format:\n" FIELD("unsigned short common_type", 0, 2)             \
		FIELD("unsigned char common_flags", 2, 1)                 \
			FIELD("unsigned char common_preempt_count", 3, 1) \
				FIELD("int common_pid", 4, 4) "\n"

/* Version 6, with one CPU, on which thread 42 calls trace_printk() and trace_puts(). */
static void write_trace_dat(void)
{
	static const u64 records[] = {
		/* Each header is 32 bits: the time since the last, and the length in words. */
		/* NOLINTNEXTLINE */
		6 | UINT64_C(42) << 32, 0xffffffff81000010,
		0xffffffff82000000,	7,
		0xffff888001234560,	14 | UINT64_C(42) << 32,
		0xffffffff81000010,	0xffffffff82000100,
	};
	GString *out = g_string_new_len("\x17\x08\x44tracing6\0\0\x08\0\x10\0\0header_page", 30);

	put_sized(out,
		  FIELD("u64 timestamp", 0, 8) FIELD("local_t commit", 8, 8)
			  FIELD("int overwrite", 8, 1) FIELD("char data", 16, 4080),
		  8);
	g_string_append_len(out, "header_event", 13);
	put_sized(out, "#\n", 8);
	put_number(out, 2, 4);
	put_sized(out,
		  "name: bprint\nID: 6\n" COMMON_FIELDS FIELD("unsigned long ip", 8, 8)
			  FIELD("const char * fmt", 16, 8)
				  FIELD("u32 buf[]", 24,
					0) "\nprint fmt: \"%ps: %s\", (void *)REC->ip, REC->fmt\n",
		  8);
	put_sized(out,
		  "name: bputs\nID: 14\n" COMMON_FIELDS FIELD("unsigned long ip", 8, 8)
			  FIELD("const char * str", 16,
				8) "\nprint fmt: \"%ps: %s\", (void *)REC->ip, REC->str\n",
		  8);
	put_number(out, 0, 4);
	put_sized(out, "ffffffff81000000 T driver_poll\nffffffff81001000 T driver_end\n", 4);
	put_sized(
		out,
		"0xffffffff82000000 : \"queue %lu at %lx\\n\"\n0xffffffff82000100 : \"idle\\n\"\n",
		4);
	put_sized(out, "42 worker\n", 8);
	put_number(out, 1, 4);
	g_string_append_len(out, "flyrecord", 10);
	put_number(out, 4096, 8);
	put_number(out, 4096, 8);
	while (out->len < 4096)
		put_number(out, 0, 1);
	put_number(out, NSEC_PER_SEC, 8);
	put_number(out, 2 * sizeof(u32) + sizeof(records), 8);
	put_number(out, 10, 4);
	g_string_append_len(out, (const char *)records, 40);
	put_number(out, 1000 << 5 | 6, 4);
	g_string_append_len(out, (const char *)(records + 5), 24);
	while (out->len < 8192)
		put_number(out, 0, 1);
	test_write_file("trace.dat", out->str, out->len);
}

TEST(trace_printk_lines_are_kept_without_kernel_addresses)
{
	write_trace_dat();
	SHELL_OK("trace-cmd report >report.txt && gzip -k trace.dat");
	for (const char *const *file = ARGV("trace.dat", "trace.dat.gz", "report.txt"); *file;
	     file++) {
		char *dump = WAKELINE_OK("dump", "-i", *file).out;

		EXPECT_CONTAINS(dump, "queue 7 at (address)");
		EXPECT_CONTAINS(dump, "text=idle");
		EXPECT_CONTAINS(dump, "worker/42");
	}
	write_text("text",
		   "# tracer: nop\n"
		   " worker-42 [000] ..... 5.000001: bprint: f: at_FFFF888001234560\n"
		   " worker-42 [000] ..... 5.000002: bprint: f: B|42|job 0xffff888001234560\n");
	EXPECT_STREQ("at_(address)\njob (address)\n",
		     SHELL_OK("\"$WAKELINE\" dump --json -i text | "
			      "grep -o '\\(at_\\|job \\)[^\"]*' | uniq")
			     .out);
}

TEST(a_thousand_copies_merge_to_one_with_few_descriptors)
{
	script_save(story_create("server"), "trace");
	for (const char *const *verb = ARGV("threads", "funcs", "syscalls"); *verb; verb++)
		EXPECT_STREQ(
			WAKELINE_OK(*verb, "-i", "trace").out,
			SHELL_OK("ulimit -n 64; \"$WAKELINE\" %s $(yes -- -itrace | head -1100)",
				 *verb)
				.out);
}

TEST_HARNESS_MAIN

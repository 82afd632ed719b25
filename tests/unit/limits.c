// SPDX-License-Identifier: GPL-2.0-only
/* Inputs at and past the limits of Documentation/limits.md, under a cap on memory and CPU time. */
#include "symbols/names.h"
#include "test.h"
#include "written/events.h"

/* A sanitizer reserves terabytes, and is several times slower. */
#ifdef __SANITIZE_ADDRESS__
#define CAPS "ulimit -t 200"
#else
#define CAPS "ulimit -t 30; ulimit -d 1048576"
#endif

#define CAPPED(arguments) SHELL(CAPS "; exec \"$WAKELINE\" %s", arguments)
#define CAPPED_OK(arguments) SHELL_OK(CAPS "; exec \"$WAKELINE\" %s", arguments)
#define CAPPED_JSON(arguments) j_parse(CAPPED_OK(arguments " --json").out)

#define FTRACE_LINE "  app-%d [000] ..... 100.000001: "

/* Small stacks, so that a recursion as deep as the input would show. */
static void ask_everything(void)
{
	for (const char *const *question =
		     ARGV("report", "funcs", "funcs --tree", "funcs --tree --json", "path -t 7",
			  "threads", "at 0.1ms", "export -o a.svg", "export --format folded -o a",
			  "export --format pprof -o a", "export --format perfetto -o a");
	     *question; question++)
		SHELL_OK(CAPS "; ulimit -s 1024; exec \"$WAKELINE\" %s > /dev/null", *question);
}

static void write_recursion(u32 depth, const char *name, size_t length)
{
	struct trace_file file = trace_file_create("wakeline.data");
	u64 time = 1;

	trace_file_task(file, time, 7, 7, "app");
	trace_file_add(file,
		       EV_DEFINITION(SYMBOL, time, .symbol = { 1 }, .data = name, .size = length));
	trace_file_add(file, EV_DEFINITION(SYMBOL, time, .symbol = { 2 }, EV_TEXT("other")));
	trace_file_add(file, EV(SCHED_SWITCH, time, 0, 0, .field = { 7 }));
	for (u32 i = 0; i < 2 * depth; i++) {
		u32 level = MIN(i, 2 * depth - 1 - i);
		struct event *ev = EV(FUNC_ENTRY, time += 200000 / depth + 1, 0, 7,
				      .field = { 1 + level % 2, UINT32_MAX - 16 * level });

		ev->type = i < depth ? WL_EV_FUNC_ENTRY : WL_EV_FUNC_EXIT;
		trace_file_add(file, ev);
	}
	trace_file_add(file, EV(SCHED_SWITCH, time + 1, 0, 7, .field = { 0, WL_STATE_DEAD }));
	trace_file_finish(file);
}

TEST(deeply_nested_calls_need_no_deep_stack)
{
	write_recursion(100000, "first", 5);
	EXPECT_EQ(100000, j_sum(CAPPED_JSON("funcs"), "functions", "calls"));
	ask_everything();
}

TEST(a_name_may_be_as_long_as_an_events_data)
{
	char *name = g_strnfill(MAX_EVENT_DATA, 'x');

	write_recursion(4, name, MAX_EVENT_DATA);
	EXPECT_EQ(2, j_int(j_find(CAPPED_JSON("funcs"), "functions", "name", name), "calls"));
	ask_everything();
	g_free(name);
}

TEST(a_line_of_text_past_the_limit_is_skipped_and_reported)
{
	json_t *info;

	SHELL_OK("line() { printf '" FTRACE_LINE "print: %%0*d\\r\\n' $1 0; }; "
		 "{ line 65000; line 66000; line 20000000; line 1; } > text && "
		 "truncate -s +1200M text && line 1 >> text",
		 7);
	info = CAPPED_JSON("info -i text");
	EXPECT_EQ(3, j_int(info, "events"));
	EXPECT_CONTAINS(j_str(info, "notes.0"), "lines 2, 3");
	EXPECT_FALSE(j_bool(info, "complete"));
}

TEST(forks_do_not_multiply_an_imported_traces_descriptors)
{
	FILE *text = fopen("text", "w");

	for (int fd = 0; fd < 20000; fd++)
		fprintf(text,
			FTRACE_LINE "sys_socket(family: 1, type: 1)\n" FTRACE_LINE
				    "sys_socket -> %#x\n",
			7, 7, fd + 3);
	for (int child = 100; child < 20100; child++)
		fprintf(text, FTRACE_LINE "sched_process_fork: child_pid=%d\n", 7, child);
	fclose(text);
	EXPECT_CONTAINS(j_str(CAPPED_JSON("info -i text"), "notes.0"), "too many descriptors");
}

TEST(a_symbols_name_is_cut_at_the_limit)
{
	g_autofree char *name = g_strnfill(2 * MAX_NAME_LENGTH, 'x');
	struct names *names = names_create();

	names_add(names, &(struct name){ 1, 1, name });
	EXPECT_EQ(16384, strlen(names_at(names, 1)->raw));
	names_destroy(names);
}

TEST(huge_metadata_is_refused_unread)
{
	SHELL_OK(
		"mkdir ctf && echo '/* CTF 1.8 */' > ctf/metadata && truncate -s 64G ctf/metadata");
	EXPECT_FAILS(CAPPED("info -i ctf"), 1, "metadata");
}

TEST_HARNESS_MAIN

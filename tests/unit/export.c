// SPDX-License-Identifier: GPL-2.0-only
/* Stacks and tables, read back by the programs that they are for; and the export verb's files. */
#include "test.h"
#include "written/call_script.h"
#include "written/export_sample.h"

#define EVIL_FOLDED EVIL_COMM_SHOWN ";@</text><script>a\\x3bb]]>&\\x0a\\xff\xef\xbf\xbf \xc3\xa9"

static const char *const formats[] = { "perfetto",   "chrome", "pprof", "folded",
				       "flamegraph", "sqlite", "csv" };

#define FOLDED(...) WAKELINE_OK("export", "--format", "folded", __VA_ARGS__).out

TEST(folded_stacks_have_each_weight)
{
	export_sample_save();
	EXPECT_STREQ(EVIL_FOLDED " 120000\n"
				 "app;main 70000\n"
				 "app;main;[runnable] 10000\n"
				 "app;main;[timer] 200000\n"
				 "app;main;fetch 15000\n"
				 "app;main;fetch;[blocked] 100000\n"
				 "app;main;fetch;[runnable] 5000\n",
		     FOLDED("--weight", "wall"));
	EXPECT_STREQ("app/100;main 70000\napp/100;main;fetch 15000\n",
		     FOLDED("--weight", "cpu", "-t", "100", "--per-thread"));
	EXPECT_STREQ("app;main;[runnable] 10000\napp;main;[timer] 200000\n"
		     "app;main;fetch;[blocked] 100000\napp;main;fetch;[runnable] 5000\n",
		     FOLDED("--weight", "offcpu"));
	EXPECT_STREQ(EVIL_FOLDED " 100000\napp;main;fetch 15000\napp;main;fetch;[runnable] 5000\n",
		     FOLDED("--weight", "path", "--func", "fetch"));
	EXPECT_STREQ("app;main;fetch 300\n", FOLDED("--weight", "heap", "--time", "200us,"));
	EXPECT_STREQ("app;app:reply 30000\n", FOLDED("--frames", "spans"));
}

TEST(without_calls_stacks_are_syscalls_and_sleeping_stacks)
{
	struct script *s = script_create(true);
	u64 frames[] = { script_symbol(s, "usleep"), script_symbol(s, "main") };

	SCRIPT_ADD(s, SYSCALL_NAME, .syscall_name.id = 35, EV_TEXT("nanosleep"));
	SCRIPT_ADD(s, STACK, .stack.id = 1, .data = frames, .size = sizeof(frames));
	s->now += 7;
	SCRIPT_ADD(s, SYS_ENTER, .sys_enter.id = 35);
	s->now += 2;
	SCRIPT_ADD(s, SLEEP_STACK, .sleep_stack.stack = 1);
	script_sleep(s, 500, WL_CAUSE_TIMER, 0);
	SCRIPT_ADD(s, SYS_EXIT, .sys_exit.id = 35);
	script_sleep(s, 90, WL_CAUSE_DISK, 0);
	script_save(s, "wakeline.data");
	EXPECT_STREQ(
		"app 7\napp;[disk] 90\napp;main;usleep;nanosleep;[timer] 500\napp;nanosleep 2\n",
		FOLDED("--weight", "wall"));
}

TEST(a_very_deep_stack_is_cut_but_loses_no_time)
{
	struct script *s = script_create(true);

	for (int i = 0; i < 5000; i++)
		script_enter(s, 1, "r", SP(i), 0);
	script_save(s, "wakeline.data");
	EXPECT_STREQ(
		"1000 4999\n",
		SHELL_OK("\"$WAKELINE\" export -f folded | awk '{ n += $2 } END { print NR, n }'")
			.out);
}

static char *pprof(const char *arguments)
{
	return SHELL_OK("HOME=$PWD go tool pprof %s out.pprof | tr -s ' '", arguments).out;
}

TEST(go_tool_pprof_reads_every_column)
{
	export_sample_save();
	WAKELINE_OK("export", "--format", "pprof", "-o", "out.pprof");
	EXPECT_CONTAINS(pprof("-top -unit=us"), " 280us 53.85% 53.85% 400us 76.92% main\n");
	EXPECT_CONTAINS(pprof("-top -unit=us -sample_index=cpu"), "85us 41.46% main\n");
	EXPECT_CONTAINS(pprof("-top -unit=us -sample_index=blocked"), "300us 100% main\n");
	EXPECT_CONTAINS(pprof("-top -sample_index=calls"), "% " EVIL_NAME_SHOWN "\n");
	EXPECT_CONTAINS(pprof("-tags"), EVIL_COMM_SHOWN);

	WAKELINE_OK("export", "--weight", "heap", "-o", "out.pprof");
	EXPECT_CONTAINS(pprof("-top"), " 300B 100% 100% 300B 100% fetch\n");
}

static char *query(const char *sql)
{
	return RUN_OK("sqlite3", "-batch", "-init", "/dev/null", "out.db", sql).out;
}

TEST(sqlite_has_every_table)
{
	export_sample_save();
	WAKELINE_OK("export", "--format", "sqlite", "-o", "out.db");
	EXPECT_STREQ("ok\n", query("PRAGMA integrity_check"));
	EXPECT_STREQ(
		"85000|15000|300000\n",
		query("SELECT running_ns, runnable_ns, blocked_ns FROM threads WHERE tid = 100"));
	EXPECT_STREQ("20000|100000|" EVIL_COMM_SHOWN "\n",
		     query("SELECT s.start_ns, duration_ns, w.comm FROM states s "
			   "JOIN threads w ON w.id = s.waker"));
	EXPECT_STREQ("120000|15000|main\n",
		     query("SELECT duration_ns, cpu_ns, caller.name FROM calls JOIN stacks s ON "
			   "s.id = stack JOIN stacks caller ON caller.id = s.parent"));
	EXPECT_STREQ(EVIL_NAME_SHOWN "|1\n",
		     query("SELECT name, calls FROM functions WHERE cpu_ns = 120000"));
	EXPECT_STREQ("read|113000|-2|ENOENT\n",
		     query("SELECT name, duration_ns, ret, error FROM syscalls"));
	EXPECT_STREQ("100|vda|write|4096|4000|1000\n",
		     query("SELECT tid, device, operation, bytes, duration_ns, queued_ns FROM io"));
	EXPECT_STREQ("sent|127.0.0.1:80|17\n",
		     query("SELECT direction, destination, bytes FROM packets"));
	EXPECT_STREQ("100|300000\n101|100000\n",
		     query("SELECT tid, sum(duration_ns) FROM path GROUP BY tid"));
	EXPECT_STREQ("400000\n", query("SELECT value FROM trace WHERE key = 'end_ns'"));
}

TEST(the_manuals_queries_run)
{
	char *manual = test_read_file(source_path("Documentation/export.md"), NULL);
	char **blocks = g_strsplit(manual, "```sql\n", -1);

	export_sample_save();
	WAKELINE_OK("export", "-o", "out.db");
	ASSERT_GE(g_strv_length(blocks), 5);
	for (char **block = blocks + 1; *block; block++) {
		*strstr(*block, "```") = '\0';
		EXPECT_STRNE("", query(strf("/* */ %s", *block)));
	}
}

TEST(csv_tables_import_as_the_databases_own)
{
	static const char *const tables[] = { "trace",	 "threads",   "states",	  "calls",
					      "stacks",	 "functions", "syscalls", "io",
					      "packets", "path",      "links",	  "losses" };

	export_sample_save();
	WAKELINE_OK("export", "-o", "out.db");
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		const char *name = tables[i], *only = i == 1 ? "WHERE start_ns NOTNULL" : "";
		struct outcome imported;

		WAKELINE_OK("export", "--table", name, "-o", "table.csv");
		imported =
			RUN_OK("sqlite3", "out.db", strf(".import --csv table.csv csv_%s", name));
		EXPECT_STREQ("", imported.err);
		EXPECT_STREQ(query(strf("SELECT count(*) FROM %s %s", name, only)),
			     query(strf("SELECT count(*) FROM csv_%s", name)));
	}
	/* The apostrophe keeps a spreadsheet from running them. */
	EXPECT_STREQ("'" EVIL_COMM_SHOWN "|'" EVIL_NAME_SHOWN "\n",
		     query("SELECT comm, name FROM csv_calls WHERE tid = '101'"));
	EXPECT_STREQ("-2\n", query("SELECT ret FROM csv_syscalls"));
	EXPECT_CONTAINS(WAKELINE_OK("export", "--format", "csv").out,
			",100,app,10000,130000,120000,fetch,calls\n");
}

TEST(the_flame_graph_is_well_formed_xml)
{
	export_sample_save();
	WAKELINE_OK("export", "--title", EVIL_NAME, "-o", "out.svg");
	EXPECT_STREQ(
		"1\n",
		RUN_OK("xmllint", "--xpath", "count(//*[local-name() = 'script'])", "out.svg").out);
	EXPECT_STREQ("200000\n", RUN_OK("xmllint", "--xpath",
					"string(//*[* = '[timer]']/@data-weight)", "out.svg")
					 .out);
}

static void save_many_calls(int count)
{
	struct script *s = script_create(true);

	for (int i = 0; i < count; i++) {
		char *name = strf("function_%x", i * 2654435761U);

		script_enter(s, 1, name, SP(0), 0);
		script_leave(s, 1 + i, name, SP(0), 0);
	}
	script_save(s, "wakeline.data");
}

TEST(a_failed_export_keeps_the_old_file_and_leaves_nothing)
{
	save_many_calls(2000);
	test_write_file("out", "old", 3);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		EXPECT_FAILS(SHELL("ulimit -f 8; \"$WAKELINE\" export -f %s -o out", formats[i]), 1,
			     "cannot write");
		EXPECT_FAILS(WAKELINE("export", "-f", formats[i], "-t", "999", "-o", "out"), 1,
			     "no thread 999");
		EXPECT_STREQ("old", test_read_file("out", NULL));
	}
	EXPECT_FAILS(WAKELINE("export", "-f", "csv", "-o", "/dev/full"), 1, "No space left");
	EXPECT_FAILS(WAKELINE("export", "-f", "csv", "-o", "./wakeline.data"), 2,
		     "the trace itself");
	EXPECT_STREQ("out\nwakeline.data\n", RUN_OK("ls").out);
}

TEST(an_empty_trace_exports_in_every_format)
{
	script_save(script_create(false), "wakeline.data");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		EXPECT_STREQ(formats[i], j_str(WAKELINE_JSON("export", "-f", formats[i], "-o",
							     strf("out.%s", formats[i])),
					       "format"));
	EXPECT_EQ(0, j_len(j_parse(test_read_file("out.chrome", NULL)), "traceEvents"));
	EXPECT_CONTAINS(RUN_OK("xmllint", "out.flamegraph").out, "Nothing was recorded");
}

TEST(mistakes_name_the_way_out)
{
	struct script *s = script_create(false);

	script_enter(s, 0, "main", SP(0), 0);
	script_leave(s, 9, "main", SP(0), 0);
	script_save(s, "wakeline.data");
	EXPECT_FAILS(WAKELINE("export"), 2, "choose one of");
	EXPECT_FAILS(WAKELINE("export", "--format", "xml"), 2, "perfetto");
	EXPECT_FAILS(WAKELINE("export", "--format", "sqlite"), 2, "name one with -o");
	EXPECT_FAILS(WAKELINE("export", "-o", "a.csv", "--table", "x"), 2, "syscalls");
	EXPECT_FAILS(WAKELINE("export", "-o", "a.csv", "--weight", "cpu"), 2, "for stacks");
	EXPECT_FAILS(WAKELINE("export", "-o", "a.svg", "--weight", "heap"), 1,
		     "record with --heap");
	EXPECT_FAILS(WAKELINE("export", "-o", "a.svg", "--weight", "cpu"), 1, "sched events");
	EXPECT_FAILS(WAKELINE("export", "-o", "a.svg", "--weight", "path"), 1, "sched events");
	EXPECT_FAILS(WAKELINE("export", "-o", "a.json", "--func", "mian"), 1, "did you mean main");
	EXPECT_FAILS(WAKELINE("export", "-o", "missing/a.svg"), 1, "cannot write missing/a.svg");
	EXPECT_STREQ("wakeline.data\n", RUN_OK("ls").out);
}

TEST(a_flush_that_a_request_waited_for_is_one_row)
{
	struct script *s = script_create(true);

	SCRIPT_ADD(s, BLOCK_RQ_ISSUE, .block_rq_issue = { 7, 0, 0, WL_BLOCK_FLUSH, 1 });
	s->now += 50;
	SCRIPT_ADD(s, BLOCK_RQ_COMPLETE, .block_rq_complete = { 7, 0, 0, WL_BLOCK_FLUSH, 1 });
	SCRIPT_ADD(s, BLOCK_RQ_COMPLETE, .block_rq_complete = { 7, 0, 0, WL_BLOCK_WRITE, 2 });
	script_save(s, "wakeline.data");
	WAKELINE_OK("export", "-o", "out.db");

	EXPECT_STREQ("flush|50\n", query("SELECT operation, duration_ns FROM io"));
}

TEST_HARNESS_MAIN

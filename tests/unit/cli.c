// SPDX-License-Identifier: GPL-2.0-only
/* The command line as a person meets it: help, mistakes, and progress on a terminal. */
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/base.h"
#include "base/progress.h"
#include "test.h"
#include "written/export_sample.h"

/* Options are checked from left to right, so --help after them tests all and runs nothing. */
static int check_command_lines(const char *text, const char *start)
{
	const char *pattern = strf("%s(?:sudo )?wakeline ([a-z]+(?: (?!-- )[^ |&;#\n`]+)*)", start);
	GRegex *regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
	GMatchInfo *match;
	int count = 0;

	for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		char *line = g_match_info_fetch(match, 1), **words;

		/* A shell would put in a process id. */
		line = g_regex_replace(g_regex_new("\\$\\([^)]*\\)?|\\$\\S+|\\b[PT]ID\\b", 0, 0,
						   NULL),
				       line, -1, 0, "1", 0, NULL);
		if (!g_shell_parse_argv(strf("%s --help", line), NULL, &words, NULL))
			test_fail("cannot split: %s", line);
		if (!strstr(child_finish_ok(wakeline_spawn((void *)words, false)).out, "Usage: "))
			test_fail("no help from: %s", line);
		count++;
	}
	return count;
}

TEST(every_verb_has_examples_that_it_accepts)
{
	char *overview = WAKELINE_OK("--help").out;
	char **lines = g_strsplit(g_strsplit(overview, "\nExamples:", 2)[0], "\n", -1);
	int verbs = 0;

	for (; *lines; lines++) {
		char *verb, *examples;

		if (**lines != ' ')
			continue;
		verb = g_strsplit(*lines + 2, " ", 2)[0];
		examples = strstr(WAKELINE_OK("help", verb).out, "\nExamples:\n");
		ASSERT_NE(NULL, examples);
		EXPECT_CONTAINS(examples, strf("wakeline %s", verb));
		EXPECT_GT(check_command_lines(examples, " "), 0);
		verbs++;
	}
	EXPECT_GE(verbs, 27);
	EXPECT_STREQ(overview, WAKELINE_OK("help", "help").out);
}

TEST(the_manuals_commands_are_accepted)
{
	int commands = 0;
	glob_t pages;

	ASSERT_EQ(0, glob(source_path("Documentation/*.md"), 0, NULL, &pages));
	ASSERT_EQ(0, glob(source_path("README.md"), GLOB_APPEND, NULL, &pages));
	for (char **page = pages.gl_pathv; *page; page++)
		commands += check_command_lines(test_read_file(*page, NULL), "^(?:\\$ )?");
	EXPECT_GT(commands, 40);
}

TEST(a_mistake_gets_a_suggestion)
{
	export_sample_save();
	EXPECT_FAILS(WAKELINE("reprot"), 2, "did you mean 'report'?");
	EXPECT_FAILS(WAKELINE("ptah"), 2, "did you mean 'path'?");
	EXPECT_FAILS(WAKELINE("snap"), 2, "did you mean 'snapshot'?");
	EXPECT_FAILS(WAKELINE("top"), 2, "did you mean 'threads'?");
	EXPECT_FAILS(WAKELINE("xy"), 2, "'wakeline --help' lists them");
	EXPECT_FAILS(WAKELINE("-i", "a", "report"), 2, "a verb comes before -i");
	EXPECT_FAILS(WAKELINE("path", "--segmnets"), 2, "did you mean --segments?");
	EXPECT_FAILS(WAKELINE("threads", "-time", "1,2"), 2, "did you mean --time?");
	EXPECT_FAILS(WAKELINE("report", "wakeline.data"), 2, "did you mean -i wakeline.data?");
	EXPECT_FAILS(WAKELINE("path", "100"), 2, "did you mean -p 100?");
	EXPECT_FAILS(WAKELINE("path", "--host", "db"), 1, "has no 'db', only ");
	EXPECT_FAILS(WAKELINE("record", "--dry-run", "--heap", "sleep"), 2, "write --heap=sleep");
	EXPECT_CONTAINS(WAKELINE_OK("export", "--format", "svg").out, "</svg>");
}

TEST(a_choice_of_nothing_is_an_error_and_writes_nothing)
{
	static const char *const verbs[] = {
		"report",
		"threads",
		"path",
		"funcs",
		"profile",
		"whatif",
		"diff wakeline.data wakeline.data --html out",
		"syscalls",
		"io",
		"cpus",
		"heap",
		"info",
		"dump",
		"at 5us",
		"replay",
		"report --html out",
		"bundle -o out",
		"export -o out.json",
		"convert -o wakeline.data",
	};

	export_sample_save();
	RUN_OK("cp", "wakeline.data", "before");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		EXPECT_FAILS(SHELL("\"$WAKELINE\" %s -p 999", verbs[i]), 1, "has no process 999");
		EXPECT_FAILS(SHELL("\"$WAKELINE\" %s --time 1s,2s", verbs[i]), 1,
			     "after the trace's end");
	}
	EXPECT_FAILS(WAKELINE("bundle", "-o", "wakeline.data"), 2, "is the trace itself");
	RUN_OK("cmp", "wakeline.data", "before");
	EXPECT_STREQ("before\nwakeline.data\n", RUN_OK("ls").out);
}

TEST(a_size_limit_leaves_no_part_of_an_output)
{
	static const char *const verbs[] = { "report --html", "bundle -o", "convert -o" };

	export_sample_save();
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		EXPECT_EQ(1, SHELL("ulimit -f 0; exec \"$WAKELINE\" %s out", verbs[i]).status);
	EXPECT_STREQ("wakeline.data\n", RUN_OK("ls").out);
}

TEST(a_replay_script_reads_however_it_was_saved)
{
	export_sample_save();
	EXPECT_STREQ(
		SHELL_OK("printf 'c fetch\\nbt\\n' | \"$WAKELINE\" replay").out,
		SHELL_OK("printf '\\357\\273\\277c fetch\\rbt\\r' | \"$WAKELINE\" replay").out);
}

TEST(a_negative_int_argument_shows_as_such)
{
	EXPECT_CONTAINS(
		WAKELINE_OK("at", "1.25s", "-i", source_path("tests/data/format-1.data")).out,
		"in wait4(-1) = 152");
}

struct terminal {
	int master;
	const char *path;
	GString *text; /* all that was written to it */
};

static struct terminal terminal_open(void)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	if (master < 0 || unlockpt(master))
		test_fail("cannot open a terminal: %m");
	return (struct terminal){ master, g_strdup(ptsname(master)), g_string_new(NULL) };
}

static bool terminal_got(struct terminal *terminal, const char *text)
{
	char bytes[4096];
	ssize_t size;

	while ((size = read(terminal->master, bytes, sizeof(bytes))) > 0)
		g_string_append_len(terminal->text, bytes, size);
	return strstr(terminal->text->str, text);
}

/* What is left to see, once every carriage return has had its effect. */
static char *terminal_screen(struct terminal *terminal)
{
	GString *screen = g_string_new(NULL), *line = g_string_new(NULL);
	size_t column = 0;

	terminal_got(terminal, "");
	for (const char *at = terminal->text->str; *at; at++) {
		if (*at == '\n') {
			g_string_append_printf(screen, "%s\n", g_strchomp(line->str));
			g_string_truncate(line, column = 0);
		} else if (*at == '\r') {
			column = 0;
		} else {
			g_string_overwrite_len(line, column++, at, 1);
		}
	}
	return g_string_append(screen, g_strchomp(line->str))->str;
}

static struct child *spawn_on(const struct terminal *terminal, const char *arguments)
{
	return SPAWN("sh", "-c", strf("exec \"$WAKELINE\" %s 2>%s", arguments, terminal->path));
}

TEST(progress_gives_the_fraction_and_makes_way_for_remarks)
{
	struct terminal terminal = terminal_open();
	int saved = dup(STDERR_FILENO);
	bool shown_early;
	int64_t start = test_now_ns();

	dup2(open(terminal.path, O_WRONLY | O_NOCTTY), STDERR_FILENO);
	progress_begin("a long first step");
	progress_set(0.425);
	WAIT_UNTIL(terminal_got(&terminal, "a long first step: 42%, "));
	shown_early = test_now_ns() - start < (int64_t)NSEC_PER_SEC;
	remark("hi");
	progress_next("last");
	WAIT_UNTIL(terminal_got(&terminal, "last: "));
	progress_end();
	remark("bye");
	WAIT_UNTIL(terminal_got(&terminal, "bye\r\n"));
	dup2(saved, STDERR_FILENO);
	EXPECT_FALSE(shown_early);
	EXPECT_LACKS(terminal.text->str, "last: 42%");
	EXPECT_STREQ("hi\nbye\n", terminal_screen(&terminal));
}

/* Each is held up for as long as the test likes, by a pipe that nobody reads yet. */
TEST(slow_verbs_show_progress_on_a_terminal_and_nowhere_else)
{
	static const char *const verbs[] = { "convert -o", "bundle -o", "export -f chrome -o",
					     "report --html" };
	struct child *shown[ARRAY_SIZE(verbs)], *quiet;
	struct terminal terminals[ARRAY_SIZE(verbs)];

	export_sample_save();
	ASSERT_EQ(0, mkfifo("quiet", 0600));
	quiet = WAKELINE_SPAWN("convert", "-o", "quiet");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		terminals[i] = terminal_open();
		ASSERT_EQ(0, mkfifo(strf("%zu", i), 0600));
		shown[i] = spawn_on(&terminals[i], strf("%s %zu", verbs[i], i));
	}
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		WAIT_UNTIL(terminal_got(&terminals[i], " s\r"));
		EXPECT_GT(RUN_OK("cat", strf("%zu", i)).out_size, 0);
		EXPECT_STREQ("", child_finish_ok(shown[i]).out);
		EXPECT_LACKS(terminal_screen(&terminals[i]), "ing: ");
	}
	RUN_OK("cat", "quiet");
	EXPECT_LACKS(child_finish_ok(quiet).err, "\r");
}

TEST(waiting_for_a_session_shows_progress)
{
	static const char *const verbs[] = { "snapshot -o now.data", "stop" };
	pid_t collector;

	setenv("WAKELINE_SESSION_DIR", scratch_path("sessions"), 1);
	WAKELINE_OK("start", "--instrumented", "--", "sleep", "600");
	collector = (pid_t)j_int(WAKELINE_JSON("status"), "pid");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		struct terminal terminal = terminal_open();
		struct child *child;

		kill(collector, SIGSTOP);
		child = spawn_on(&terminal, verbs[i]);
		WAIT_UNTIL(terminal_got(&terminal, "waiting for the session: "));
		kill(collector, SIGCONT);
		child_finish_ok(child);
		WAIT_UNTIL(terminal_got(&terminal, "wrote "));
		EXPECT_LACKS(terminal_screen(&terminal), "waiting");
	}
}

TEST(verbs_and_input_formats_come_in_their_stated_order)
{
	const char *rest = WAKELINE_OK("--help").out;

	for (const char *const *verb = ARGV("record", "start", "stop", "enable", "disable", "pause",
					    "resume", "report", "info");
	     *verb; verb++) {
		rest = strstr(rest, strf("\n  %s ", *verb));
		ASSERT_NE(NULL, rest) TH_LOG("%s is out of place", *verb);
	}
	/* A format with a signature is tried before any that is guessed at. */
	test_write_file("junk", "junk\n", 5);
	rest = strstr(WAKELINE("info", "-i", "junk").err, "trace.dat");
	ASSERT_NE(NULL, rest);
	EXPECT_CONTAINS(rest, "ftrace text");
}

TEST_HARNESS_MAIN

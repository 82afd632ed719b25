// SPDX-License-Identifier: GPL-2.0-only
/* What the viewer says of a critical path, in Chromium. */
#include "page.h"
#include "test.h"
#include "written/service.h"
#include "written/written_stacks.h"

#define MS(time) ((u64)(time)*1000)

enum {
	MAKE = 1,
	DATABASE = 900,
};

static struct page open_at(const char *state)
{
	struct page page = { browser_start(), VIEWER_SPAWN() };

	browser_open(page.browser, strf("%s#%s", page.viewer.url, state));
	return page;
}

/* The first of the verb's lines that the page lacks, but for its heading and its footer; or "". */
static const char *line_missing(const char *page, const char *printed)
{
	g_autoptr(GRegex)
		columns = g_regex_new("^ *([0-9.]+ \\w+ +<?\\d+%  \\w+ +~?)?", 0, 0, NULL);
	char **lines = g_strsplit(printed, "\n", -1);

	for (char **line = lines + 1; *line; line++) {
		char *words = g_regex_replace_literal(columns, *line, -1, 0, "", 0, NULL);

		if (!strstr(words, "--segments") && !strstr(page, words))
			return words;
	}
	return "";
}

TEST(a_path_shows_its_queueing_and_round_trips_in_the_verbs_words)
{
	struct service *service = service_create(1);
	u64 now = MS(10) + 100;
	const char *shown;
	struct page page;

	/* The second request lies unread while the first sleeps, and then asks 10 questions. */
	service_connect_out(service, DATABASE);
	service_wait_to_read(service, 10, 50, SERVICE_PID, 1);
	service_arrive(service, 100, 2);
	service_sleep(service, 100, MS(10), SERVICE_PID);
	service_write(service, MS(10) + 50, SERVICE_PID, 1);
	service_read(service, now, SERVICE_PID, 2);
	for (int i = 0; i < 10; i++, now += MS(1)) {
		service_write(service, now + 10, SERVICE_PID, DATABASE);
		service_wait_to_read(service, now + 20, now + 900, SERVICE_PID, DATABASE);
	}
	service_write(service, now, SERVICE_PID, 2);
	service_save(service);

	page = open_at("tab=path&follow=-1&request=2");
	shown = browser_text(page.browser, "#panel");
	EXPECT_CONTAINS(browser_text(page.browser, "#path-lines .queued"), "behind request 1");
	EXPECT_CONTAINS(shown, "Queued for 10.0 ms (50%)");
	EXPECT_CONTAINS(shown, "10 round trips to 10.0.0.2:5432");
	EXPECT_STREQ("", line_missing(shown, WAKELINE_OK("path", "--request", "2").out));
	close_viewer(page);
}

TEST(a_path_shows_reasons_with_their_advice_and_what_a_running_line_ran)
{
	enum {
		APP = 1,
		CGROUP = 1,
		CPU = OWN_CPU(APP),
	};
	struct schedule *s = schedule_create();
	const char *shown;
	struct page page;

	/* It runs for 100 ms, and is then throttled for 90. */
	schedule_property(s, "command_pid", "1");
	schedule_object(s, CGROUP, WL_OBJECT_OTHER, "/system.slice/app.service", 0);
	schedule_running(s, APP, "app");
	schedule_samples(s, 0, MS(75), APP, "main > compress");
	schedule_samples(s, MS(75), MS(100), APP, "main > parse");
	schedule_add(s, EV(CPU_THROTTLE, MS(100), CPU, APP,
			   .cpu_throttle = { CGROUP, US(MS(10)), US(MS(100)), true }));
	schedule_switch(s, MS(100), CPU, APP, WL_STATE_RUNNABLE, 0);
	schedule_add(s, EV(CPU_REFILL, MS(190), CPU, 0,
			   .cpu_refill = { CGROUP, US(MS(10)), US(MS(100)), APP }));
	schedule_switch(s, MS(190), CPU, 0, WL_STATE_RUNNABLE, APP);
	schedule_exit(s, MS(190) + 10, APP, 0);
	schedule_save(s, "wakeline.data");

	page = open_at("tab=path&follow=-1");
	shown = browser_text(page.browser, "#panel");
	EXPECT_STREQ("throttled", browser_text(page.browser, "#path-lines .reason"));
	EXPECT_CONTAINS(shown, "10.0 ms in every 100.0 ms");
	EXPECT_CONTAINS(shown, "raise the CPU limit");
	EXPECT_CONTAINS(shown, "75% compress");
	EXPECT_STREQ("", line_missing(shown, WAKELINE_OK("path").out));
	close_viewer(page);
}

static void compile(struct schedule *s, u32 tid, const char *file, u64 from, u64 to, u32 wakes)
{
	GString *command = g_string_new("/usr/lib/gcc/cc1");

	for (int i = 0; i < 30; i++)
		g_string_append_printf(command, " -I/usr/include/library-%d", i);
	g_string_append_printf(command, " %s -o /tmp/cc%u.s", file, tid);
	schedule_fork(s, from, MAKE, tid, "cc1");
	schedule_add(s, EV(SCHED_PROCESS_EXEC, from, OWN_CPU(tid), tid, .data = command->str,
			   .size = command->len));
	schedule_exit(s, to, tid, wakes);
}

/* make waits for one small file after another. The big one it waits for first, or never. */
static void save_build(bool waits_for_big)
{
	struct schedule *s = schedule_create();
	u64 now = 100;

	schedule_property(s, "command_pid", "1");
	schedule_running(s, MAKE, "make");
	compile(s, 2, "src/big.c", 10, MS(30) + 9, waits_for_big ? MAKE : 0);
	if (waits_for_big) {
		schedule_sleep(s, 20, MAKE);
		now += MS(30);
	}
	for (u32 tid = 3; tid < 43; tid++, now += MS(1)) {
		compile(s, tid, strf("src/small-%u.c", tid), now, now + 900, MAKE);
		schedule_sleep(s, now + 1, MAKE);
	}
	compile(s, 43, "src/last.c", now, now + MS(10), MAKE);
	schedule_sleep(s, now + 1, MAKE);
	schedule_exit(s, now + MS(11), MAKE, 0);
	schedule_save(s, "wakeline.data");
}

#define LONGEST "The file that took longest is src/big.c: cc1/2 ran for 30.0 ms."

TEST(a_build_has_one_longest_file_in_the_summary_the_threads_and_the_path)
{
	struct page page;

	save_build(true);
	page = open_viewer();
	EXPECT_CONTAINS(browser_text(page.browser, "#panel .facts"), LONGEST);
	EXPECT_STREQ("src/big.c", browser_text(page.browser, "#threads .source-file"));
	EXPECT_EQ(US(MS(30)), number_in_cell(page.browser, "threads", "cc1/2", "running"));
	browser_click(page.browser, "#lead-path");
	EXPECT_CONTAINS(browser_text(page.browser, "#panel .finding"), LONGEST);
	EXPECT_CONTAINS(browser_text(page.browser, "#path-lines"), "src/big.c: cc1/2");
	EXPECT_CONTAINS(browser_text(page.browser, "#path-threads tbody tr"), "cc1/2 src/big.c");

	/* The report cuts long texts, and the command is cut before its file. */
	WAKELINE_OK("report", "--html", "report.html");
	browser_open(page.browser, strf("file://%s", scratch_path("report.html")));
	EXPECT_CONTAINS(browser_text(page.browser, "#report .facts"), LONGEST);
	EXPECT_STREQ("src/big.c", browser_text(page.browser, "#threads .source-file"));
	close_viewer(page);
}

TEST(a_path_says_so_if_it_does_not_pass_the_longest_file)
{
	struct page page;

	save_build(false);
	page = open_at("tab=path&follow=-1");
	EXPECT_CONTAINS(browser_text(page.browser, "#panel .finding"),
			LONGEST " It is not on this path");
	EXPECT_CONTAINS(browser_text(page.browser, "#path-threads tbody tr"), "src/last.c");
	close_viewer(page);
}

static bool last_compiler_is_in_sight(struct browser *browser)
{
	return json_is_true(browser_eval(
		browser, "const box = $$('#labels .name').find((it) => it.textContent === 'cc1/43')"
			 "?.getBoundingClientRect();"
			 "const sight = $('#scroller').getBoundingClientRect();"
			 "box?.top >= sight.top && box?.bottom <= sight.bottom"));
}

TEST(a_click_on_a_line_scrolls_to_its_thread)
{
	struct page page;

	save_build(true);
	page = open_at("tab=path&follow=-1");
	EXPECT_FALSE(last_compiler_is_in_sight(page.browser));
	browser_click_text(page.browser, "#path-lines b", "src/last.c: ");
	EXPECT_TRUE(last_compiler_is_in_sight(page.browser));
	close_viewer(page);
}

/* Only the viewer keeps the syscalls that never left the CPU, and they must change nothing. */
TEST(quick_syscalls_between_the_parts_of_a_wait_do_not_part_the_viewer_from_the_verb)
{
	struct schedule *s = schedule_create();
	struct viewer viewer;
	json_t *path;

	schedule_property(s, "command_pid", "1");
	schedule_running(s, 1, "main");
	schedule_running(s, 2, "worker");
	SYSCALL(s, 9, MS(200) + 1, 1, "futex", 0, 0x40, .ret = -ETIMEDOUT);
	schedule_sleep(s, 10, 1);
	schedule_interrupt(s, MS(200), WL_CAUSE_TIMER, 0, 1);
	for (u64 at = MS(200) + 4; at < MS(200) + 44; at += 2)
		SYSCALL(s, at, at + 1, 1, "getpid");
	SYSCALL(s, MS(200) + 49, MS(300) + 1, 1, "futex", 0, 0x40);
	schedule_sleep(s, MS(200) + 50, 1);
	schedule_wake(s, MS(300), 2, 1);
	schedule_exit(s, MS(300) + 10, 1, 0);
	schedule_save(s, "wakeline.data");

	viewer = VIEWER_SPAWN();
	path = viewer_ask(viewer, "path");
	EXPECT_EQ(US(MS(300) - 10), j_int(j_find(path, "by_thread", "comm", "worker"), "ns"));
	EXPECT_STREQ(column_of(WAKELINE_JSON("path"), "summary", "ns"),
		     column_of(path, "summary", "ns"));
	viewer_stop(viewer);
}

TEST_HARNESS_MAIN

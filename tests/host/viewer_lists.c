// SPDX-License-Identifier: GPL-2.0-only
/* The lists of leaks, failures and events in Chromium, on written-out traces. */
#include "page.h"
#include "test.h"
#include "written/call_script.h"
#include "written/written_stacks.h"

#define COMPILERS 40
#define FIRST_COMPILER 200
#define FOLDERS 120

enum {
	READLINK,
	OPENAT
};

static struct page open_at(const char *state)
{
	struct page page = { browser_start(), VIEWER_SPAWN() };

	browser_open(page.browser, strf("%s#%s", page.viewer.url, state));
	return page;
}

static void allocate(struct schedule *s, u64 us, u64 address, u64 bytes, const char *frames)
{
	u64 stack = schedule_stack(s, frames);

	schedule_add(s, EV(HEAP_ALLOC, us, OWN_CPU(100), 100,
			   .heap_alloc = { address, bytes, stack }));
}

TEST(a_span_leaked_what_it_allocated_and_nothing_ever_freed)
{
	struct schedule *s = schedule_create();
	struct browser *browser;
	struct point middle;
	struct page page;

	schedule_running(s, 100, "app");
	allocate(s, 100, 0x100000, 500000, "main:3 > set_up:7");
	allocate(s, 1100, 0x200000, 70001, "main:4 > handle:21 > remember:42");
	allocate(s, 1200, 0x300000, 9000, "main:4 > handle:22 > buffer:50");
	allocate(s, 1900, 0x400000, 33, "main:4 > handle:23");
	allocate(s, 2500, 0x500000, 4000, "main:5 > later:60");
	schedule_add(s, EV(HEAP_FREE, 2600, OWN_CPU(100), 100, .heap_free = { 0x300000 }));
	schedule_sleep(s, 3000, 100);
	schedule_save(s, "wakeline.data");
	page = open_at("tab=heap&span=1000000,2000000");
	browser = page.browser;

	EXPECT_CONTAINS(browser_text(browser, "#span-leaked"), "(70,034 bytes) in 2 blocks");
	EXPECT_STREQ("[70001, 33]", first_numbers(browser, "span-leaks"));
	EXPECT_CONTAINS(browser_text(browser, "#heap-total"), "(579,034 bytes) in 4 blocks");
	EXPECT_CONTAINS(browser_text(browser, "#span-leaks"), "70,001");
	EXPECT_CONTAINS(browser_text(browser, "#span-leaks"),
			"remember app.c:42 < handle app.c:21");
	browser_click(browser, "#span-leaks tbody tr");
	EXPECT_STREQ("remember app.c:42\nhandle app.c:21\nmain app.c:4",
		     browser_text(browser, "#span-leaks .frames"));

	EXPECT_STREQ("0.001\u2009000 s\n0.001\u2009500 s\n0.002\u2009000 s",
		     browser_text(browser, "#span-leak-chart-axis"));
	middle = browser_locate(browser, "$('#span-leak-chart')");
	browser_hover(browser, middle);
	browser_wait_for(browser, "$('#span-leak-chart-readout').innerText.includes(' at ')");
	EXPECT_CONTAINS(browser_text(browser, "#span-leak-chart-readout"),
			"(70,001 bytes) at 0.001\u20095");
	browser_click_at(browser, middle);
	browser_key(browser, "End");
	EXPECT_CONTAINS(browser_text(browser, "#span-leak-chart-readout"),
			"(70,034 bytes) at 0.002");
	close_viewer(page);
}

static void fail_on(struct script *script, u64 id, int error, const char *path)
{
	script->now += 1000;
	SCRIPT_ADD(script, SYS_ENTER, .sys_enter = { id });
	SCRIPT_ADD(script, SYS_EXIT, .sys_exit = { id, -error }, .data = path,
		   .size = strlen(path));
}

/* Each compiler asks twice whether each folder is a link. The last one then misses a header. */
static struct script *write_build(void)
{
	struct script *script = script_create(false);

	SCRIPT_ADD(script, SYSCALL_NAME, .syscall_name.id = READLINK, EV_TEXT("readlink"));
	SCRIPT_ADD(script, SYSCALL_NAME, .syscall_name.id = OPENAT, EV_TEXT("openat"));
	for (u32 tid = FIRST_COMPILER; tid < FIRST_COMPILER + COMPILERS; tid++) {
		script_start_thread(script, tid, tid, "cc1");
		for (int i = 0; i < 2 * FOLDERS; i++)
			fail_on(script, READLINK, EINVAL, strf("/usr/%d", i / 2));
	}
	fail_on(script, OPENAT, ENOENT, "lost.h");
	script_save(script, "wakeline.data");
	return script;
}

static char *last_compiler_in_sight(void)
{
	return strf("$$('.label[data-thread]').some((it) => {"
		    "const box = it.getBoundingClientRect();"
		    "const frame = $('#scroller').getBoundingClientRect();"
		    "return it.innerText.includes('cc1/%d') &&"
		    " box.bottom > frame.top && box.top < frame.bottom; })",
		    FIRST_COMPILER + COMPILERS - 1);
}

static void expect_mark_on_last_compiler(struct browser *browser, u64 time)
{
	browser_wait_for(browser,
			 "new URLSearchParams(location.hash.slice(1)).get('mark') === '%" PRIu64
			 "'",
			 time);
	browser_wait_for(browser, "%s", last_compiler_in_sight());
}

TEST(failures_are_grouped_and_a_group_opens_to_its_objects)
{
	struct script *script = write_build();
	struct page page = open_at("tab=syscalls");
	struct browser *browser = page.browser;

	EXPECT_STREQ(strf("[%d, 1]", 2 * FOLDERS * COMPILERS), first_numbers(browser, "failures"));
	EXPECT_EQ(COMPILERS, number_in_cell(browser, "failures", "readlink", "processes"));
	EXPECT_EQ(FOLDERS, number_in_cell(browser, "failures", "readlink", "objects"));
	EXPECT_FALSE(json_is_true(browser_eval(browser, "%s", last_compiler_in_sight())));
	browser_click_text(browser, "#failures td", "lost.h");
	expect_mark_on_last_compiler(browser, script->now);
	browser_wait_for(browser, "location.hash.includes('failure=openat.ENOENT')");

	browser_click_text(browser, "#failures td", "readlink");
	EXPECT_EQ(FOLDERS,
		  j_int(browser_eval(browser, "$('#failure-objects tbody').rows.length"), ""));
	EXPECT_EQ(2 * COMPILERS, number_in_cell(browser, "failure-objects", "/usr/99", "failures"));
	browser_click_text(browser, "#failure-objects td", strf("/usr/%d", FOLDERS - 1));
	expect_mark_on_last_compiler(browser, script->now - 1000);

	WAKELINE_OK("report", "--html", "report.html");
	browser_open(browser, strf("file://%s", scratch_path("report.html")));
	browser_click_text(browser, "#failures td", "readlink");
	EXPECT_EQ(2 * COMPILERS, number_in_cell(browser, "failure-objects", "/usr/0", "failures"));
	EXPECT_CONTAINS(browser_text(browser, "#failures"), strf("The first 100 of %d", FOLDERS));
	close_viewer(page);
}

/* Until let_answers_come(). Gestures that wait for the panel cannot be used meanwhile. */
static void hold_answers_back(struct browser *browser)
{
	browser_eval(browser, "const gate = new Promise((open) => { window.openGate = open; });"
			      "const real = window.fetch;"
			      "window.fetch = (...args) => gate.then(() => real(...args)); true");
}

static void let_answers_come(struct browser *browser)
{
	browser_eval(browser, "window.openGate(); true");
	browser_wait_for(browser, "!$('[aria-busy=true]')");
}

TEST(events_keep_what_is_typed_and_turn_a_page_at_each_click)
{
	struct script *script = write_build();
	struct page page = open_at("tab=events");
	struct browser *browser = page.browser;
	struct point later;

	browser_click(browser, "#search");
	browser_call(browser, "Input.insertText", "{\"text\": \"EINVAL\"}");
	hold_answers_back(browser);
	browser_call(browser, "Input.dispatchKeyEvent",
		     "{\"type\": \"keyDown\", \"key\": \"Enter\"}");
	browser_call(browser, "Input.insertText", "{\"text\": \" and\"}");
	let_answers_come(browser);
	browser_call(browser, "Input.insertText", "{\"text\": \" more\"}");
	EXPECT_STREQ("EINVAL and more", j_str(browser_eval(browser, "$('#search').value"), ""));
	EXPECT_LACKS(browser_text(browser, "#events"), "sys_enter");

	later = browser_locate(browser, "$('#events-later')");
	browser_click_at(browser, later);
	browser_click_at(browser, later);
	EXPECT_STREQ("401 to 600", browser_text(browser, "#events-range"));
	EXPECT_EQ(401 * 1000, j_int(j_parse(first_numbers(browser, "events")), "0"));
	hold_answers_back(browser);
	browser_eval(browser, "$('#events-later').click(); $('#events-later').click()");
	let_answers_come(browser);
	EXPECT_STREQ("801 to 1,000", browser_text(browser, "#events-range"));

	browser_eval(browser, "$('#search').focus(); $('#search').select()");
	browser_call(browser, "Input.insertText", "{\"text\": \"lost.h\"}");
	browser_key(browser, "Enter");
	browser_click(browser, "#events tbody tr");
	expect_mark_on_last_compiler(browser, script->now);
	close_viewer(page);
}

TEST_HARNESS_MAIN

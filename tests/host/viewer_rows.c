// SPDX-License-Identifier: GPL-2.0-only
/* The viewer's rows for traces of unusual kinds, and its frame on screens of every size. */
#include <wakeline/goroutines.h>

#include "page.h"
#include "test.h"
#include "written/schedule.h"
#include "written/story.h"

enum {
	GO = 10,
	HANDLER = 1,
	WORKER,
	BYSTANDER
};

static void stint(struct schedule *s, u64 from, u64 to, u64 goroutine, enum wl_go_why why)
{
	schedule_add(s, EV(GO_RUN, from, OWN_CPU(GO), GO, .go_run = { goroutine }));
	schedule_add(s, EV(GO_STOP, to, OWN_CPU(GO), GO, .go_stop = { goroutine, why }));
}

/* Where this time is in the row with this name. */
static struct point point_beside(struct browser *browser, const char *name, s64 time)
{
	struct point at = point_in(browser, GO, "states", time);

	at.y = browser_locate(browser, "$$('.label .name').find((it) => it.textContent === '%s')",
			      name)
		       .y +
	       6;
	return at;
}

TEST(goroutines_have_rows_that_a_path_goes_through)
{
	struct schedule *s = schedule_create();
	struct browser *browser;
	struct page page;

	schedule_running(s, GO, "go");
	schedule_add(s, EV(GO_PROCESS, 0, CPU_UNKNOWN, GO, .go_process = { .followed = true }));
	stint(s, 10, 40, BYSTANDER, WL_GO_EXIT);
	stint(s, 50, 100, HANDLER, WL_GO_CHANNEL);
	schedule_add(s, EV(GO_CREATE, 90, OWN_CPU(GO), GO, .go_create = { WORKER }));
	stint(s, 110, 790, WORKER, WL_GO_EXIT);
	schedule_add(s, EV(GO_READY, 780, OWN_CPU(GO), GO, .go_ready = { HANDLER }));
	stint(s, 800, 900, HANDLER, WL_GO_CHANNEL);
	schedule_sleep(s, 1000, GO);
	schedule_save(s, "wakeline.data");
	page = open_viewer();
	browser = page.browser;

	EXPECT_STREQ(theme_color(browser, "blocked"),
		     color_at(browser, point_beside(browser, "goroutine 1", US(450))));
	EXPECT_STREQ(theme_color(browser, "running"),
		     color_at(browser, point_beside(browser, "goroutine 2", US(450))));
	EXPECT_STREQ(theme_color(browser, "page"),
		     color_at(browser, point_beside(browser, "goroutine 3", US(450))));

	browser_click_text(browser, ".label .name", "goroutine 1");
	visit_every_tab(browser);
	browser_drag(browser, point_beside(browser, "goroutine 1", US(60)),
		     point_beside(browser, "goroutine 1", US(850)), 0);
	browser_click(browser, "#follow");
	EXPECT_CONTAINS(browser_text(browser, "#labels"), "goroutine 2");
	EXPECT_LACKS(browser_text(browser, "#labels"), "goroutine 3");
	EXPECT_EQ(2, j_int(browser_eval(browser, "+$('#timeline').dataset.arrows"), ""));
	EXPECT_CONTAINS(browser_text(browser, "#panel h3"), "goroutine 1");
	EXPECT_CONTAINS(browser_text(browser, "#path-lines"), "goroutine 2");
	close_viewer(page);
}

#define DEPTH 300

TEST(a_call_at_the_bottom_of_a_deep_stack_can_be_reached)
{
	struct script *script = script_create(true);
	struct browser *browser;
	struct page page;

	for (int level = 0; level < DEPTH; level++)
		script_enter(script, 1000, strf("level_%d", level), SP(level), 0);
	for (int level = DEPTH; level--;)
		script_leave(script, 1000, strf("level_%d", level), SP(level), 0);
	script_save(script, "wakeline.data");
	page = open_viewer();
	browser = page.browser;
	EXPECT_CONTAINS(browser_text(browser, "#labels"), strf("%d deeper", DEPTH - 12));

	browser_click(browser, "#tab-functions");
	browser_click_text(browser, "#functions td", strf("level_%d", DEPTH - 1));
	browser_click(browser, "#calls tbody tr");
	browser_hover(browser, (struct point){ BROWSER_WIDTH / 2.0 + 100,
					       browser_locate(browser, "$('.cursor')").y });
	browser_wait_for(browser, "$('#tooltip').innerText.startsWith('level_%d')", DEPTH - 1);
	EXPECT_CONTAINS(browser_text(browser, "#tooltip"), strf("called by\nlevel_%d", DEPTH - 2));
	close_viewer(page);
}

/* Those that reach beyond the window, or that something else covers. */
static const char *hidden_controls(struct browser *browser)
{
	return j_str(
		browser_eval(
			browser,
			"$$('header button, header input, nav button, #minimap, #timeline, #panel').filter((it) => {"
			" const box = it.getBoundingClientRect();"
			" return box.left < 0 || box.right > innerWidth + 1 || box.bottom > innerHeight + 1 || box.width < 20 ||"
			"  !it.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));"
			"}).map((it) => it.id || it.textContent).join()"),
		"");
}

TEST(the_controls_fit_small_screens_beside_a_long_file_name)
{
	static const int sizes[][2] = { { 1440, 900 }, { 1024, 700 }, { 390, 760 } };
	char *name = strf("%s.data", g_strnfill(200, 'x'));
	struct page page = { browser_start() };

	script_save(story_create("server"), name);
	page.viewer = VIEWER_SPAWN("-i", name);
	browser_open(page.browser,
		     strf("%s#span=60000,120000&thread=1&filter=server", page.viewer.url));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		browser_resize(page.browser, sizes[i][0], sizes[i][1]);
		EXPECT_STREQ("", hidden_controls(page.browser));
		EXPECT_STREQ(theme_color(page.browser, "timer"),
			     color_at(page.browser, point_in(page.browser, STORY_SERVER, "states",
							     130 * STORY_US)));
	}
	close_viewer(page);
}

TEST(in_print_the_timeline_is_drawn_and_the_panel_is_whole)
{
	struct browser *browser;
	struct page page;

	script_save(story_create("server"), "wakeline.data");
	page = open_viewer();
	browser = page.browser;
	browser_click(browser, "#tab-events");
	browser_call(browser, "Emulation.setEmulatedMedia", "{\"media\": \"print\"}");
	browser_resize(browser, 720, 1000);
	/* The dark theme's text is light, so the paper needs its colour too. */
	EXPECT_STREQ("exact",
		     j_str(browser_eval(browser, "getComputedStyle($('html')).printColorAdjust"),
			   ""));
	EXPECT_STREQ(theme_color(browser, "timer"),
		     color_at(browser, point_in(browser, STORY_SERVER, "states", 130 * STORY_US)));
	EXPECT_TRUE(json_is_true(browser_eval(
		browser,
		"$('#events tbody tr:last-child').getBoundingClientRect().bottom <= document.body.offsetHeight")));
	close_viewer(page);
}

TEST(a_compiler_is_labelled_with_its_file_however_long_its_command)
{
	struct schedule *s = schedule_create();
	GString *command = g_string_new("cc1");
	struct page page;

	for (int i = 0; i < 40; i++)
		g_string_append_printf(command, " -I/usr/include/library-%d", i);
	g_string_append(command, " src/parser.c -o /tmp/cc1234.s");
	schedule_running(s, 1, "cc1");
	g_strdelimit(command->str, " ", '\0');
	schedule_add(s, EV(COMMAND_LINE, 0, CPU_UNKNOWN, 1, .data = command->str,
			   .size = command->len));
	schedule_sleep(s, 100, 1);
	schedule_save(s, "wakeline.data");
	page = open_viewer();
	EXPECT_STREQ("src/parser.c", browser_text(page.browser, ".label .file"));
	EXPECT_TRUE(json_is_true(
		browser_eval(page.browser, "$('.file').scrollWidth <= $('.file').clientWidth")));
	close_viewer(page);
}

TEST_HARNESS_MAIN

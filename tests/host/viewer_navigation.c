// SPDX-License-Identifier: GPL-2.0-only
/* Finding one's way in the viewer's timeline, and keeping one's place, in Chromium. */
#include "page.h"
#include "test.h"
#include "written/schedule.h"
#include "written/story.h"

enum {
	/* Enough threads for several screens. The client and its server lie far apart among them. */
	CROWD = 60,
	CLIENT = 40,
	SERVER = 12,
};

/* The client sleeps from 100 to 900 us, until the server wakes it. The others only run. */
static struct page open_crowd(void)
{
	struct schedule *s = schedule_create();

	for (u32 tid = 1; tid <= CROWD; tid++)
		schedule_running(s, tid,
				 tid == CLIENT ? "client" :
				 tid == SERVER ? "server" :
						 "other");
	schedule_sleep(s, 100, CLIENT);
	schedule_wake(s, 900, SERVER, CLIENT);
	for (u32 tid = 1; tid <= CROWD; tid++)
		schedule_sleep(s, 1000, tid);
	schedule_save(s, "wakeline.data");
	return open_viewer();
}

static struct page open_story(void)
{
	script_save(story_create("server"), "wakeline.data");
	return open_viewer();
}

static s64 number(struct browser *browser, const char *expression)
{
	return j_int(browser_eval(browser, "Math.round(%s)", expression), "");
}

static const char *text(struct browser *browser, const char *expression)
{
	return j_str(browser_eval(browser, "%s", expression), "");
}

/* How far down the window the row with this name is; -1 if it is out of sight. */
static s64 row_top(struct browser *browser, const char *name)
{
	return j_int(
		browser_eval(
			browser,
			"const box = $$('#labels .name').find((it) => it.textContent === '%s')?.getBoundingClientRect();"
			"const sight = $('#scroller').getBoundingClientRect();"
			"box && box.top > sight.top - 2 && box.bottom < sight.bottom + 2 ? Math.round(box.top) : -1",
			name),
		"");
}

static void scroll_to_row(struct browser *browser, const char *name)
{
	while (row_top(browser, name) < 0) {
		s64 before = number(browser, "$('#scroller').scrollTop");

		browser_eval(
			browser,
			"$('#scroller').scrollTop += 200;"
			"new Promise((done) => $('#scroller').addEventListener('scroll', () => requestAnimationFrame(done)))");
		if (number(browser, "$('#scroller').scrollTop") == before)
			test_fail("there is no row %s", name);
	}
}

static void type_filter(struct browser *browser, const char *words)
{
	browser_click(browser, "#filter");
	browser_call(browser, "Input.insertText", "{\"text\": \"%s\"}", words);
	browser_key(browser, "Enter");
}

static const char *focus(struct browser *browser)
{
	return text(browser, "document.activeElement.id || document.activeElement.textContent");
}

static void tab_to(struct browser *browser, const char *wanted, int modifiers)
{
	for (int presses = 0; strcmp(focus(browser), wanted) != 0; presses++) {
		if (presses == 25)
			test_fail("Tab does not lead to %s", wanted);
		browser_key_with(browser, "Tab", modifiers);
	}
}

static void cursor_down_to(struct browser *browser, const char *name)
{
	for (int presses = 0; strcmp(browser_text(browser, ".cursor .name"), name) != 0;
	     presses++) {
		if (presses == 25)
			test_fail("the cursor does not come to %s", name);
		browser_key(browser, "ArrowDown");
	}
}

static void go(struct browser *browser, const char *where)
{
	browser_eval(
		browser,
		"history.%s(); new Promise((done) => addEventListener('popstate', () => done()))",
		where);
	browser_wait_for(browser, "!$('[aria-busy=true]')");
}

TEST(the_keyboard_alone_chooses_a_thread_a_call_and_a_span_and_follows_them)
{
	struct page page = open_story();
	struct browser *browser = page.browser;

	tab_to(browser, "timeline", 0);
	cursor_down_to(browser, "client/100");
	browser_key(browser, "Enter");
	EXPECT_CONTAINS(browser_text(browser, "#scope"), "client/100");

	/* The next row has load(), fetch() and load() again. */
	browser_key(browser, "ArrowDown");
	for (int i = 0; i < 4; i++)
		browser_key(browser, "ArrowRight");
	EXPECT_CONTAINS(browser_text(browser, "#panel"), "load\nwall\n9.0 us");
	browser_key(browser, "ArrowLeft");
	EXPECT_CONTAINS(browser_text(browser, "#panel"), "fetch\nwall\n123.0 us");
	browser_key(browser, "c");
	EXPECT_CONTAINS(browser_text(browser, "#panel h3"), "123.0 us");
	EXPECT_EQ(100 * STORY_US, number_in_cell(browser, "path-lines", "timer", "time"));
	EXPECT_STREQ("timeline", focus(browser));

	tab_to(browser, "path-wakeups", 0);
	browser_key(browser, "Space");
	EXPECT_STREQ("true", text(browser, "document.activeElement.ariaPressed"));

	tab_to(browser, "timeline", BROWSER_SHIFT);
	browser_key(browser, "0");
	cursor_down_to(browser, "server/101");
	browser_key(browser, "v");
	browser_key(browser, "c");
	EXPECT_CONTAINS(browser_text(browser, "#panel h3"), "server/101");
	close_viewer(page);
}

TEST(a_large_timeline_is_one_stop_for_tab_and_keeps_the_focus)
{
	struct page page = open_crowd();
	struct browser *browser = page.browser;

	tab_to(browser, "timeline", 0);
	browser_key(browser, "End");
	EXPECT_GE(row_top(browser, "other/60"), 0);
	browser_key(browser, "ArrowUp");
	browser_key(browser, "Space");
	EXPECT_EQ(-1, row_top(browser, "other/60"));
	EXPECT_STREQ("timeline", focus(browser));
	browser_key(browser, "Tab");
	EXPECT_STREQ("grip", focus(browser));
	close_viewer(page);
}

TEST(a_new_tab_shows_the_same_rows)
{
	struct page page = open_crowd();
	struct browser *browser = page.browser;
	s64 top;

	scroll_to_row(browser, "client/40");
	browser_click_text(browser, ".label .name", "client/40");
	top = row_top(browser, "client/40");
	browser_open(browser, text(browser, "location.href"));
	EXPECT_EQ(top, row_top(browser, "client/40"));

	/* These rows are known only once the path is. */
	browser_click(browser, "#follow");
	browser_click_text(browser, "#panel button", "Show other threads");
	top = row_top(browser, "client/40");
	EXPECT_GE(top, 0);
	browser_wait_for(
		browser,
		"location.hash.includes(`scroll=${Math.round($('#scroller').scrollTop)}`)");
	browser_open(browser, text(browser, "location.href"));
	EXPECT_EQ(top, row_top(browser, "client/40"));
	close_viewer(page);
}

TEST(a_span_is_followed_on_the_thread_that_it_was_dragged_on)
{
	struct page page = open_story();
	struct browser *browser = page.browser;

	for (int selected = 0; selected < 2; selected++) {
		if (selected)
			browser_click_text(browser, ".label .name", "client/100");
		browser_drag(browser, point_in(browser, STORY_SERVER, "states", 60 * STORY_US),
			     point_in(browser, STORY_SERVER, "states", 120 * STORY_US), 0);
		browser_click(browser, "#follow");
		EXPECT_CONTAINS(browser_text(browser, "#panel h3"), "server/101");
		browser_click_text(browser, "#panel button", "Stop following");
	}
	close_viewer(page);
}

TEST(a_filter_neither_hides_a_path_nor_renames_a_process)
{
	struct page page = open_story();
	struct browser *browser = page.browser;

	type_filter(browser, "server");
	EXPECT_EQ(-1, row_top(browser, "client/100"));
	EXPECT_GE(row_top(browser, "client 100"), 0);
	browser_click(browser, "#follow");
	EXPECT_GE(row_top(browser, "client/100"), 0);
	EXPECT_GE(row_top(browser, "server/101"), 0);
	browser_click_text(browser, "#panel button", "Stop following");
	EXPECT_STREQ("server", text(browser, "$('#filter').value"));
	close_viewer(page);
}

TEST(following_and_stopping_keep_the_thread_in_sight)
{
	struct page page = open_crowd();
	struct browser *browser = page.browser;

	scroll_to_row(browser, "client/40");
	browser_click_text(browser, ".label .name", "client/40");
	browser_click(browser, "#follow");
	EXPECT_GE(row_top(browser, "client/40"), 0);
	EXPECT_GE(row_top(browser, "server/12"), 0);

	browser_click_text(browser, "#panel button", "Show other threads");
	EXPECT_GE(row_top(browser, "client/40"), 0);
	EXPECT_EQ(-1, row_top(browser, "server/12"));
	browser_click_text(browser, "#path-threads td", "server/12");
	EXPECT_GE(row_top(browser, "server/12"), 0);

	browser_click_text(browser, "#panel button", "Stop following");
	EXPECT_GE(row_top(browser, "client/40"), 0);
	close_viewer(page);
}

TEST(going_to_a_thread_undoes_what_hid_it)
{
	struct page page = open_crowd();
	struct browser *browser = page.browser;

	scroll_to_row(browser, "server 12");
	browser_click_text(browser, ".label .name", "server 12");
	EXPECT_EQ(-1, row_top(browser, "server/12"));
	type_filter(browser, "client");
	browser_click_at(browser, point_in(browser, CLIENT, "states", US(500)));
	browser_click_text(browser, "#panel button", "Go to its waker");
	EXPECT_GE(row_top(browser, "server/12"), 0);
	close_viewer(page);
}

TEST(a_double_click_zooms_escape_closes_help_and_back_returns)
{
	struct page page = open_story();
	struct browser *browser = page.browser;

	/* The server sleeps for 100 us there, and a view has a margin. */
	browser_double_click(browser, point_in(browser, STORY_SERVER, "states", 90 * STORY_US), 1);
	EXPECT_EQ(110 * STORY_US, view_length(browser));
	go(browser, "back");
	EXPECT_EQ(200 * STORY_US, view_length(browser));
	go(browser, "forward");
	EXPECT_EQ(110 * STORY_US, view_length(browser));

	browser_key(browser, "c");
	browser_key(browser, "Escape");
	browser_click(browser, "#help-button");
	browser_key(browser, "Escape");
	EXPECT_EQ(0, number(browser, "$$(':popover-open').length"));
	EXPECT_CONTAINS(browser_text(browser, "#pinned"), "Critical path");
	browser_key(browser, "Escape");
	EXPECT_STREQ("", browser_text(browser, "#pinned"));
	go(browser, "back");
	EXPECT_CONTAINS(browser_text(browser, "#pinned"), "Critical path");
	close_viewer(page);
}

TEST(a_click_on_a_gap_selects_nothing_and_a_double_click_there_zooms_in)
{
	struct page page = open_story();
	struct browser *browser = page.browser;
	struct point gap = point_in(browser, STORY_CLIENT, "syscalls", 180 * STORY_US);

	browser_click_at(browser, gap);
	EXPECT_CONTAINS(browser_text(browser, "#panel"), "Start with");
	browser_double_click(browser, gap, 1);
	EXPECT_EQ(100 * STORY_US, view_length(browser));
	close_viewer(page);
}

TEST(a_segment_is_not_selected_beyond_its_path)
{
	struct page page = open_story();
	struct browser *browser = page.browser;

	browser_click(browser, "#follow");
	for (const char *const *button = ARGV("Wake-ups only", "Stop following"); *button;
	     button++) {
		struct point segment = point_in(browser, STORY_SERVER, "states", 100 * STORY_US);

		segment.y = browser_locate(browser, "$('#pinned .label')").y;
		browser_click_at(browser, segment);
		EXPECT_CONTAINS(browser_text(browser, "#panel"), "timer\nwall\n100.0 us");
		browser_click(browser, "#tab-path");
		browser_click_text(browser, "#panel button", *button);
		browser_click(browser, "#tab-selection");
		EXPECT_LACKS(browser_text(browser, "#panel"), "timer\nwall");
	}
	EXPECT_CONTAINS(browser_text(browser, "#panel"), "Start with");
	close_viewer(page);
}

static const char *minimap_color(struct browser *browser, double part)
{
	return j_str(
		browser_eval(
			browser,
			"String($('#minimap').getContext('2d').getImageData(%f * $('#minimap').width, 4, 1, 1).data)",
			part),
		"");
}

TEST(the_overview_shows_where_the_view_is_and_moves_it)
{
	struct page page = open_story();
	struct browser *browser = page.browser;
	const char *inside, *outside;
	struct point at;

	/* Nothing runs from 41 to 143 us, so the strip is otherwise the same at both places. */
	browser_open(browser, strf("%s#view=50000,70000", page.viewer.url));
	inside = minimap_color(browser, 0.3);
	outside = minimap_color(browser, 0.6);
	EXPECT_STRNE(inside, outside);

	at = browser_locate(browser, "$('#minimap')");
	at.x = 0.6 * BROWSER_WIDTH;
	browser_click_at(browser, at);
	EXPECT_WITHIN(110 * STORY_US, view_edge(browser, 0), 1);
	EXPECT_EQ(20 * STORY_US, view_length(browser));
	EXPECT_STREQ(outside, minimap_color(browser, 0.3));
	EXPECT_STREQ(inside, minimap_color(browser, 0.6));
	close_viewer(page);
}

TEST_HARNESS_MAIN

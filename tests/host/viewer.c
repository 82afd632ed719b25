// SPDX-License-Identifier: GPL-2.0-only
/* The viewer's timeline in Chromium. */
#include "page.h"
#include "test.h"
#include "written/schedule.h"
#include "written/story.h"

TEST(the_mouse_and_the_keys_move_the_view_and_the_url_keeps_it)
{
	struct page page;
	struct browser *browser;
	struct point middle;
	s64 from, length;

	script_save(story_create("server"), "wakeline.data");
	page = open_viewer();
	browser = page.browser;
	EXPECT_EQ(200 * STORY_US, view_length(browser));
	middle = point_in(browser, STORY_SERVER, "states", 100 * STORY_US);

	browser_wheel(browser, middle, -200, BROWSER_CTRL);
	EXPECT_WITHIN(100 * STORY_US, view_length(browser), 1);
	EXPECT_WITHIN(50 * STORY_US, view_edge(browser, 0), 1);
	browser_drag(browser, middle, point_in(browser, STORY_SERVER, "states", 90 * STORY_US),
		     BROWSER_SHIFT);
	EXPECT_WITHIN(60 * STORY_US, view_edge(browser, 0), 1);

	length = view_length(browser);
	browser_key(browser, "w");
	EXPECT_LT(view_length(browser), length);
	from = view_edge(browser, 0);
	browser_key(browser, "a");
	EXPECT_LT(view_edge(browser, 0), from);
	from = view_edge(browser, 0);
	browser_key(browser, "d");
	EXPECT_GT(view_edge(browser, 0), from);
	length = view_length(browser);
	browser_key(browser, "s");
	EXPECT_GT(view_length(browser), length);

	browser_click(browser, "#fit");
	browser_drag(browser, point_in(browser, STORY_SERVER, "states", 60 * STORY_US),
		     point_in(browser, STORY_SERVER, "states", 120 * STORY_US), 0);
	EXPECT_WITHIN(60 * STORY_US, number_in_cell(browser, "threads", "client/100", "blocked"),
		      1);
	browser_key(browser, "f");
	EXPECT_WITHIN(66 * STORY_US, view_length(browser), 1);

	browser_click(browser, "#tab-functions");
	from = view_edge(browser, 0);
	browser_wait_for(browser, "location.hash.includes('tab=functions')");
	browser_open(browser, j_str(browser_eval(browser, "location.href"), ""));
	EXPECT_EQ(from, view_edge(browser, 0));
	EXPECT_WITHIN(60 * STORY_US, number_in_cell(browser, "functions", "work", "wall"), 1);

	browser_open(browser, strf("%s#view=9,x&tab=constructor&span=5&thread=1e99&weight=toString",
				   page.viewer.url));
	EXPECT_EQ(200 * STORY_US, view_length(browser));
	close_viewer(page);
}

TEST(states_calls_and_losses_are_drawn_and_explained_in_both_themes)
{
	struct script *script = story_create("server");
	struct point asleep, lost;
	struct page page;
	struct browser *browser;
	const char *light;

	SCRIPT_ADD(script, LOST, .lost = { 17, WL_LOSS_RING_FULL, 50 * STORY_US });
	script_enter(script, 60 * STORY_US, "after", SP(0), 0);
	script_save(script, "wakeline.data");
	page = open_viewer();
	browser = page.browser;

	asleep = point_in(browser, STORY_SERVER, "states", 120 * STORY_US);
	light = color_at(browser, asleep);
	EXPECT_STREQ(theme_color(browser, "timer"), light);
	browser_click(browser, "#theme");
	EXPECT_STREQ(theme_color(browser, "timer"), color_at(browser, asleep));
	EXPECT_STRNE(light, color_at(browser, asleep));
	EXPECT_CONTAINS(browser_text(browser, "#legend"), "timer");

	browser_hover(browser, point_in(browser, STORY_CLIENT, "calls", 100 * STORY_US));
	browser_wait_for(browser, "$('#tooltip').innerText.startsWith('main')");
	EXPECT_CONTAINS(browser_text(browser, "#tooltip"), "wall\n180.0 us");
	EXPECT_CONTAINS(browser_text(browser, "#tooltip"), "CPU\n65.0 us");

	/* Below the rows there is nothing but the hatching. */
	lost = point_in(browser, STORY_SERVER, "states", 230 * STORY_US);
	lost.y += 100;
	EXPECT_TRUE(json_is_true(browser_eval(
		browser,
		"new Set($('#canvas').getContext('2d').getImageData(%f, %f, 9, 1).data).size > 4",
		lost.x, lost.y - 40)));
	browser_hover(browser, lost);
	browser_wait_for(browser, "$('#tooltip').innerText.includes('17 events lost here')");

	browser_click_at(browser, point_in(browser, STORY_CLIENT, "states", 100 * STORY_US));
	EXPECT_CONTAINS(browser_text(browser, "#panel"), "until woken by server/101");
	browser_click_text(browser, "#panel button", "Go to its waker");
	EXPECT_CONTAINS(browser_text(browser, "#panel"), "write(pipe:2)");

	/* The client's wait goes over to the server, and back. */
	browser_click_at(browser, point_in(browser, STORY_CLIENT, "calls", 100 * STORY_US));
	browser_key(browser, "c");
	EXPECT_EQ(2, j_int(browser_eval(browser, "+$('#timeline').dataset.arrows"), ""));
	EXPECT_EQ(100 * STORY_US, number_in_cell(browser, "path-lines", "timer", "time"));
	close_viewer(page);
}

TEST(what_is_too_short_to_draw_shows_in_proportion_in_both_themes)
{
	struct script *script = script_create(true);
	struct page page;

	/* A quarter of each column is running, and the rest asleep. */
	for (int round = 0; round < 10000; round++) {
		script_enter(script, 0, "tick", SP(0), 0);
		script_leave(script, 250, "tick", SP(0), 0);
		script_sleep(script, 750, WL_CAUSE_TIMER, 0);
	}
	script_save(script, "wakeline.data");
	page = open_viewer();
	for (int theme = 0; theme < 2; theme++) {
		struct browser *browser = page.browser;
		struct point state = point_in(browser, 100, "states", 5000000);

		EXPECT_STREQ(theme_color(browser, "timer"), color_at(browser, state));
		state.y += 6;
		EXPECT_STREQ(theme_color(browser, "running"), color_at(browser, state));
		EXPECT_STRNE(theme_color(browser, "page"),
			     color_at(browser, point_in(browser, 100, "calls", 5500000)));
		browser_click(browser, "#theme");
	}
	close_viewer(page);
}

static struct schedule *host_with_thread(const char *hostname, const char *comm)
{
	struct schedule *host = schedule_create();

	schedule_property(host, "hostname", hostname);
	schedule_property(host, "groups", "sched,net");
	schedule_running(host, 1, comm);
	return host;
}

/* The thread gets 100 bytes, and runs 5 us later. */
static void deliver(struct schedule *host, u64 time, u16 from, u16 to)
{
	schedule_packet(host, WL_EV_NETIF_RECEIVE_SKB, time, 1, from, to, from, 100);
	schedule_add(host,
		     EV(SCHED_WAKING, time + 1, 1, 0, .sched_waking = { 1, 1, WL_CAUSE_NET }));
	schedule_switch(host, time + 5, 1, 0, WL_STATE_RUNNABLE, 1);
}

TEST(arrows_cross_to_another_host_and_back)
{
	struct schedule *desk = host_with_thread("desk", "client");
	struct schedule *rack = host_with_thread("rack", "server");
	struct page page = { browser_start() };
	json_t *path;

	schedule_property(desk, "command_pid", "1");
	schedule_packet(desk, WL_EV_NET_DEV_QUEUE, 100, 1, 40000, 80, 40000, 100);
	schedule_sleep(desk, 110, 1);
	schedule_sleep(rack, 50, 1);
	deliver(rack, 300, 40000, 80);
	schedule_packet(rack, WL_EV_NET_DEV_QUEUE, 600, 1, 80, 40000, 80, 100);
	schedule_sleep(rack, 1100, 1);
	deliver(desk, 800, 80, 40000);
	schedule_sleep(desk, 1000, 1);
	schedule_save(desk, "desk.data");
	schedule_save(rack, "rack.data");
	path = WAKELINE_JSON("path", "-i", "desk.data", "-i", "rack.data");

	page.viewer = VIEWER_SPAWN("-i", "desk.data", "-i", "rack.data");
	browser_open(page.browser, page.viewer.url);
	browser_click(page.browser, "#follow");
	EXPECT_CONTAINS(browser_text(page.browser, "#labels"), "server 1 on rack");
	EXPECT_EQ(2, j_int(browser_eval(page.browser, "+$('#timeline').dataset.arrows"), ""));
	EXPECT_STREQ(column_of(path, "by_thread", "ns"),
		     first_numbers(page.browser, "path-threads"));
	close_viewer(page);
}

TEST(empty_traces_and_those_without_functions_display)
{
	struct page page;

	trace_file_finish(trace_file_create("wakeline.data"));
	WAKELINE_OK("report", "--html", "empty.html");
	page = open_viewer();
	EXPECT_CONTAINS(browser_text(page.browser, "#timeline"), "no threads");
	visit_every_tab(page.browser);
	browser_open(page.browser, strf("file://%s", scratch_path("empty.html")));
	EXPECT_CONTAINS(browser_text(page.browser, "#report"), "there is no path");

	WAKELINE_OK("record", "-o", "plain.data", "--", workload_path("viewer/shop"));
	browser_open(page.browser, VIEWER_SPAWN("-i", "plain.data").url);
	visit_every_tab(page.browser);
	browser_click(page.browser, "#tab-functions");
	EXPECT_CONTAINS(browser_text(page.browser, "#panel"), "Record with -F");
	browser_click(page.browser, "#follow");
	EXPECT_STREQ(column_of(WAKELINE_JSON("path", "-i", "plain.data"), "summary", "ns"),
		     first_numbers(page.browser, "path-lines"));
	close_viewer(page);
}

TEST(markup_in_names_stays_text_everywhere)
{
	struct script *script = story_create(MARKUP_NAME);
	struct page page;

	script_enter(script, 1, MARKUP_FUNCTION, SP(0), 0);
	script_leave(script, 100 * STORY_US, MARKUP_FUNCTION, SP(0), 0);
	script_save(script, "wakeline.data");
	WAKELINE_OK("report", "--html", "report.html");
	page = open_viewer();
	EXPECT_CONTAINS(browser_text(page.browser, "#labels"), MARKUP_NAME "/101");
	browser_click(page.browser, "#follow");
	visit_every_tab(page.browser);
	browser_click(page.browser, "#tab-functions");
	EXPECT_CONTAINS(browser_text(page.browser, "#functions"), MARKUP_FUNCTION);

	browser_open(page.browser, strf("file://%s", scratch_path("report.html")));
	EXPECT_CONTAINS(browser_text(page.browser, "#functions"), MARKUP_FUNCTION);
	EXPECT_CONTAINS(browser_text(page.browser, "#threads"), MARKUP_NAME "/101");
	EXPECT_EQ(0, j_int(browser_eval(page.browser, "$$('img').length"), ""));
	close_viewer(page);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* The viewer and the HTML report in Chromium, compared with the verbs' JSON. */
#include "viewer.h"

#include "browser.h"
#include "test.h"
#include "written/schedule.h"
#include "written/story.h"

#define MARKUP_NAME "<script>"
#define MARKUP_FUNCTION "</script><img src=x onerror=alert(1)>"

struct session {
	struct browser *browser;
	struct viewer viewer;
};

static struct session open_viewer(void)
{
	struct session session = { browser_start(), VIEWER_SPAWN() };

	browser_open(session.browser, session.viewer.url);
	return session;
}

static void close_viewer(struct session session)
{
	browser_stop(session.browser);
	viewer_stop(session.viewer);
}

/* Returns what the workload printed. */
static char *record_shop(void)
{
	return WAKELINE_OK("record", "-F", "fetch_page", "-F", "ask_server", "-F", "handle_request",
			   "-F", "*cache*", "--heap", "--",
			   private_copy(workload_path("viewer/shop")), MARKUP_NAME)
		.out;
}

static s64 view_edge(struct browser *browser, int edge)
{
	return j_int(browser_eval(browser, "Number($('#timeline').dataset.drawn.split(',')[%d])",
				  edge),
		     "");
}

static s64 view_length(struct browser *browser)
{
	return view_edge(browser, 1) - view_edge(browser, 0);
}

/* Where this time is in a thread's first row of a kind, such as "calls". */
static struct point point_in(struct browser *browser, int tid, const char *kind, s64 time)
{
	json_t *lane = browser_eval(
		browser,
		"const first = $$('.label[data-thread]').find((it) => it.innerText.endsWith('/%d'));"
		"const box = $(`.label.%s[data-thread='${first.dataset.thread}']`)"
		".getBoundingClientRect();"
		"[box.right, $('#scroller').clientWidth - 4, box.y + box.height / 2]",
		tid, kind);
	double left = j_number(lane, "0"), width = j_number(lane, "1") - left;

	return (struct point){ left + width * (double)(time - view_edge(browser, 0)) /
					       (double)view_length(browser),
			       j_number(lane, "2") };
}

/* The number behind the cell in this column of the table's row that has this text. */
static s64 cell(struct browser *browser, const char *table, const char *row, const char *column)
{
	return j_int(
		browser_eval(browser,
			     "const at = $$('#%s th').findIndex((it) => it.innerText === '%s');"
			     "Number($$('#%s tbody tr').find((it) => [...it.cells].some("
			     "(td) => td.innerText === '%s')).cells[at].dataset.value)",
			     table, column, table, row),
		"");
}

/* The first number of each row of a table, as JSON. */
static char *first_numbers(struct browser *browser, const char *table)
{
	return json_dumps(browser_eval(browser,
				       "$$('#%s tbody tr').map((it) =>"
				       " Number(it.querySelector('[data-value]').dataset.value))",
				       table),
			  0);
}

static char *column_of(json_t *answer, const char *array, const char *key)
{
	json_t *values = json_array();

	for (size_t i = 0; i < j_len(answer, array); i++)
		json_array_append(values, j_get(answer, strf("%s.%zu.%s", array, i, key)));
	return json_dumps(values, 0);
}

static const char *color_at(struct browser *browser, struct point at)
{
	return j_str(
		browser_eval(browser,
			     "const top = $('#canvas').getBoundingClientRect().y;"
			     "'#' + [...$('#canvas').getContext('2d').getImageData(%f, %f - top, 1,"
			     " 1).data].slice(0, 3).map((it) => it.toString(16).padStart(2, 0))"
			     ".join('')",
			     at.x, at.y),
		"");
}

static const char *theme_color(struct browser *browser, const char *name)
{
	return j_str(browser_eval(browser,
				  "getComputedStyle(document.body).getPropertyValue('--%s').trim()",
				  name),
		     "");
}

static void visit_every_tab(struct browser *browser)
{
	json_t *tabs = browser_eval(browser, "$$('#tabs button').map((it) => `#${it.id}`)");

	for (size_t i = 0; i < json_array_size(tabs); i++) {
		browser_click(browser, json_string_value(json_array_get(tabs, i)));
		if (json_is_true(browser_eval(browser, "Boolean($('#panel > p.warning'))")) ||
		    !*browser_text(browser, "#panel"))
			test_fail("tab %zu shows \"%s\"", i, browser_text(browser, "#panel"));
	}
}

TEST(from_the_histogram_to_the_slow_call_and_along_its_path)
{
	char *truth = record_shop();
	json_t *fetch = j_find(WAKELINE_JSON("funcs"), "functions", "name", "fetch_page");
	json_t *path = WAKELINE_JSON("path", "--func", "fetch_page");
	s64 start = j_int(path, "start_ns"), end = j_int(path, "end_ns");
	struct session session = open_viewer();
	struct browser *browser = session.browser;

	browser_click(browser, "#tab-functions");
	EXPECT_EQ(truth_int(truth, "requests"), cell(browser, "functions", "fetch_page", "calls"));
	EXPECT_EQ(j_int(fetch, "wall_ns"), cell(browser, "functions", "fetch_page", "wall"));
	EXPECT_EQ(j_int(fetch, "cpu_ns"), cell(browser, "functions", "fetch_page", "CPU"));

	browser_click_text(browser, "#functions td", "fetch_page");
	browser_click(browser, ".histogram button:last-child");
	EXPECT_EQ(j_int(browser_eval(browser,
				     "+$('.histogram :last-child[data-value]').dataset.value"),
			""),
		  j_int(browser_eval(browser, "$$('#calls tbody tr').length"), ""));
	EXPECT_EQ(j_int(fetch, "max_ns"), j_int(j_parse(first_numbers(browser, "calls")), "0"));
	browser_click(browser, "#calls tbody tr");
	EXPECT_LE(view_edge(browser, 0), start);
	EXPECT_GE(view_edge(browser, 1), end);
	EXPECT_LT(view_length(browser), 2 * (end - start));

	browser_click(browser, "#follow");
	EXPECT_STREQ(column_of(path, "summary", "ns"), first_numbers(browser, "path-lines"));
	EXPECT_STREQ(column_of(path, "by_thread", "ns"), first_numbers(browser, "path-threads"));
	EXPECT_CONTAINS(browser_text(browser, "#path-lines"), j_str(path, "summary.0.text"));
	browser_click_text(browser, "#panel button", "Wake-ups only");
	path = WAKELINE_JSON("path", "--func", "fetch_page", "--wakeups-only");
	EXPECT_STREQ(column_of(path, "summary", "ns"), first_numbers(browser, "path-lines"));
	close_viewer(session);
}

TEST(the_panels_of_a_recording_agree_with_the_verbs)
{
	char *truth = record_shop();
	char *refresher = strf(MARKUP_NAME "/%s", truth_str(truth, "refresher_tid"));
	json_t *threads = WAKELINE_JSON("threads", "-t", truth_str(truth, "refresher_tid"));
	json_t *handle = j_find(WAKELINE_JSON("funcs"), "functions", "name", "handle_request");
	struct session session = open_viewer();
	struct browser *browser = session.browser;
	const char *box =
		"+$(':not(.path-flame) > .flame [data-name=handle_request]').dataset.value";

	browser_click(browser, "#tab-flame");
	EXPECT_EQ(j_int(handle, "wall_ns"), j_int(browser_eval(browser, "%s", box), ""));
	browser_click_text(browser, "#panel button", "CPU");
	EXPECT_EQ(j_int(handle, "cpu_ns"), j_int(browser_eval(browser, "%s", box), ""));

	browser_click(browser, "#tab-heap");
	EXPECT_STREQ(column_of(WAKELINE_JSON("heap"), "stacks", "live_bytes"),
		     first_numbers(browser, "leaks"));
	EXPECT_CONTAINS(first_numbers(browser, "leaks"), truth_str(truth, "leaked_bytes"));

	browser_click(browser, "#tab-syscalls");
	EXPECT_EQ(truth_int(truth, "requests"), cell(browser, "syscalls", "fdatasync", "calls"));
	EXPECT_EQ(1, cell(browser, "failures", "missing/template.html", "failures"));

	browser_click(browser, "#tab-events");
	browser_click(browser, "#search");
	browser_call(browser, "Input.insertText", "{\"text\": \"func_entry fetch_page\"}");
	browser_key(browser, "Enter");
	EXPECT_EQ(truth_int(truth, "requests"),
		  j_int(browser_eval(browser, "$$('#events tbody tr').length"), ""));

	/* However many CPUs there are, the filter brings the thread onto the screen. */
	browser_click(browser, "#tab-selection");
	browser_click(browser, "#filter");
	browser_call(browser, "Input.insertText", "{\"text\": \"%s\"}", refresher);
	browser_key(browser, "Enter");
	browser_click_text(browser, ".label .name", refresher);
	EXPECT_EQ(j_int(threads, "threads.0.blocked_ns"),
		  cell(browser, "threads", refresher, "blocked"));
	EXPECT_EQ(1, j_int(browser_eval(browser, "$$('script').length"), ""));
	close_viewer(session);
}

TEST(the_mouse_and_the_keys_move_the_view_and_the_url_keeps_it)
{
	struct session session;
	struct browser *browser;
	struct point middle;
	s64 from, length;

	script_save(story_create("server"), "wakeline.data");
	session = open_viewer();
	browser = session.browser;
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
	EXPECT_WITHIN(60 * STORY_US, cell(browser, "threads", "client/100", "blocked"), 1);
	browser_key(browser, "f");
	EXPECT_WITHIN(66 * STORY_US, view_length(browser), 1);

	browser_click(browser, "#tab-functions");
	from = view_edge(browser, 0);
	browser_wait_for(browser, "location.hash.includes('tab=functions')");
	browser_open(browser, j_str(browser_eval(browser, "location.href"), ""));
	EXPECT_EQ(from, view_edge(browser, 0));
	EXPECT_WITHIN(60 * STORY_US, cell(browser, "functions", "work", "wall"), 1);

	browser_open(browser, strf("%s#view=9,x&tab=constructor&span=5&thread=1e99&weight=toString",
				   session.viewer.url));
	EXPECT_EQ(200 * STORY_US, view_length(browser));
	close_viewer(session);
}

TEST(states_calls_and_losses_are_drawn_and_explained_in_both_themes)
{
	struct script *script = story_create("server");
	struct point asleep, lost;
	struct session session;
	struct browser *browser;
	const char *light;

	SCRIPT_ADD(script, LOST, .lost = { 17, WL_LOSS_RING_FULL, 50 * STORY_US });
	script_enter(script, 60 * STORY_US, "after", SP(0), 0);
	script_save(script, "wakeline.data");
	session = open_viewer();
	browser = session.browser;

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
	EXPECT_EQ(100 * STORY_US, cell(browser, "path-lines", "timer", "time"));
	close_viewer(session);
}

TEST(what_is_too_short_to_draw_shows_in_proportion_in_both_themes)
{
	struct script *script = script_create(true);
	struct session session;

	/* A quarter of each column is running, and the rest asleep. */
	for (int round = 0; round < 10000; round++) {
		script_enter(script, 0, "tick", SP(0), 0);
		script_leave(script, 250, "tick", SP(0), 0);
		script_sleep(script, 750, WL_CAUSE_TIMER, 0);
	}
	script_save(script, "wakeline.data");
	session = open_viewer();
	for (int theme = 0; theme < 2; theme++) {
		struct browser *browser = session.browser;
		struct point state = point_in(browser, 100, "states", 5000000);

		EXPECT_STREQ(theme_color(browser, "timer"), color_at(browser, state));
		state.y += 6;
		EXPECT_STREQ(theme_color(browser, "running"), color_at(browser, state));
		EXPECT_STRNE(theme_color(browser, "page"),
			     color_at(browser, point_in(browser, 100, "calls", 5500000)));
		browser_click(browser, "#theme");
	}
	close_viewer(session);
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
	struct session session = { browser_start() };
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

	session.viewer = VIEWER_SPAWN("-i", "desk.data", "-i", "rack.data");
	browser_open(session.browser, session.viewer.url);
	browser_click(session.browser, "#follow");
	EXPECT_CONTAINS(browser_text(session.browser, "#labels"), "server 1 on rack");
	EXPECT_EQ(2, j_int(browser_eval(session.browser, "+$('#timeline').dataset.arrows"), ""));
	EXPECT_STREQ(column_of(path, "by_thread", "ns"),
		     first_numbers(session.browser, "path-threads"));
	close_viewer(session);
}

TEST(empty_traces_and_those_without_functions_display)
{
	struct session session;

	trace_file_finish(trace_file_create("wakeline.data"));
	WAKELINE_OK("report", "--html", "empty.html");
	session = open_viewer();
	EXPECT_CONTAINS(browser_text(session.browser, "#timeline"), "no threads");
	visit_every_tab(session.browser);
	browser_open(session.browser, strf("file://%s", scratch_path("empty.html")));
	EXPECT_CONTAINS(browser_text(session.browser, "#report"), "there is no path");

	WAKELINE_OK("record", "-o", "plain.data", "--", workload_path("viewer/shop"));
	browser_open(session.browser, VIEWER_SPAWN("-i", "plain.data").url);
	visit_every_tab(session.browser);
	browser_click(session.browser, "#tab-functions");
	EXPECT_CONTAINS(browser_text(session.browser, "#panel"), "Record with -F");
	browser_click(session.browser, "#follow");
	EXPECT_STREQ(column_of(WAKELINE_JSON("path", "-i", "plain.data"), "summary", "ns"),
		     first_numbers(session.browser, "path-lines"));
	close_viewer(session);
}

TEST(markup_in_names_stays_text_everywhere)
{
	struct script *script = story_create(MARKUP_NAME);
	struct session session;

	script_enter(script, 1, MARKUP_FUNCTION, SP(0), 0);
	script_leave(script, 100 * STORY_US, MARKUP_FUNCTION, SP(0), 0);
	script_save(script, "wakeline.data");
	WAKELINE_OK("report", "--html", "report.html");
	session = open_viewer();
	EXPECT_CONTAINS(browser_text(session.browser, "#labels"), MARKUP_NAME "/101");
	browser_click(session.browser, "#follow");
	visit_every_tab(session.browser);
	browser_click(session.browser, "#tab-functions");
	EXPECT_CONTAINS(browser_text(session.browser, "#functions"), MARKUP_FUNCTION);

	browser_open(session.browser, strf("file://%s", scratch_path("report.html")));
	EXPECT_CONTAINS(browser_text(session.browser, "#functions"), MARKUP_FUNCTION);
	EXPECT_CONTAINS(browser_text(session.browser, "#threads"), MARKUP_NAME "/101");
	EXPECT_EQ(0, j_int(browser_eval(session.browser, "$$('img').length"), ""));
	close_viewer(session);
}

TEST(the_report_opens_from_disk_with_the_numbers_of_the_verb)
{
	struct browser *browser = browser_start();
	char *truth = record_shop();
	json_t *report = WAKELINE_JSON("report");
	json_t *fetch = j_find(report, "functions", "name", "fetch_page");

	WAKELINE_OK("report", "--html", "report.html");
	unlink("wakeline.data");
	browser_open(browser, strf("file://%s", scratch_path("report.html")));
	EXPECT_CONTAINS(browser_text(browser, "#report"), "exit status 0");
	EXPECT_STREQ(column_of(report, "path.summary", "ns"), first_numbers(browser, "path-lines"));
	EXPECT_EQ(j_int(fetch, "wall_ns"), cell(browser, "functions", "fetch_page", "wall"));
	EXPECT_CONTAINS(first_numbers(browser, "leaks"), truth_str(truth, "leaked_bytes"));
	EXPECT_EQ(1, cell(browser, "failures", "missing/template.html", "failures"));
	browser_click_text(browser, "#report button", "CPU");
	EXPECT_EQ(
		j_int(fetch, "cpu_ns"),
		j_int(browser_eval(
			      browser,
			      "+$(':not(.path-flame) > .flame [data-name=fetch_page]').dataset.value"),
		      ""));
	browser_stop(browser);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Flame graphs in the viewer and the report, on written-out traces with a sample a millisecond. */
#include "page.h"
#include "test.h"
#include "written/written_stacks.h"

#define MS(count) ((s64)(count)*1000000)
#define APP 1

/* Thread APP, which runs from time 0 on. */
struct app {
	struct schedule *s;
	u64 now_us;
};

static struct app app_create(void)
{
	struct app app = { schedule_create() };

	schedule_running(app.s, APP, "app");
	return app;
}

static void app_run(struct app *app, u64 ms, const char *frames)
{
	schedule_samples(app->s, app->now_us, app->now_us + ms * 1000, APP, frames);
	app->now_us += ms * 1000;
}

static void app_save(struct app *app)
{
	schedule_sleep(app->s, app->now_us, APP);
	schedule_save(app->s, "wakeline.data");
}

/* 100 ms, of which 50 are under some "parse". */
static void save_parser(void)
{
	struct app app = app_create();

	app_run(&app, 30, "main > parse > parse_item > parse");
	app_run(&app, 10, "main > parse > copy");
	app_run(&app, 50, "main > write");
	app_run(&app, 10, "main > write > Parse_format");
	app_save(&app);
}

static char *report_url(void)
{
	WAKELINE_OK("report", "--html", "report.html");
	return strf("file://%s", scratch_path("report.html"));
}

static struct page open_flame_tab(void)
{
	struct page page = { browser_start(), VIEWER_SPAWN() };

	browser_open(page.browser, strf("%s#tab=flame", page.viewer.url));
	return page;
}

/* graph is "flame" or "path-flame", here and below. */
static void search_for(struct browser *browser, const char *graph, const char *text)
{
	browser_eval(browser, "$('#%s-search').focus(); $('#%s-search').select()", graph, graph);
	browser_call(browser, "Input.insertText", "{\"text\": \"%s\"}", text);
}

static s64 matched_ns(struct browser *browser, const char *graph)
{
	return j_int(browser_eval(browser, "+$('#%s-matches').dataset.value", graph), "");
}

static const char *names_of(struct browser *browser, const char *selector)
{
	return j_str(browser_eval(browser, "$$('%s').map((it) => it.dataset.name).join(' ')",
				  selector),
		     "");
}

/* Of the graph's width, in percent; 0 if there is no such box. */
static s64 width_of(struct browser *browser, const char *graph, const char *name)
{
	return j_int(browser_eval(browser,
				  "Math.round(100 * ($('#%s-boxes [data-name=\"%s\"]')?.offsetWidth"
				  " ?? 0) / $('#%s-boxes').offsetWidth)",
				  graph, name, graph),
		     "");
}

static s64 box_ns(struct browser *browser, const char *name)
{
	return j_int(browser_eval(browser,
				  "+($('#flame-boxes [data-name=\"%s\"]')?.dataset.value ?? 0)",
				  name),
		     "");
}

static const char *focused(struct browser *browser)
{
	return j_str(browser_eval(browser, "document.activeElement.id"), "");
}

static void press(struct browser *browser, const char *keys)
{
	for (char **key = g_strsplit(keys, " ", -1); *key; key++)
		browser_key(browser, *key);
}

/* Opens the address in a new tab, once it has this in it. */
static void reopen(struct browser *browser, const char *part)
{
	browser_wait_for(browser, "location.hash.includes('%s')", part);
	browser_open(browser, j_str(browser_eval(browser, "location.href"), ""));
}

TEST(a_search_counts_nested_matches_once_and_keeps_its_field)
{
	struct page page = (save_parser(), open_flame_tab());
	struct browser *browser = page.browser;

	EXPECT_STREQ("CPU time by 100 samples", browser_text(browser, "#flame-samples"));
	browser_click(browser, "#flame-search");
	press(browser, "p a r s e");
	EXPECT_STREQ("flame-search", focused(browser));
	EXPECT_STREQ("Matches: 50.0 ms, 50% of all, 50 samples",
		     browser_text(browser, "#flame-matches"));
	EXPECT_STREQ("parse parse_item parse Parse_format", names_of(browser, ".match"));

	/* Another graph takes this one's place while the user types. */
	browser_eval(browser, "$('#flame-weight-cpu').click()");
	browser_wait_for(browser, "$('#flame-weight-cpu').ariaPressed === 'true'");
	browser_call(browser, "Input.insertText", "{\"text\": \"_i\"}");
	EXPECT_STREQ("parse_item", names_of(browser, ".match"));
	EXPECT_EQ(MS(30), matched_ns(browser, "flame"));

	search_for(browser, "flame", "all");
	EXPECT_STREQ("No match", browser_text(browser, "#flame-matches"));
	close_viewer(page);
}

TEST(the_url_keeps_zoom_and_search_and_nonsense_shows_all)
{
	struct page page = (save_parser(), open_flame_tab());
	struct browser *browser = page.browser;

	browser_click(browser, "#flame-boxes [data-name=parse]");
	search_for(browser, "flame", "copy");
	reopen(browser, "flameSearch=copy");
	EXPECT_EQ(25, width_of(browser, "flame", "copy"));
	EXPECT_EQ(0, width_of(browser, "flame", "write"));
	EXPECT_EQ(MS(10), matched_ns(browser, "flame"));

	browser_click(browser, "#flame-boxes [data-name=copy]");
	EXPECT_STREQ("10 samples, too few for shares", browser_text(browser, "#flame-samples"));
	browser_click(browser, "#flame-reset");
	EXPECT_EQ(60, width_of(browser, "flame", "write"));
	EXPECT_STREQ("", names_of(browser, ".match"));
	browser_wait_for(browser, "!/flame(Zoom|Search)/.test(location.hash)");

	for (const char *const *zoom = ARGV("3-stale", "%25,-1", "99999999999"); *zoom; zoom++) {
		browser_eval(browser, "location.hash = 'tab=flame&flameSearch=%s&flameZoom=%s'",
			     strf("n%zu", strlen(*zoom)), *zoom);
		browser_wait_for(browser, "$('#flame-search').value === 'n%zu'", strlen(*zoom));
		EXPECT_EQ(60, width_of(browser, "flame", "write"));
	}
	close_viewer(page);
}

TEST(the_keyboard_alone_moves_zooms_searches_and_resets)
{
	struct page page = (save_parser(), open_flame_tab());
	struct browser *browser = page.browser;

	browser_eval(browser, "$('#flame-weight-off_cpu').focus()");
	press(browser, "Tab Tab Tab");
	ASSERT_STREQ("flame-boxes", focused(browser));
	press(browser, "ArrowDown ArrowDown ArrowDown");
	EXPECT_STREQ("write 60.0 ms, 60% of all · 50.0 ms in itself · 60 samples",
		     browser_text(browser, "#flame-details"));
	press(browser, "ArrowLeft Enter");
	EXPECT_EQ(75, width_of(browser, "flame", "parse_item"));
	EXPECT_STREQ("flame-boxes", focused(browser));
	press(browser, "Backspace");
	EXPECT_EQ(30, width_of(browser, "flame", "parse_item"));

	browser_call(browser, "Input.dispatchKeyEvent", "{\"type\": \"keyDown\", \"key\": \"/\"}");
	press(browser, "p a r s e Enter Enter");
	EXPECT_EQ(100, width_of(browser, "flame", "Parse_format"));
	press(browser, "Tab Tab Tab Escape");
	EXPECT_EQ(10, width_of(browser, "flame", "Parse_format"));
	EXPECT_STREQ("", browser_text(browser, "#flame-matches"));
	close_viewer(page);
}

TEST(the_paths_graph_and_the_reports_have_zooms_of_their_own)
{
	struct page page = (save_parser(), open_viewer());
	struct browser *browser = page.browser;

	browser_click(browser, "#follow");
	browser_click(browser, "#path-flame-boxes [data-name=write]");
	search_for(browser, "path-flame", "parse");
	reopen(browser, "pathSearch=parse");
	EXPECT_EQ(17, width_of(browser, "path-flame", "Parse_format"));
	EXPECT_EQ(MS(50), matched_ns(browser, "path-flame"));

	browser_open(browser, report_url());
	browser_click(browser, "#path-flame-boxes [data-name=write]");
	browser_click(browser, "#flame-weight-cpu");
	EXPECT_STREQ("flame-weight-cpu", focused(browser));
	browser_click(browser, "#flame-boxes [data-name=parse]");
	search_for(browser, "flame", "item");
	browser_click(browser, "#contents-threads");
	reopen(browser, "tab=threads");
	EXPECT_EQ(17, width_of(browser, "path-flame", "Parse_format"));
	EXPECT_EQ(75, width_of(browser, "flame", "parse_item"));
	EXPECT_STREQ("parse_item", names_of(browser, ".match"));
	EXPECT_STREQ("CPU", browser_text(browser, "#section-flame [aria-pressed=true]"));
	close_viewer(page);
}

TEST(a_search_finds_what_is_too_narrow_and_owns_up_to_what_was_left_out)
{
	struct app app = app_create();
	struct browser *browser = browser_start();

	app_run(&app, 10000, "main > spin");
	for (int i = 0; i < 50; i++)
		app_run(&app, 1, strf("main > step_%d > rare > rare", i));
	app_save(&app);
	browser_open(browser, report_url());
	search_for(browser, "flame", "rare");
	EXPECT_STREQ("Matches: 50.0 ms, <1% of all, 50 samples",
		     browser_text(browser, "#flame-matches"));
	EXPECT_STREQ("main", names_of(browser, "#flame-boxes :is(.match, .hides-match)"));
	press(browser, "Enter");
	EXPECT_EQ(100, width_of(browser, "flame", "rare"));

	/* These have more names than a report holds. */
	app = app_create();
	app_run(&app, 100, "main > rare");
	for (int i = 0; i < 2100; i++)
		app_run(&app, 1, strf("main > rare_%0200d", i));
	app_save(&app);
	browser_open(browser, report_url());
	search_for(browser, "flame", "rare");
	EXPECT_STREQ("Matches: at least 100.0 ms, 5% of all, 100 samples; "
		     "2.10 s is in boxes or names that were cut",
		     browser_text(browser, "#flame-matches"));
	browser_stop(browser);
}

static s64 graph_height(struct browser *browser)
{
	return j_int(browser_eval(browser, "$('#flame-boxes').offsetHeight"), "");
}

TEST(deep_stacks_fold_and_long_names_keep_their_ends)
{
	char *method = strf("std::map<%0400d, std::pair<int, int> >::find(int const&) const", 0);
	GString *chain = g_string_new("main"), *stairs = g_string_new("main");
	struct app app = app_create();
	struct browser *browser;
	struct page page;

	for (int i = 0; i < 300; i++)
		g_string_append_printf(chain, " > visit_%d", i);
	app_run(&app, 100, strf("%s > %s", chain->str, method));
	/* Each level of these branches, so that no run of them can be folded. */
	for (int i = 0; i < 50; i++)
		app_run(&app, 2, strf("%s > leaf", g_string_append(stairs, " > descend")->str));
	app_save(&app);
	page = open_flame_tab();
	browser = page.browser;
	EXPECT_LT(graph_height(browser), BROWSER_HEIGHT * 2 / 3);
	EXPECT_CONTAINS(browser_text(browser, "#flame-boxes"),
			"std::map<…>::find(…) const  100.0 ms");
	EXPECT_STREQ("All 304 levels", browser_text(browser, "#flame-levels"));

	search_for(browser, "flame", "::find");
	EXPECT_EQ(MS(100), matched_ns(browser, "flame"));
	search_for(browser, "flame", "visit_150");
	EXPECT_STREQ("⋯ 297 levels", browser_text(browser, ".match"));
	press(browser, "Enter");
	EXPECT_EQ(100, width_of(browser, "flame", "visit_150"));
	EXPECT_LT(graph_height(browser), BROWSER_HEIGHT * 2 / 3);

	browser_click(browser, "#flame-reset");
	browser_click(browser, "#flame-boxes .fold");
	reopen(browser, "flameZoom=.all");
	EXPECT_EQ(3 + 301 + 2 * 50,
		  j_int(browser_eval(browser, "$$('#flame-boxes [data-name]').length"), ""));
	close_viewer(page);
}

TEST(idle_threads_are_set_aside_but_not_a_sleeper_on_the_path)
{
	struct app app = app_create();
	struct browser *browser;
	struct page page;

	for (u32 tid = 10; tid < 20; tid++)
		schedule_asleep(app.s, tid, "pool");
	schedule_task(app.s, 20, 20, "kworker/0:1", WL_TASK_KERNEL);
	schedule_sleep(app.s, 0, 20);
	schedule_interrupt(app.s, 90000, WL_CAUSE_DISK, 0, 20);
	schedule_sleep(app.s, 90010, 20);
	schedule_asleep(app.s, 2, "holder");
	app_run(&app, 30, "main");
	schedule_sleep(app.s, 30000, APP);
	schedule_interrupt(app.s, 69990, WL_CAUSE_TIMER, 0, 2);
	schedule_wake(app.s, 70000, 2, APP);
	schedule_sleep(app.s, 70010, 2);
	app.now_us = 70000;
	app_run(&app, 30, "main");
	app_save(&app);
	page = open_flame_tab();
	browser = page.browser;
	EXPECT_EQ(MS(100), box_ns(browser, "app"));
	EXPECT_EQ(MS(100), box_ns(browser, "holder"));
	EXPECT_EQ(0, box_ns(browser, "pool"));
	EXPECT_EQ(0, box_ns(browser, "[disk]"));
	EXPECT_EQ(0, box_ns(browser, "kworker/0:1"));
	EXPECT_STREQ("without 1.00 s of sleep by 10 idle threads",
		     browser_text(browser, "#flame-idle"));
	browser_click(browser, "#flame-weight-idle");
	EXPECT_STREQ("all pool [blocked]", names_of(browser, "#flame-boxes > *"));
	EXPECT_EQ(MS(1000), box_ns(browser, "pool"));
	close_viewer(page);
}

TEST(where_no_thread_works_none_is_called_idle)
{
	struct app app = app_create();
	struct viewer viewer;
	json_t *graphs;

	schedule_asleep(app.s, 2, "partner");
	schedule_sleep(app.s, 10, APP);
	schedule_interrupt(app.s, 99990, WL_CAUSE_TIMER, 0, APP);
	app.now_us = 100000;
	app_save(&app);
	viewer = VIEWER_SPAWN();
	graphs = viewer_ask(viewer, "flame");
	EXPECT_EQ(MS(200), j_int(graphs, "wall.0.total"));
	EXPECT_EQ(0, j_len(graphs, "idle"));
	viewer_stop(viewer);
}

TEST(samples_have_a_graph_beside_that_of_timed_calls)
{
	struct app app = app_create();
	struct page page;

	app_run(&app, 8, "main > fetch > decode");
	app_run(&app, 4, "main > untimed");
	schedule_call(app.s, 0, 8000, APP, "fetch");
	app_save(&app);
	page = open_flame_tab();
	EXPECT_STREQ("all app fetch", names_of(page.browser, "#flame-boxes > *"));
	EXPECT_STREQ("", browser_text(page.browser, "#flame-samples"));
	browser_click(page.browser, "#flame-weight-sampled");
	EXPECT_EQ(MS(4), box_ns(page.browser, "untimed"));
	EXPECT_STREQ("12 samples, too few for shares",
		     browser_text(page.browser, "#flame-samples"));
	close_viewer(page);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* The Functions tab in Chromium, and through it what all tables do, on written-out traces. */
#include "page.h"
#include "test.h"
#include "viewer/api.h"
#include "written/call_script.h"
#include "written/written_stacks.h"

#define MANY (API_MAX_ROWS + 50)
#define LONG_NAME                                                                         \
	"std::map<std::basic_string<char, std::char_traits<char> >, std::vector<int> >::" \
	"operator<<(std::basic_string<char, std::char_traits<char> > const&) const"

static void add_call(struct script *script, u64 after, const char *name, u64 ns)
{
	script_enter(script, after, name, SP(0), 0);
	script_leave(script, ns, name, SP(0), 0);
}

static const char *text_of(struct browser *browser, const char *expression)
{
	return j_str(browser_eval(browser, "String(%s)", expression), "");
}

/* "a,b,c" */
static const char *first_names(struct browser *browser, const char *table)
{
	return text_of(browser,
		       strf("$$('#%s td:first-child').slice(0, 3).map((it) => it.innerText)",
			    table));
}

static const char *focused(struct browser *browser)
{
	return text_of(browser,
		       "(document.activeElement.cells?.[0] ?? document.activeElement).innerText");
}

static void search(struct browser *browser, const char *text)
{
	browser_eval(browser, "$('#function-search').focus(); $('#function-search').select()");
	browser_call(browser, "Input.insertText", "{\"text\": \"%s\"}", text);
	browser_key(browser, "Enter");
}

static void reopen(struct page page, const char *state)
{
	browser_open(page.browser, strf("%s#tab=functions&%s", page.viewer.url, state));
}

static struct page open_functions(const char *state)
{
	struct page page = { browser_start(), VIEWER_SPAWN() };

	reopen(page, state);
	return page;
}

TEST(a_table_sorts_both_ways_and_is_one_stop_for_the_keyboard)
{
	struct script *script = script_create(true);
	struct browser *browser;
	struct page page;

	add_call(script, 1, "beta", 300);
	add_call(script, 1, "Gamma", 200);
	add_call(script, 1, "alpha", 50);
	add_call(script, 1, "alpha", 50);
	script_save(script, "wakeline.data");
	page = open_functions("");
	browser = page.browser;

	browser_click_text(browser, "#functions th", "function");
	EXPECT_STREQ("alpha,beta,Gamma", first_names(browser, "functions"));
	EXPECT_STREQ("ascending", text_of(browser, "$('#functions th').ariaSort"));
	browser_key(browser, "Enter");
	EXPECT_STREQ("Gamma,beta,alpha", first_names(browser, "functions"));
	browser_key(browser, "Space");
	EXPECT_STREQ("beta,Gamma,alpha", first_names(browser, "functions"));
	browser_key(browser, "ArrowRight");
	browser_key(browser, "Enter");
	EXPECT_STREQ("calls", focused(browser));
	EXPECT_STREQ("alpha,beta,Gamma", first_names(browser, "functions"));

	browser_key(browser, "ArrowDown");
	EXPECT_STREQ("alpha", focused(browser));
	browser_key(browser, "End");
	browser_key(browser, "ArrowUp");
	browser_key(browser, "Enter");
	EXPECT_STREQ("beta", browser_text(browser, "#chosen-function h3"));
	EXPECT_STREQ("beta", focused(browser));
	browser_key(browser, "Tab");
	EXPECT_STREQ("Close", focused(browser));
	browser_key(browser, "Enter");
	EXPECT_STREQ("beta", focused(browser));
	browser_key_with(browser, "Tab", BROWSER_SHIFT);
	EXPECT_STREQ("function-search", text_of(browser, "document.activeElement.id"));
	close_viewer(page);
}

TEST(a_search_and_a_sort_reach_beyond_the_rows_that_are_listed)
{
	struct script *script = script_create(true);
	struct browser *browser;
	struct page page;

	for (int i = 0; i < MANY; i++)
		add_call(script, 1, strf("f%04d", i), 10000 - i);
	for (int i = 0; i < 3; i++)
		add_call(script, 1, "Tiny_helper", 1);
	script_save(script, "wakeline.data");
	WAKELINE_OK("report", "--html", "report.html");
	page = open_functions("funcSearch=help+TINY");
	browser = page.browser;

	EXPECT_STREQ("Tiny_helper", first_names(browser, "functions"));
	search(browser, "f104");
	EXPECT_STREQ("f1040,f1041,f1042", first_names(browser, "functions"));
	EXPECT_STREQ("f104", text_of(browser, "document.activeElement.value"));
	search(browser, " ");
	browser_click_text(browser, "#functions th", "calls");
	EXPECT_STREQ("Tiny_helper,f0000,f0001", first_names(browser, "functions"));
	browser_click_text(browser, "#functions th", "wall");
	browser_key(browser, "Enter");
	EXPECT_STREQ("Tiny_helper,f1049,f1048", first_names(browser, "functions"));

	/* The report has only its first rows, and says so. */
	browser_open(browser, strf("file://%s", scratch_path("report.html")));
	EXPECT_LACKS(browser_text(browser, "#functions"), "Only the rows listed");
	browser_click_text(browser, "#functions th", "calls");
	EXPECT_CONTAINS(browser_text(browser, "#functions"), "Only the rows listed");
	search(browser, "f019");
	EXPECT_STREQ("f0190,f0191,f0192", first_names(browser, "functions"));
	EXPECT_CONTAINS(browser_text(browser, "#report"), "first 200 functions are searched");
	close_viewer(page);
}

/* Neither scrolled away, nor cut, nor covered. */
static void wait_for_slowest_bar_in_sight(struct browser *browser)
{
	browser_wait_for(browser,
			 "$$('.histogram button:last-child').some((bar) => {"
			 "const box = bar.getBoundingClientRect();"
			 "return [[box.left + 2, box.top + 2], [box.right - 2, box.bottom - 2]]"
			 ".every((at) => bar.contains(document.elementFromPoint(...at))); })");
}

TEST(a_function_low_in_the_table_has_its_slowest_bar_in_sight)
{
	static const int widths[] = { BROWSER_WIDTH, 1024, 390 };
	struct script *script = script_create(true);
	struct page page;

	for (int i = 0; i < 60; i++)
		add_call(script, 1, strf("f%d", i), 2 * NSEC_PER_SEC);
	add_call(script, 1, LONG_NAME, 20);
	add_call(script, 1, LONG_NAME, NSEC_PER_SEC);
	script_save(script, "wakeline.data");
	page = open_functions("");
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		browser_resize(page.browser, widths[i], 768);
		browser_click_text(page.browser, "#functions td",
				   "std::map<…>::operator<<(…) const");
		wait_for_slowest_bar_in_sight(page.browser);
		EXPECT_LACKS(browser_text(page.browser, "#panel"), "char_traits");
		browser_click(page.browser, "#function-name");
		EXPECT_CONTAINS(browser_text(page.browser, "#chosen-function"), LONG_NAME);
		browser_click(page.browser, "#close-function");
	}
	close_viewer(page);
}

TEST(a_span_has_one_count_of_calls_and_no_scheduling_is_unknown_cpu)
{
	struct script *script = script_create(false);
	struct browser *browser;
	struct page page;

	/* From 0 to 800 ns, from 1000 to 1800, and so on. */
	SCRIPT_ADD(script, TASK, .task.pid = 100, EV_TEXT("app"));
	for (int i = 0; i < 6; i++)
		add_call(script, i ? 200 : 0, "step", 800);
	script_save(script, "wakeline.data");
	page = open_functions("span=500,3100&func=step");
	browser = page.browser;

	EXPECT_EQ(3, number_in_cell(browser, "functions", "step", "calls"));
	EXPECT_EQ(300 + 800 + 800 + 100, number_in_cell(browser, "functions", "step", "wall"));
	EXPECT_STREQ("3", text_of(browser, "$$('.histogram button')"
					   ".reduce((sum, it) => sum + +it.dataset.value, 0)"));
	EXPECT_STREQ("[800, 800, 100]", first_numbers(browser, "calls"));
	EXPECT_STREQ("[300]", first_numbers(browser, "earlier-calls"));
	EXPECT_CONTAINS(browser_text(browser, "#calls-count"), "3 calls began here. 1 of them");
	EXPECT_CONTAINS(browser_text(browser, "#calls-count"), "1 call already under way");

	EXPECT_CONTAINS(browser_text(browser, "#functions"), "unknown");
	browser_click(browser, "#calls tbody tr");
	browser_click(browser, "#tab-selection");
	browser_wait_for(browser, "$('#panel h3')?.innerText === 'step'");
	EXPECT_CONTAINS(browser_text(browser, "#panel"), "CPU\nunknown");

	reopen(page, "span=1850,1950");
	EXPECT_STREQ("There are no calls here.", browser_text(browser, "#panel"));
	close_viewer(page);
}

TEST(a_trace_with_no_probes_has_its_sampled_functions)
{
	struct schedule *s = schedule_create();
	struct browser *browser;
	struct page page;

	schedule_running(s, 100, "app");
	schedule_samples(s, 0, 30000, 100, "main > parse:12");
	schedule_samples(s, 30000, 40000, 100, "main > parse > copy@libc.so.6");
	schedule_samples(s, 40000, 100000, 100, "main > render");
	schedule_sleep(s, 100000, 100);
	schedule_save(s, "wakeline.data");
	page = open_functions("");
	browser = page.browser;

	EXPECT_STREQ("render,parse,copy", first_names(browser, "sampled"));
	EXPECT_EQ(US(30000), number_in_cell(browser, "sampled", "parse", "self"));
	EXPECT_EQ(US(40000), number_in_cell(browser, "sampled", "parse", "total"));
	EXPECT_EQ(30, number_in_cell(browser, "sampled", "parse", "self samples"));
	EXPECT_EQ(40, number_in_cell(browser, "sampled", "parse", "total samples"));
	browser_click_text(browser, "#sampled td", "parse");
	EXPECT_EQ(US(40000), number_in_cell(browser, "callers-0", "main", "time"));
	EXPECT_EQ(US(30000), number_in_cell(browser, "lines-0", "app.c:12", "time"));

	reopen(page, "span=20000000,50000000&funcSearch=pars");
	EXPECT_STREQ("parse", first_names(browser, "sampled"));
	EXPECT_EQ(US(20000), number_in_cell(browser, "sampled", "parse", "total"));
	close_viewer(page);
}

TEST_HARNESS_MAIN

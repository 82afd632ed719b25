// SPDX-License-Identifier: GPL-2.0-only
/* The viewer's tabs on a real recording in Chromium, compared with the verbs' JSON. */
#include "page.h"
#include "test.h"

TEST(from_the_histogram_to_the_slow_call_and_along_its_path)
{
	char *truth = record_shop();
	json_t *fetch = j_find(WAKELINE_JSON("funcs"), "functions", "name", "fetch_page");
	json_t *path = WAKELINE_JSON("path", "--func", "fetch_page");
	s64 start = j_int(path, "start_ns"), end = j_int(path, "end_ns");
	struct page page = open_viewer();
	struct browser *browser = page.browser;

	browser_click(browser, "#tab-functions");
	EXPECT_EQ(truth_int(truth, "requests"),
		  number_in_cell(browser, "functions", "fetch_page", "calls"));
	EXPECT_EQ(j_int(fetch, "wall_ns"),
		  number_in_cell(browser, "functions", "fetch_page", "wall"));
	EXPECT_EQ(j_int(fetch, "cpu_ns"),
		  number_in_cell(browser, "functions", "fetch_page", "CPU"));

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
	close_viewer(page);
}

TEST(the_panels_of_a_recording_agree_with_the_verbs)
{
	char *truth = record_shop();
	char *refresher = strf(MARKUP_NAME "/%s", truth_str(truth, "refresher_tid"));
	json_t *threads = WAKELINE_JSON("threads", "-t", truth_str(truth, "refresher_tid"));
	json_t *handle = j_find(WAKELINE_JSON("funcs"), "functions", "name", "handle_request");
	struct page page = open_viewer();
	struct browser *browser = page.browser;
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
	EXPECT_EQ(truth_int(truth, "requests"),
		  number_in_cell(browser, "syscalls", "fdatasync", "calls"));
	EXPECT_EQ(1, number_in_cell(browser, "failures", "missing/template.html", "failures"));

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
		  number_in_cell(browser, "threads", refresher, "blocked"));
	EXPECT_EQ(1, j_int(browser_eval(browser, "$$('script').length"), ""));
	close_viewer(page);
}

TEST_HARNESS_MAIN

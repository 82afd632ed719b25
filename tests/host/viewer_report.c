// SPDX-License-Identifier: GPL-2.0-only
/* The HTML report in a browser, compared with the verbs' JSON. */
#include "page.h"
#include "test.h"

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
	EXPECT_EQ(j_int(fetch, "wall_ns"),
		  number_in_cell(browser, "functions", "fetch_page", "wall"));
	EXPECT_CONTAINS(first_numbers(browser, "leaks"), truth_str(truth, "leaked_bytes"));
	EXPECT_EQ(1, number_in_cell(browser, "failures", "missing/template.html", "failures"));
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

// SPDX-License-Identifier: GPL-2.0-only
/* The HTML report in a browser, compared with the verbs' JSON. */
#include "firefox.h"
#include "page.h"
#include "test.h"
#include "written/service.h"
#include "written/written_stacks.h"

#define JOBS 40
#define JOB_US 2000
#define MAKE 1

/* Of the page's elements that match, those that are not wholly between its sides. */
#define CUT_OFF                                                                             \
	"$$('#report :is(h1, h3, p, dd, a, th, td, button, input, .flame-boxes > *)')"      \
	".filter((it) => it.getBoundingClientRect().right > document.body.clientWidth + 1)" \
	".map((it) => it.outerHTML.slice(0, 80)).slice(0, 3).join()"
#define SHOWN_THREADS "$$('#threads tbody tr').filter((it) => it.offsetHeight).length"

static char *report_url(const char *trace)
{
	WAKELINE_OK("report", "-i", trace, "--html", "report.html");
	return strf("file://%s", scratch_path("report.html"));
}

/* make runs one compiler after another, each of which spends half of its time parsing. */
static void save_build(const char *trace, bool with_calls)
{
	char *parse = strf("parse_%0150d", 0);
	struct schedule *s = schedule_create();
	u64 now = 0;

	schedule_running(s, MAKE, "make");
	for (u32 job = 2; job < 2 + JOBS; job++, now += JOB_US + 100) {
		schedule_fork(s, now, MAKE, job, "cc");
		schedule_sleep(s, now + 1, MAKE);
		schedule_samples(s, now, now + JOB_US / 2, job, strf("main > %s", parse));
		schedule_samples(s, now + JOB_US / 2, now + JOB_US, job, "main > emit");
		if (with_calls)
			schedule_call(s, now + 10, now + 1010, job, strf("%s_%u", parse, job));
		schedule_exit(s, now + JOB_US - 1, job, MAKE);
	}
	schedule_save(s, trace);
}

static s64 number(struct browser *browser, const char *expression)
{
	return j_int(browser_eval(browser, "%s", expression), "");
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
	EXPECT_EQ(j_int(fetch, "wall_ns"),
		  number_in_cell(browser, "functions", "fetch_page", "wall"));
	EXPECT_CONTAINS(first_numbers(browser, "leaks"), truth_str(truth, "leaked_bytes"));
	EXPECT_EQ(1, number_in_cell(browser, "failures", "missing/template.html", "failures"));
	browser_click(browser, "#flame-weight-cpu");
	EXPECT_EQ(j_int(fetch, "cpu_ns"),
		  number(browser, "+$('#flame-boxes [data-name=fetch_page]').dataset.value"));
	browser_stop(browser);
}

TEST(the_report_of_a_failed_command_begins_with_its_failure)
{
	struct browser *browser = browser_start();

	EXPECT_EQ(1, WAKELINE("record", "--", "cat", "missing.txt").status);
	browser_open(browser, report_url("wakeline.data"));
	EXPECT_STREQ("What failed", browser_text(browser, "#report h2"));
	EXPECT_CONTAINS(browser_text(browser, "#section-failed"), "status 1: cat missing.txt");
	EXPECT_CONTAINS(browser_text(browser, "#section-failed table"), "(missing.txt)");
	browser_stop(browser);
}

TEST(long_tables_are_folded_and_the_contents_lead_to_each_section)
{
	struct browser *browser = browser_start();

	save_build("build.data", false);
	browser_open(browser, report_url("build.data"));
	EXPECT_STREQ("Critical path\nFlame graph\nThreads\nFunctions\nLeaks\nFailing syscalls",
		     browser_text(browser, "#contents"));
	EXPECT_CONTAINS(browser_text(browser, "#section-functions"), "emit");
	EXPECT_LT(number(browser, "document.body.offsetHeight"), 4 * BROWSER_HEIGHT);
	EXPECT_EQ(10, number(browser, SHOWN_THREADS));
	browser_click_text(browser, "#threads th", "blocked");
	EXPECT_EQ(10, number(browser, SHOWN_THREADS));
	browser_click(browser, "#threads-unfold");
	EXPECT_EQ(JOBS + 1, number(browser, SHOWN_THREADS));

	browser_eval(browser, "$('#contents-threads').focus()");
	browser_key(browser, "Enter");
	EXPECT_EQ(0, number(browser,
			    "Math.trunc($('#section-threads').getBoundingClientRect().top) | 0"));
	EXPECT_STREQ("section-threads",
		     j_str(browser_eval(browser, "document.activeElement.id"), ""));
	browser_stop(browser);
}

TEST(a_services_report_leads_with_its_requests_and_each_path_has_its_own_graph)
{
	struct service *service = service_create(1);
	struct browser *browser = browser_start();

	for (u64 id = 1; id <= 30; id++) {
		u64 start = id * 10000;

		service_wait_to_read(service, start - 1000, start, SERVICE_PID, 1);
		service_sleep(service, start + 20, start + 100 * id, SERVICE_PID);
		service_write(service, start + 100 * id + 50, SERVICE_PID, 1);
	}
	service_save(service);
	ASSERT_TRUE(j_bool(WAKELINE_JSON("report"), "requests.leads"));
	browser_open(browser, report_url("wakeline.data"));
	EXPECT_TRUE(
		g_str_has_prefix(browser_text(browser, "#contents"), "Requests\nCritical path"));
	browser_click(browser, "#slowest-requests tbody tr:nth-child(2)");
	EXPECT_STREQ(column_of(WAKELINE_JSON("path", "--request", "29"), "summary", "ns"),
		     first_numbers(browser, "request-lines"));

	browser_click(browser, "#second-flame-search");
	browser_call(browser, "Input.insertText", "{\"text\": \"timer\"}");
	EXPECT_EQ(US(2900 - 20), number(browser, "+$('#second-flame-matches').dataset.value"));
	EXPECT_STREQ("", browser_text(browser, "#path-flame-matches"));
	browser_click(browser, "#path-flame-search");
	browser_call(browser, "Input.insertText", "{\"text\": \"timer\"}");
	EXPECT_EQ(US(3000 - 20), number(browser, "+$('#path-flame-matches').dataset.value"));
	browser_resize(browser, 390, BROWSER_HEIGHT);
	EXPECT_STREQ("", j_str(browser_eval(browser, CUT_OFF), ""));
	browser_stop(browser);
}

TEST(nothing_is_cut_off_on_a_small_screen_or_on_paper)
{
	static const int widths[] = { 1024, 390 };
	const int a4_width = 718;
	char *trace = strf("%0200d.data", 0);
	struct browser *browser = browser_start();

	save_build(trace, true);
	browser_open(browser, strf("%s#theme=dark&flameSearch=parse", report_url(trace)));
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		browser_resize(browser, widths[i], BROWSER_HEIGHT);
		EXPECT_STREQ("", j_str(browser_eval(browser, CUT_OFF), ""));
		EXPECT_LE(number(browser, "document.documentElement.scrollWidth"), widths[i]);
	}

	browser_call(browser, "Emulation.setEmulatedMedia", "{\"media\": \"print\"}");
	browser_eval(browser, "dispatchEvent(new Event('beforeprint'))");
	browser_resize(browser, a4_width, BROWSER_HEIGHT);
	EXPECT_STREQ("", j_str(browser_eval(browser, CUT_OFF), ""));
	EXPECT_EQ(JOBS + 1, number(browser, SHOWN_THREADS));
	EXPECT_STREQ("rgb(255, 255, 255)",
		     j_str(browser_eval(browser, "getComputedStyle(document.body).backgroundColor"),
			   ""));
	EXPECT_EQ(0, number(browser, "$$('.flame-boxes > *, .stacked > *, .swatch').filter((it) =>"
				     " getComputedStyle(it).printColorAdjust !== 'exact').length"));
	browser_stop(browser);
}

static const char *firefox_text(struct firefox *firefox, const char *selector)
{
	return j_str(firefox_eval(firefox, strf("$('%s').innerText", selector)), "");
}

TEST(firefox_shows_the_same_numbers_and_can_search_and_zoom)
{
	const char *emit_percent = "Math.round(100 * $('#flame-boxes [data-name=emit]').offsetWidth"
				   " / $('#flame-boxes').offsetWidth)";
	struct firefox *firefox = firefox_start();
	json_t *shown;

	save_build("wakeline.data", false);
	firefox_open(firefox, report_url("wakeline.data"));
	shown = firefox_eval(firefox, "$$('#path-lines tbody tr').map((it) =>"
				      " Number(it.querySelector('[data-value]').dataset.value))");
	EXPECT_STREQ(column_of(WAKELINE_JSON("report"), "path.summary", "ns"),
		     json_dumps(shown, 0));
	EXPECT_STREQ("", j_str(firefox_eval(firefox, CUT_OFF), ""));
	EXPECT_EQ(10, j_int(firefox_eval(firefox, SHOWN_THREADS), ""));
	firefox_click(firefox, "#threads-unfold");
	EXPECT_EQ(JOBS + 1, j_int(firefox_eval(firefox, SHOWN_THREADS), ""));

	firefox_click(firefox, "#flame-weight-cpu");
	EXPECT_STREQ("CPU time by 80 samples", firefox_text(firefox, "#flame-samples"));
	firefox_type(firefox, "#flame-search", "emit");
	EXPECT_CONTAINS(firefox_text(firefox, "#flame-matches"), "Matches: 40.0 ms");
	firefox_click(firefox, "#flame-boxes [data-name=main]");
	WAIT_UNTIL(strstr(j_str(firefox_eval(firefox, "location.hash"), ""), "flameZoom"));
	firefox_open(firefox, j_str(firefox_eval(firefox, "location.href"), ""));
	EXPECT_EQ(50, j_int(firefox_eval(firefox, emit_percent), ""));
	EXPECT_STREQ("emit  40.0 ms", firefox_text(firefox, "#flame-boxes .match"));
	firefox_stop(firefox);
}

TEST_HARNESS_MAIN

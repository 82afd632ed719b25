// SPDX-License-Identifier: GPL-2.0-only
/* diff and whatif on real runs, in ways that load cannot spoil. "make accuracy" has the rest. */
#include "base/base.h"
#include "browser.h"
#include "recorded/rounds.h"
#include "test.h"

static json_t *first_significant(json_t *diff)
{
	json_t *change;
	size_t i;

	json_array_foreach(j_array(diff, "changes"), i, change)
		if (j_bool(change, "significant") &&
		    strcmp(j_str(change, "state"), "runnable") != 0)
			return change;
	test_fail("no change is significant in %s", json_dumps(diff, 0));
}

static char *record_job(const char *trace, const char *knob)
{
	return WAKELINE_OK("record", "-o", trace, "--", workload_path("regress"), "parse=1000",
			   "render=1000", knob)
		.out;
}

TEST(planted_regressions_are_named_and_counted_also_in_a_bundle_and_on_a_page)
{
	struct browser *browser;
	json_t *change;

	record_job("good.data", "queries=20");
	WAKELINE_OK("bundle", "-i", "good.data", "-o", "good.tar");
	record_job("bad.data", "queries=8000");
	change = first_significant(WAKELINE_JSON("diff", "good.tar", "bad.data"));
	EXPECT_STREQ("database", j_str(change, "object"));
	/* A switch that the kernel does not report hides a trip now and then. */
	EXPECT_WITHIN(8000, (s64)j_number(change, "after_count"), 2);

	do
		record_job("bad.data", "retry=2000000");
	while (round_is_spoiled("bad.data", 0));
	change = first_significant(
		WAKELINE_JSON("diff", "good.data", "bad.data", "--html", "diff.html"));
	EXPECT_STREQ("timer", j_str(change, "state"));
	EXPECT_WITHIN(2 * NSEC_PER_SEC, j_int(change, "after_ns") - j_int(change, "before_ns"), 10);
	browser = browser_start();
	browser_navigate(browser, strf("file://%s", scratch_path("diff.html")));
	browser_wait_for(browser, "$('#search') && document.readyState == 'complete'");
	EXPECT_CONTAINS(browser_text(browser, "#changes"), j_str(change, "text"));
	EXPECT_CONTAINS(j_str(browser_eval(browser,
					   "($('#search').value = 'retry', "
					   "$('#search').dispatchEvent(new Event('input')), "
					   "$('.match title').textContent)"),
			      ""),
			"retry: 0 ns became 2.");
	browser_stop(browser);
}

TEST(a_missing_file_is_where_a_failing_run_parts)
{
	const char *job = "cat settings.conf && sort settings.conf";
	json_t *first;

	test_write_file("settings.conf", "a\n", 2);
	WAKELINE_OK("record", "-o", "pass.data", "--", "sh", "-c", job);
	unlink("settings.conf");
	EXPECT_EQ(1, WAKELINE("record", "-o", "fail.data", "--", "sh", "-c", job).status);
	first = j_get(WAKELINE_JSON("diff", "pass.data", "fail.data"), "parting.in_failing.0");
	EXPECT_STREQ("settings.conf", j_str(first, "file"));
	EXPECT_STREQ("ENOENT", j_str(first, "error"));
	EXPECT_EQ(0, j_int(first, "other_result"));
}

/* With the long step cut to 0.4 s the build takes 2 s, and would take 3.2 s in the recorded order. */
TEST(make_is_predicted_to_fill_the_slot_that_a_shorter_step_frees)
{
	static const char makefile[] = "all: long a b c d\nlong:\n\tsleep 4.00\n%:\n\tsleep 0.8\n"
				       "Makefile: ;\n";
	json_t *answer;

	test_write_file("Makefile", makefile, strlen(makefile));
	WAKELINE_OK("record", "--", "env", "-u", "MAKEFLAGS", "make", "-s", "-j2", "long", "a", "b",
		    "c", "d");
	answer = WAKELINE_JSON("whatif", "--faster", "command:4.00=10");
	EXPECT_GE(j_int(answer, "predicted_ns"), 1900 * NSEC_PER_MSEC);
	EXPECT_LE(j_int(answer, "predicted_ns"), j_int(answer, "wall_ns") - 1200 * NSEC_PER_MSEC);
}

TEST_HARNESS_MAIN

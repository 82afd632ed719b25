// SPDX-License-Identifier: GPL-2.0-only
/* at and replay on a real recording of workloads/viewer/shop.c. */
#include "test.h"

static json_t *replay(const char *commands)
{
	struct child *child = wakeline_spawn(ARGV("replay"), true);

	child_send(child, commands);
	return j_parse_lines(child_finish_ok(child).out);
}

TEST(a_failing_syscall_leads_back_to_its_request_and_arguments)
{
	char *truth = WAKELINE_OK("record", "--args", "-F", "handle_request", "-F", "load_template",
				  "-F", "refresh_cache", "--",
				  private_copy(workload_path("viewer/shop")))
			      .out;
	int64_t page = truth_int(truth, "slow_request");
	json_t *said = replay("continue load_template\ncontinue error\nbacktrace\nfinish 2\n"
			      "reverse-continue refresh_cache\ncontinue syscall *nanosleep\n");
	json_t *refresher;

	EXPECT_STREQ("missing/template.html", j_str(said, "1.object"));
	EXPECT_STREQ("ENOENT", j_str(said, "1.error"));
	EXPECT_EQ(truth_int(truth, "server_tid"), j_int(said, "1.tid"));
	EXPECT_STREQ("handle_request", j_str(said, "2.frames.1.name"));
	EXPECT_EQ(page, (int)j_int(said, "2.frames.1.args.0"));
	EXPECT_EQ(100 + page, (int)j_int(said, "3.result"));
	EXPECT_EQ(truth_int(truth, "refresher_tid"), j_int(said, "4.tid"));

	refresher = j_find_int(WAKELINE_JSON("at", strf("%ldns", j_int(said, "5.time_ns"))),
			       "threads", "tid", truth_int(truth, "refresher_tid"));
	EXPECT_STREQ("refresher", j_str(refresher, "comm"));
	EXPECT_STREQ("refresh_cache", j_str(refresher, "stack.0"));
	EXPECT_CONTAINS(j_str(refresher, "syscall.name"), "nanosleep");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Waits that the kernel really cuts short, and a deadline that really kills. */
#include "path_checks.h"
#include "test.h"

#define TRACE "wakeline.data"

static s64 ns_of_server(const char *truth, json_t *path, s64 *slept)
{
	s64 server = truth_int(truth, "server");

	*slept = truth_int(truth, "slept_ns");
	return path_ns_in(path, marked_span(TRACE, server), server, NULL);
}

/* One recording for all, since starting one is slow under emulation. */
TEST(however_a_wait_is_cut_short_it_leads_to_the_one_that_answers)
{
	static const char *const ways[] = { "poll",	     "select", "epoll",		 "futex",
					    "socket-option", "signal", "signal-restart", NULL };
	json_t *path;
	char *truth;
	s64 slept, found;

	/* In the VM, reading in a page between two parts can take too long for them to be joined. */
	EXPECT_EQ(0, RUN(workload_path("resumed"), "poll").status);
	WAKELINE_OK("record", "--", "sh", "-c",
		    strf("for way in %s polling; do %s $way >$way; done",
			 g_strjoinv(" ", (char **)ways), workload_path("resumed")));
	path = path_check(WAKELINE_JSON("path"));
	for (const char *const *way = ways; *way; way++) {
		truth = test_read_file(*way, NULL);
		found = ns_of_server(truth, path, &slept);
		EXPECT_GE(found, slept * 95 / 100) TH_LOG("%s: %s", *way, path_lines(path));
		if (truth_int(truth, "signaller"))
			EXPECT_LT(path_ns(path, truth_int(truth, "signaller"), NULL), slept / 20);
	}

	found = ns_of_server(test_read_file("polling", NULL), path, &slept);
	EXPECT_EQ(0, found);
	EXPECT_CONTAINS(path_lines(path), "polling: ");
}

TEST(a_run_that_timeout_ends_shows_what_it_was_stuck_on)
{
	char *web = workload_path("web"), *port = strf("%d", free_loopback_port());
	struct child *server = SPAWN(web, "serve", "127.0.0.1", port);
	struct child *recorder;
	struct span waited;
	json_t *path;
	s64 worker;

	child_wait_for(server, "listening");
	recorder = WAKELINE_SPAWN("record", "-p", strf("%d", server->pid), "--", "timeout",
				  test_in_vm() ? "4" : "2", "sh", "-c",
				  strf("%s fetch 127.0.0.1 %s /sleep/600000 1; true", web, port));
	EXPECT_EQ(124, child_finish(recorder).status);
	worker = child_truth_int(server, "sleeper");
	path = path_check(WAKELINE_JSON("path"));
	waited.start =
		j_int(j_find_int(WAKELINE_JSON("threads"), "threads", "tid", worker), "start_ns");
	waited.end = j_int(path, "deadline.time_ns");

	EXPECT_STREQ("timeout", j_str(path, "deadline.killer.comm"));
	EXPECT_WITHIN(waited.end - waited.start, path_ns_in(path, waited, worker, NULL), 10);
	EXPECT_EQ(worker, j_int(j_find(path, "summary", "state", "timer"), "threads.0.tid"));
	EXPECT_CONTAINS(WAKELINE_OK("report").out, "the path shows what it was stuck on");
}

TEST_HARNESS_MAIN

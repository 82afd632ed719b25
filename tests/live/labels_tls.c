// SPDX-License-Identifier: GPL-2.0-only
/* --labels through OpenSSL's reads and writes. */
#include "recorded/told.h"
#include "test.h"

#define TRACE "wakeline.data"
#define LABELS "GET /first|GET /second|GET /third|GET /fourth"

TEST(each_sessions_messages_lie_at_the_syscalls_of_its_own_socket)
{
	const char *truth = WAKELINE_OK("record", "--labels", "--buffer", "16M", "-e", "syscall",
					"--", workload_path("tls_pair"), private_libssl())
				    .out;
	struct told told = told_by(TRACE, "hunter");

	EXPECT_STREQ(LABELS, told_labels(told, truth_int(truth, "server")));
	EXPECT_STREQ(LABELS, told_labels(told, truth_int(truth, "client")));
	EXPECT_EQ(0, told.misplaced);
	EXPECT_EQ(0, told.lost_track);
	/* 100,000 bytes are seven records. */
	for (size_t i = 0; i < told.count; i++)
		EXPECT_EQ(told.requests[i].was_sent ? 0 : 7, told.requests[i].reply_syscalls);
	EXPECT_LACKS(WAKELINE_OK("info", "--json").out, "TLS");
}

TEST(tls_that_is_not_looked_into_gets_a_note)
{
	/* A sample could be in a kernel function that has the secret in its name. */
	WAKELINE_OK("record", "--labels=plain", "--sample", "off", "--", workload_path("tls_pair"),
		    private_libssl());
	EXPECT_EQ(0, told_by(TRACE, "first").count);
	EXPECT_CONTAINS(WAKELINE_OK("info", "--json").out, "TLS connections without labels: 8");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Packets that a link loses, against the kernel's own count. */
#include "accuracy.h"
#include "recorded/distant_server.h"
#include "recorded/planted.h"
#include "test.h"

#define MIN_RTO_NS (200 * NSEC_PER_MSEC)
#define PRINT_RESENT "awk '/^Tcp: [0-9]/ { print \"%s=\" $13 }' /proc/net/snmp"

TEST(a_lossy_link_resends_as_often_as_the_kernel_counts)
{
	struct outcome run;
	s64 resent, found;

	start_distant_server("0ms");
	/* The first request finds the neighbour's address, which takes a second if it is lost. */
	SHELL_OK("%s fetch 10.77.0.2 80 / 1 && tc qdisc add dev near root netem loss 15%%",
		 workload_path("web"));
	run = WAKELINE("record", "--", "sh", "-c",
		       strf(PRINT_RESENT "; %s fetch 10.77.0.2 80 / 70 >/dev/null; " PRINT_RESENT,
			    "before", workload_path("web"), "after"));
	remove_distant_link();
	ASSERT_EQ(0, run.status);
	resent = truth_int(run.out, "after") - truth_int(run.out, "before");

	found = j_sum(WAKELINE_JSON("io"), "connections", "retransmitted");
	print_comparison("retransmit count", "RetransSegs", resent, found);
	/* The last FIN may be resent after the count was read. */
	EXPECT_LE(llabs(found - resent), 1 + resent / 10);
	/* A busy host adds a few that were not lost, and that nobody waited for. */
	EXPECT_GE(j_int(path_check(WAKELINE_JSON("path")), "by_reason.retransmit"),
		  resent / 2 * (s64)MIN_RTO_NS);
}

/* Not on a host, where a stranger's listener may overflow and close between two readings. */
TEST(a_syn_that_a_filter_drops_did_not_meet_its_neighbours_full_queue)
{
	struct planted run = record_planted(RECORD_BOTH, "net_delays", "lost_syn", "epoll", "4");

	EXPECT_CONTAINS(j_str(require_reason(&run, "retransmit", "waited_ns"), "text"), "SYN");
	forbid_reasons(&run, "accept_queue");
	EXPECT_CONTAINS(WAKELINE_OK("dump").out, "listen_overflows");
}

TEST_HARNESS_MAIN

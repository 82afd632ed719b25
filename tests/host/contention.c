// SPDX-License-Identifier: GPL-2.0-only
/* The network's reasons and those of locks, for each way in which a program may wait. */
#include "recorded/planted.h"
#include "test.h"

static const char *const styles[] = { "blocking", "poll", "epoll" };

/* Each style has its own mix of address family, and of what is recorded. */
static const char *const families[] = { "4", "4", "6" };
static const enum recorded recorded[] = { RECORD_BOTH, RECORD_WAITER, RECORD_BOTH };

static struct planted record_client(const char *cause, size_t style)
{
	return record_planted(recorded[style], "net_delays", cause, styles[style], families[style]);
}

static void require_port(const struct planted *run, json_t *evidence)
{
	if (!g_str_has_suffix(j_str(evidence, "name"), strf(":%s", truth_str(run->truth, "port"))))
		test_fail("%s is not the server", j_str(evidence, "name"));
}

static struct planted require_net_delay(const char *cause, size_t style, const char *reason,
					const char *truth_key)
{
	struct planted run = record_net_delay(recorded[style], cause, styles[style],
					      families[style], reason, truth_key);

	require_port(&run, require_reason(&run, reason, truth_key));
	return run;
}

TEST(a_lost_segment_is_a_retransmit)
{
	for (size_t style = 0; style < ARRAY_SIZE(styles); style++) {
		struct planted run = require_net_delay("lost", style, "retransmit", "waited_ns");

		forbid_reasons(&run, "accept_queue no_reply full_window");
		EXPECT_EQ(truth_int(run.truth, "resent"),
			  j_sum(WAKELINE_JSON("io", "-p", strf("%" PRId64, run.waiter)),
				"connections", "retransmitted"));
	}
}

TEST(nagle_waits_for_delayed_acknowledgements_unless_it_is_off)
{
	for (size_t style = 0; style < ARRAY_SIZE(styles); style++) {
		struct planted run;

		require_net_delay("nagle", style, "delayed_ack", "waited_ns");
		run = record_client("no_delay", style);
		forbid_reasons(&run, "delayed_ack no_reply full_window");
	}
}

TEST(a_query_that_is_asked_again_got_no_reply)
{
	for (size_t style = 0; style < ARRAY_SIZE(styles); style++) {
		struct planted run = record_client("query", style);
		json_t *socket = j_find_int(WAKELINE_JSON("io"), "connections", "pid", run.waiter);

		require_port(&run, require_reason(&run, "no_reply", "waited_ns"));
		EXPECT_EQ(1, j_int(socket, "unanswered"));
		EXPECT_GE(j_int(socket, "peer_latency.p99_ns"),
			  j_int(run.thread, "by_reason.no_reply") * 9 / 10);
	}
}

TEST(so_did_one_that_is_given_up_but_never_a_tick)
{
	for (size_t style = 0; style < ARRAY_SIZE(styles); style++) {
		struct planted run = record_client("silent", style);

		require_port(&run, require_reason(&run, "no_reply", "waited_ns"));
		run = record_client("idle", style);
		forbid_reasons(&run, NETWORK_REASONS);
	}
}

TEST(a_full_window_is_seen_however_the_writer_waits)
{
	for (size_t style = 1; style < ARRAY_SIZE(styles); style++)
		require_net_delay("window", style, "full_window", "window_ns");
}

TEST(every_kind_of_file_lock_has_its_holder)
{
	static const char *const kinds[] = { "flock", "posix", "ofd" };
	static const char *const ways[] = { "blocks", "polls" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds) * ARRAY_SIZE(ways); i++) {
		struct planted run = record_planted(i % 4 < 2 ? RECORD_WAITER : RECORD_BOTH,
						    "lock_waits", kinds[i / 2], ways[i % 2], NULL);

		EXPECT_EQ(run.helper,
			  j_int(require_reason(&run, "file_lock", "waited_ns"), "holder.tid"));
	}
}

TEST(a_lock_that_is_free_is_no_reason)
{
	struct planted run = record_planted(RECORD_BOTH, "lock_waits", "posix", "free", NULL);

	forbid_reasons(&run, "file_lock");
}

TEST(the_kernels_locks_are_told_apart)
{
	static const char *const locks[][2] = { { "directory", "directory's inode lock" },
						{ "position", "file position of /" },
						{ "mmap", "mmap_lock" } };

	for (size_t i = 0; i < ARRAY_SIZE(locks); i++) {
		struct planted run =
			record_planted(RECORD_BOTH, "lock_waits", locks[i][0], NULL, NULL);
		json_t *evidence = require_reason(&run, "kernel_lock", "waited_ns");

		EXPECT_CONTAINS(j_str(evidence, "text"), locks[i][1]);
		EXPECT_EQ(truth_int(run.truth, "holder"), j_int(evidence, "holder.tid"));
	}
}

TEST_HARNESS_MAIN

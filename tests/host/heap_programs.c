// SPDX-License-Identifier: GPL-2.0-only
/* --heap on other people's programs, and against another tool. */
#include "recorded/heap.h"
#include "test.h"

TEST(totals_equal_valgrinds)
{
	static const char *const commands[][3] = { { "leaky", "threads", "1000" },
						   { "leaky", "serve", "400" },
						   { "leaky", "stacks", "3" } };

	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
		char *command = strf("%s %s %s", workload_path(commands[i][0]), commands[i][1],
				     commands[i][2]);
		char *truth = SHELL_OK("valgrind --run-libc-freeres=no %s 2>&1 | tr -d , | sed -n "
				       "'s/.*in use at exit: \\(.*\\) bytes in \\(.*\\) blocks/"
				       "bytes=\\1 blocks=\\2/p'",
				       command)
				      .out;
		json_t *blocks;

		SHELL_OK("\"$WAKELINE\" record --heap -- %s", command);
		blocks = j_where(WAKELINE_JSON("heap"), "stacks", "source", "allocator");
		/* Each thread's table of TLS modules has one more entry: the library's. */
		EXPECT_EQ(truth_int(truth, "bytes") + (i ? 0 : 2 * 16),
			  j_sum(blocks, "", "live_bytes"));
		EXPECT_EQ(truth_int(truth, "blocks"), j_sum(blocks, "", "live_count"));
	}
}

TEST(a_running_redis_shows_the_keys_that_it_was_given)
{
	char *server = scratch_path("redis-server"), *port = strf("%d", free_loopback_port());
	struct child *redis;
	json_t *heap;

	/* Debian builds one program, which acts by the name that it is called by. */
	RUN_OK("cp", "-L", "/usr/bin/redis-check-rdb", server);
	redis = spawn_on_private_allocator(JEMALLOC, ARGV(server, "--bind", "127.0.0.1", "--port",
							  port, "--save", ""));
	child_wait_for(redis, "Ready to accept connections");
	setenv("WAKELINE_SESSION_DIR", scratch_path("sessions"), 1);
	WAKELINE_OK("start", "--heap", "--buffer", "128M", "-p", strf("%d", redis->pid));
	SHELL_OK(
		"(seq -f 'set kept%%g v' 200; seq -f 'set gone%%g v' 100; seq -f 'del gone%%g' 100)"
		" | redis-cli -h 127.0.0.1 -p %s",
		port);
	WAKELINE_OK("stop");
	heap = WAKELINE_JSON("heap");

	EXPECT_FALSE(j_bool(heap, "incomplete"));
	EXPECT_EQ(200,
		  stacks_sum_through(heap, "sdsdup<dbAdd<setKey<setGenericCommand<setCommand<call<",
				     "live_count") +
			  stacks_sum_through(heap, "_sdsnewlen<dbAdd<setKey<", "live_count"));
	EXPECT_EQ(j_int(heap, "live_count"),
		  stacks_sum_through(heap, "<aeMain<main<", "live_count"));
	EXPECT_STREQ("PONG\n", RUN_OK("redis-cli", "-h", "127.0.0.1", "-p", port, "ping").out);
}

TEST_HARNESS_MAIN

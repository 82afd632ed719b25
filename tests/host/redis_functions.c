// SPDX-License-Identifier: GPL-2.0-only
/* -F on Debian's stripped redis-server, under redis-benchmark. */
#include "probed.h"
#include "test.h"

#define REQUESTS 3000

struct redis {
	struct child *server;
	const char *port;
};

static struct redis redis_start(void)
{
	struct redis redis = { .port = strf("%d", free_loopback_port()) };

	/* One file, which goes by the name that it is called by. */
	RUN_OK("mv", private_copy("redis-check-rdb"), "redis-server");
	redis.server =
		SPAWN("./redis-server", "--bind", "127.0.0.1", "--port", redis.port, "--save", "");
	child_wait_for(redis.server, "Ready to accept connections");
	return redis;
}

static json_t *record_under_load(const struct redis *redis, const char *pattern)
{
	WAKELINE_OK("record", "-p", strf("%d", redis->server->pid), "-F",
		    strf("./redis-server:%s", pattern), "--probe-budget", "off", "--buffer", "32M",
		    "--", "redis-benchmark", "-h", "127.0.0.1", "-p", redis->port, "-t", "set,get",
		    "-c", "4", "-n", strf("%d", REQUESTS), "-q");
	return WAKELINE_JSON("funcs");
}

static int64_t commands_processed(const struct redis *redis)
{
	char *stats =
		RUN_OK("redis-cli", "-h", "127.0.0.1", "-p", redis->port, "info", "stats").out;
	const char *key = "total_commands_processed:";

	return strtoll(strstr(stats, key) + strlen(key), NULL, 10);
}

TEST(the_calls_of_each_command_are_the_requests_sent)
{
	struct redis redis = redis_start();
	json_t *funcs = record_under_load(&redis, "*Command");
	json_t *all = probed_row(funcs, "redis-server", "processCommand");

	EXPECT_EQ(REQUESTS, probed_calls(funcs, "redis-server", "setCommand"));
	EXPECT_EQ(REQUESTS, probed_calls(funcs, "redis-server", "getCommand"));
	EXPECT_EQ(commands_processed(&redis), j_int(all, "calls"));
	EXPECT_EQ(0,
		  j_sum(funcs, "functions", "unwound") + j_sum(funcs, "functions", "stray_exits"));
	EXPECT_LT(j_int(probed_row(funcs, "redis-server", "setCommand"), "cpu_ns"),
		  j_int(all, "cpu_ns"));
	EXPECT_EQ(0, child_stop(redis.server, SIGTERM).status);
}

TEST(a_misspelt_function_is_an_error_that_suggests_the_right_one)
{
	struct redis redis = redis_start();

	EXPECT_FAILS(WAKELINE("record", "-p", strf("%d", redis.server->pid), "-F", "procesCommand"),
		     1, "did you mean processCommand");
}

TEST_HARNESS_MAIN

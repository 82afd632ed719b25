// SPDX-License-Identifier: GPL-2.0-only
/* -F on Debian's stripped redis-server, and what else does not depend on the kernel. */
#include "probed.h"
#include "recording.h"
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

/* The times of naps_by_pointer, after one more call. */
static json_t *nap_once_more(struct child *target, int *done)
{
	probed_tell(target, "nap", done);
	WAKELINE_OK("snapshot", "-o", "so-far.data");
	return probed_row(WAKELINE_JSON("funcs", "-i", "so-far.data"), "timing", "naps_by_pointer");
}

TEST(where_a_tail_call_returns_is_learned_from_the_first)
{
	struct child *target = SPAWN(probed_copy("timing"));
	int done = 0;
	json_t *row;

	use_private_sessions();
	child_wait_for(target, "ready");
	WAKELINE_OK("start", "-e", "sched", "-p", strf("%d", target->pid), "-F", "naps_by_pointer");
	EXPECT_EQ(1, j_int(nap_once_more(target, &done), "tail_exits"));
	WAIT_UNTIL(j_int(row = nap_once_more(target, &done), "tail_exits") < done);
	EXPECT_EQ(done, j_int(row, "calls"));
	EXPECT_LE(10000000, j_int(row, "max_ns"));
	WAKELINE_OK("stop");
}

TEST(generated_code_is_named_from_its_perf_map)
{
	struct outcome run =
		WAKELINE_OK("record", "--stacks", "--", workload_path("funcs/timing"), "jit");

	unlink(truth_str(run.out, "map"));
	EXPECT_CONTAINS(WAKELINE_OK("dump", "--all", "-e", "symbol").out, "JS:*render app.js:7");
}

TEST(a_library_named_too_late_says_how_long_it_ran_unprobed)
{
	struct child *recorder;
	int number = 0;

	RUN_OK("mkdir", "elsewhere");
	RUN_OK("mv", probed_copy("libalpha.so"), "elsewhere");
	recorder = WAKELINE_SPAWN("record", "-e", "sched", "-F", "libalpha:alpha_work", "--",
				  probed_copy("host"));
	probed_order(recorder, ++number, "load elsewhere/libalpha.so alpha_work");
	WAIT_UNTIL(probed_order(recorder, ++number, "call 0"));
	probed_order(recorder, ++number, "call 6");
	EXPECT_CONTAINS(child_finish_ok(recorder).err, "before its probes were in place");
	EXPECT_EQ(6, probed_calls(WAKELINE_JSON("funcs"), "libalpha.so", "alpha_work"));
}

TEST(a_command_that_outlasts_the_recording_loses_its_probes)
{
	struct child *recorder = WAKELINE_SPAWN("record", "-e", "sched", "-d", "200ms", "-F",
						strf("%s:alpha_work", probed_copy("libalpha.so")),
						"--", probed_copy("host"));
	int number = 0;

	probed_order(recorder, ++number, "load ./libalpha.so alpha_work");
	child_wait_for(recorder, "wrote wakeline.data");
	WAIT_UNTIL(!probed_order(recorder, ++number, "call 1"));
	EXPECT_CONTAINS(child_finish_ok(recorder).err, "timing 1 function");
}

TEST_HARNESS_MAIN

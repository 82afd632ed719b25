// SPDX-License-Identifier: GPL-2.0-only
/* -F on Debian's stripped redis-server, and what else does not depend on the kernel. */
#include "recorded/probed.h"
#include "recorded/recording.h"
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
	EXPECT_CONTAINS(WAKELINE_OK("dump", "--all", "-e", "symbol").out, "render app.js");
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

TEST(a_program_that_copies_its_code_and_needs_ptrace_is_not_probed)
{
	struct outcome run = WAKELINE("record", "-e", "sched", "-F", "step", "--",
				      probed_copy("copier-ptrace"), "mremap", "call");

	EXPECT_CONTAINS(run.err, "needs ptrace itself");
	run = WAKELINE_OK("record", "-e", "sched", "-F", "step", "--", "sh", "-ec",
			  "./copier-ptr* mremap call");
	EXPECT_CONTAINS(run.out, "finished");
	EXPECT_CONTAINS(run.err, "needs ptrace itself");
}

TEST(ptrace_is_not_used_where_it_would_take_setuid_away)
{
	struct outcome run = SHELL(
		"setpriv --bounding-set -sys_ptrace \"$WAKELINE\" record -e sched -F step -- %s call",
		probed_copy("copier"));

	EXPECT_CONTAINS(run.err, "needs CAP_SYS_PTRACE");
}

TEST(a_leak_check_works_in_a_program_that_we_attach_to)
{
	struct child *target = SPAWN(probed_copy("forker-asan"), "orders"), *recorder;

	probed_order(target, 1, "look");
	recorder = WAKELINE_SPAWN("record", "-e", "sched", "-p", strf("%d", target->pid), "-F",
				  "counted");
	probed_await_recording();
	EXPECT_EQ(1, probed_order(target, 2, "look"));
	child_finish_ok(target);
	child_finish_ok(recorder);
}

TEST(the_children_of_a_debugged_process_are_counted_or_told_of)
{
	struct child *other = SPAWN(probed_copy("forker"), "orders"), *recorder;
	struct child *target = SPAWN(probed_copy("debugger"), "./forker", "orders");
	const char *pid = strf("%d", (int)child_truth_int(target, "child"));
	bool is_told;

	probed_order(other, 1, "look");
	probed_order(target, 1, "look");
	/* With tracefs hidden, a recent kernel cannot let children inherit probes. */
	recorder = SPAWN(
		"unshare", "--mount", "sh", "-c",
		strf("mount -t tmpfs none /sys/kernel/tracing; exec \"$WAKELINE\" record -e sched -p %s -F counted",
		     pid));
	probed_await_recording();
	probed_order(target, 2, "fork");
	child_finish_ok(target);
	is_told = strstr(child_finish_ok(recorder).err, "earlier calls may be missing");
	EXPECT_TRUE(is_told || probed_calls(WAKELINE_JSON("funcs"), "forker", "counted") == 1);
}

TEST(our_own_helpers_are_not_taken_for_launches)
{
	struct child *recorder;

	probed_copy("copier");
	SHELL_OK("mkdir bin && cp \"$WAKELINE\" copier bin");
	recorder = SPAWN("bin/wakeline", "record", "-e", "sched", "--on-launch", "bin/*", "-F",
			 "./bin/copier:step");
	probed_await_recording();
	RUN_OK("bin/copier", "call");
	EXPECT_LACKS(child_stop(recorder, SIGINT).err, "missing");
	EXPECT_EQ(5, probed_calls(WAKELINE_JSON("funcs"), "copier", "step"));
}

static int64_t calls_matching(const char *program, const char *glob)
{
	WAKELINE_OK("record", "-e", "sched", "-F", strf("%s:%s", program, glob), "--", program);
	return j_sum(WAKELINE_JSON("funcs"), "functions", "calls");
}

TEST(rust_methods_are_found_by_module_type_and_trait_in_both_manglings)
{
	for (const char *const *name = ARGV("methods-legacy", "methods-v0"); *name; name++) {
		const char *program = probed_copy(*name);

		EXPECT_EQ(63, calls_matching(program, "methods::store::*"));
		EXPECT_EQ(1 + 2 + 4, calls_matching(program, "methods::store::Shelf::*"));
		EXPECT_EQ(4 + 8, calls_matching(program, "methods::store::Weighed::weigh"));
		EXPECT_EQ(16, calls_matching(program, "methods::store::generic"));
	}
}

TEST(a_folded_function_names_the_other_one_that_it_is)
{
	struct outcome run = WAKELINE_OK("record", "-e", "sched", "-F", "pack", "-F", "distinct",
					 "--", probed_copy("folded"));
	json_t *funcs = WAKELINE_JSON("funcs");

	EXPECT_CONTAINS(run.err, "pack is the same code as unpack");
	EXPECT_EQ(2 + 9, probed_calls(funcs, "folded", "pack"));
	EXPECT_STREQ("unpack", j_str(probed_row(funcs, "folded", "pack"), "same_code_as"));
	EXPECT_TRUE(json_is_null(j_get(probed_row(funcs, "folded", "distinct"), "same_code_as")));
	EXPECT_CONTAINS(WAKELINE_OK("funcs").out, "same code as unpack");
}

static struct outcome run_copies(int count, int descriptors)
{
	probed_copy("timing");
	SHELL_OK("mkdir copies; for i in $(seq %d); do cp timing copies/$i; done", count);
	return SHELL_OK(
		"ulimit -n %d; \"$WAKELINE\" record -e sched -F tiny -- sh -ec 'for i in $(seq %d); do copies/$i seven; done'",
		descriptors, count);
}

TEST(four_hundred_programs_fit_the_usual_limit_on_descriptors)
{
	EXPECT_LACKS(run_copies(400, 1024).err, "missing");
	EXPECT_EQ(400 * 7, j_sum(WAKELINE_JSON("funcs"), "functions", "calls"));
}

TEST(out_of_descriptors_every_exec_succeeds_and_a_note_says_what_is_missing)
{
	int limit = 160 + 4 * (int)sysconf(_SC_NPROCESSORS_CONF);

	EXPECT_CONTAINS(run_copies(limit, limit).err, "ulimit -n");
	EXPECT_LT(0, j_sum(WAKELINE_JSON("funcs"), "functions", "calls"));
}

TEST_HARNESS_MAIN

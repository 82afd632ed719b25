// SPDX-License-Identifier: GPL-2.0-only
/* Fresh user-space traces from lttng-tools, with a session daemon that is the case's own. */
#include "test.h"

#define WRAPPERS(helper) "liblttng-ust-libc-wrapper.so.1 liblttng-ust-" helper ".so.1"

struct recording {
	const char *channel; /* options for enable-channel */
	const char *events;
	bool no_context;
	const char *preload;
	const char *argument;
};

static char *record(struct recording how)
{
	char *program = private_copy(workload_path("lttng_app")), *truth;
	/* Root's daemon is the machine's, whatever LTTNG_HOME says. */
	const char *user = geteuid() ? "" : "setpriv --reuid=65534 --regid=65534 --clear-groups";
	char *lttng = strf("%s lttng --no-sessiond", user);
	struct child *daemon;

	if (!geteuid())
		RUN_OK("chown", "65534", ".");
	setenv("LTTNG_HOME", scratch_path(""), 1);
	setenv("LTTNG_UST_REGISTER_TIMEOUT", "-1", 1);
	daemon = SPAWN("sh", "-c", strf("exec %s lttng-sessiond --no-kernel", user));
	WAIT_UNTIL(!SHELL("%s create --output \"$PWD/trace\"", lttng).status);
	SHELL_OK("%s enable-channel -u %s channel", lttng, how.channel ?: "");
	SHELL_OK("%s enable-event -u -c channel '%s'", lttng, how.events ?: "*");
	if (!how.no_context)
		SHELL_OK("%s add-context -u -t vpid -t vtid -t procname", lttng);
	SHELL_OK("%s start", lttng);
	truth = SHELL_OK("%s env LD_PRELOAD='%s' %s %s", user, how.preload ?: "", program,
			 how.argument ?: "")
			.out;
	SHELL_OK("%s destroy", lttng);
	child_stop(daemon, SIGTERM);
	return truth;
}

static void expect_calls(struct __test_metadata *_metadata, const char *truth, const char *input)
{
	json_t *funcs = WAKELINE_JSON("funcs", "-i", input);

	EXPECT_EQ(truth_int(truth, "leaves"),
		  j_int(j_find(funcs, "functions", "name", "leaf"), "calls"));
	EXPECT_EQ(2, j_int(j_find(funcs, "functions", "name", "call_leaves"), "calls"));
	EXPECT_EQ(0, j_sum(funcs, "functions", "unwound"));
}

TEST(calls_allocations_and_tracepoints_are_named_from_the_binary)
{
	char *truth = record((struct recording){ .preload = WRAPPERS("cyg-profile") });
	json_t *leaks = j_find(WAKELINE_JSON("heap", "-i", "trace"), "stacks", "frames.0", "leak");
	char *dump = WAKELINE_OK("dump", "-i", "trace", "-e", "probe_instant").out;

	expect_calls(_metadata, truth, "trace");
	EXPECT_EQ(truth_int(truth, "leaks"), j_int(leaks, "live_count"));
	EXPECT_EQ(truth_int(truth, "leaked"), j_int(leaks, "live_bytes"));
	EXPECT_STREQ("main", j_str(leaks, "frames.1"));
	EXPECT_CONTAINS(dump, "lttng_ust_tracef:event");
	EXPECT_CONTAINS(dump, "msg=hello 1");

	/* Once converted, the names no longer need the binary; another build never gives them. */
	WAKELINE_OK("convert", "-i", "trace", "-o", "own.data");
	RUN_OK("cp", workload_path("three_waits"), "lttng_app");
	expect_calls(_metadata, truth, "own.data");
	EXPECT_CONTAINS(WAKELINE_OK("funcs", "-i", "trace").out, "lttng_app+0x");
}

TEST(the_fast_helper_and_buffers_for_each_process)
{
	char *truth = record((struct recording){ .channel = "--buffers-pid",
						 .preload = WRAPPERS("cyg-profile-fast") });

	expect_calls(_metadata, truth, "trace");
	EXPECT_FAILS(WAKELINE("syscalls", "-i", "trace"), 1, "lttng enable-event -k --syscall");
}

TEST(events_that_name_no_thread_are_still_counted)
{
	char *truth = record(
		(struct recording){ .no_context = true, .preload = WRAPPERS("cyg-profile") });
	struct outcome funcs = WAKELINE_OK("funcs", "-i", "trace", "--json");

	EXPECT_EQ(truth_int(truth, "leaves"),
		  j_int(j_find(j_parse(funcs.out), "functions", "name", "leaf"), "calls"));
	EXPECT_CONTAINS(funcs.err, "add-context");
}

static int64_t babeltrace_events(void)
{
	return atoll(SHELL("babeltrace2 trace 2>/dev/null | wc -l").out);
}

TEST(discarded_events_are_lost)
{
	json_t *info;

	/* Two small buffers that are emptied once a second cannot keep up. */
	record((struct recording){ .channel = "--subbuf-size 4k --num-subbuf 2 --read-timer 1s",
				   .events = "lttng_ust_tracef:*",
				   .argument = "20000" });
	info = WAKELINE_JSON("info", "-i", "trace");
	EXPECT_EQ(babeltrace_events(), j_int(info, "events"));
	EXPECT_GT(j_int(info, "lost"), 0);
	EXPECT_EQ(20000, j_int(info, "events") + j_int(info, "lost"));
}

/* Damages the largest data stream of a fresh copy of the trace, and counts what still reads. */
static int64_t events_after(struct __test_metadata *_metadata, const char *damage)
{
	struct outcome info;

	SHELL_OK("rm -rf copy && cp -r trace copy && f=$(ls -S $(find copy -name 'channel_*' "
		 "! -name '*.idx') | head -1) && size=$(stat -c %%s $f) && %s",
		 damage);
	info = WAKELINE_OK("info", "-i", "copy", "--json");
	EXPECT_FALSE(j_bool(j_parse(info.out), "complete"))
	TH_LOG("after %s", damage);
	EXPECT_CONTAINS(info.err, "incomplete");
	return j_int(j_parse(info.out), "events");
}

TEST(a_damaged_trace_gives_what_can_be_read)
{
	const char *fill = "tr '\\0' '\\377' </dev/zero | dd of=$f bs=1 conv=notrunc count=200";

	record((struct recording){ .channel = "--subbuf-size 4k --num-subbuf 512",
				   .events = "lttng_ust_tracef:*",
				   .argument = "20000" });
	ASSERT_EQ(20000, babeltrace_events());
	setenv("TMPDIR", scratch_path("scratch"), 1);
	RUN_OK("mkdir", "scratch");

	/* A packet holds fewer than 200 of these events. */
	EXPECT_WITHIN(19800, events_after(_metadata, "truncate -s -6000 $f"), 1);
	EXPECT_WITHIN(19800, events_after(_metadata, "truncate -s -8192 $f"), 1);
	EXPECT_WITHIN(19900, events_after(_metadata, strf("%s seek=4096", fill)), 0.5);
	EXPECT_EQ(20000, events_after(_metadata, "echo notes >$(dirname $f)/README"));
	EXPECT_GE(events_after(_metadata, strf("%s seek=5000", fill)), 50);
	EXPECT_STREQ("", RUN_OK("ls", "scratch").out);

	EXPECT_EQ(20000, events_after(_metadata, "truncate -s -1 $(dirname $f)/metadata"));
	SHELL_OK("truncate -s 700 $(find copy -name metadata)");
	EXPECT_FAILS(WAKELINE("info", "-i", "copy"), 1, "too little is left of its metadata");
}

TEST_HARNESS_MAIN

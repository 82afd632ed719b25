// SPDX-License-Identifier: GPL-2.0-only
/* probe.h under other tracers, and --probe on a private copy of PostgreSQL. */
#include "recorded/recording.h"
#include "test.h"

TEST(perf_and_bpftrace_see_the_probes)
{
	char *shop = private_copy(workload_path("shop"));
	char *perf =
		SHELL_OK("export HOME=$PWD; perf buildid-cache --add %s && perf list sdt", shop).out;
	char *bpftrace = RUN_OK("bpftrace", "-l", strf("usdt:%s:*", shop)).out;

	EXPECT_CONTAINS(perf, "sdt_shop:order");
	EXPECT_CONTAINS(perf, "sdt_shop:request__end");
	EXPECT_CONTAINS(bpftrace, ":shop:order\n");
	EXPECT_CONTAINS(bpftrace, ":shop:request__begin\n");
}

TEST(a_slow_span_is_a_trigger)
{
	struct child *recorder = WAKELINE_SPAWN("record", "--flight", "5s", "--trigger",
						"shop:request>10ms", "--probe", "shop:request",
						"--", private_copy(workload_path("shop")));

	child_send(recorder, "\n");
	child_finish_ok(recorder);
	EXPECT_CONTAINS(SHELL_OK("$WAKELINE funcs -i \"$(ls wakeline*.data* | head -1)\"").out,
			"shop:request");
}

TEST(a_launch_of_a_file_that_did_not_exist_is_probed_from_its_start)
{
	char *path = scratch_path("later");

	use_private_sessions();
	WAKELINE_OK("start", "--on-launch", path, "--probe", "other:*");
	RUN_OK("cp", workload_path("sdt_user"), path);
	EXPECT_CONTAINS(RUN_OK(path).out, "semaphore=1");
	WAKELINE_OK("stop");
	EXPECT_EQ(5, j_len(events_named("wakeline.data", "probe_instant"), ""));
}

TEST(postgres_queries_come_with_their_text)
{
	const char *as_postgres = "exec setpriv --reuid=postgres --regid=postgres --clear-groups";
	char *bin = truth_str(SHELL_OK("echo bin=$(ls -d /usr/lib/postgresql/*/bin)").out, "bin");
	char *postgres = private_copy(strf("%s/postgres", bin));
	int port = free_loopback_port();
	struct child *server;
	json_t *starts;

	SHELL_OK("chmod 755 . && install -d -o postgres db && %s %s/initdb -N -A trust db",
		 as_postgres, bin);
	server =
		SPAWN("sh", "-c",
		      strf("%s %s -F -D db -h 127.0.0.1 -k '' -p %d", as_postgres, postgres, port));
	child_wait_for(server, "ready to accept connections");
	WAKELINE_OK("record", "-p", strf("%d", server->pid), "--probe", "postgresql:query-start",
		    "--probe", "postgresql:sort__*", "--", "psql", "-X", "-h", "127.0.0.1", "-p",
		    strf("%d", port), "-U", "postgres", "-c", "select 6 * 7", "-c",
		    "select n from generate_series(1, 9) n order by -n");
	child_stop(server, SIGINT);

	starts = j_where(events_named("wakeline.data", "probe_instant"), "", "probe_name",
			 "postgresql:query__start");
	ASSERT_EQ(2, j_len(starts, ""));
	EXPECT_STREQ("arg0=select 6 * 7", j_str(starts, "0.text"));
	EXPECT_CONTAINS(WAKELINE_OK("dump", "-e", "probe_instant").out, "postgresql:sort__done");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Exports of a real recording give the answers of the other verbs. */
#include "test.h"

static int64_t query(const char *sql)
{
	return strtoll(RUN_OK("sqlite3", "-batch", "-init", "/dev/null", "out.db", sql).out, NULL,
		       10);
}

static int64_t folded_sum(const char *weight_and_options)
{
	return strtoll(SHELL_OK("\"$WAKELINE\" export -f folded --weight %s | "
				"awk '{ sum += $NF } END { printf \"%%.0f\", sum }'",
				weight_and_options)
			       .out,
		       NULL, 10);
}

TEST(a_pipeline_adds_up_alike_in_every_form)
{
	json_t *path, *gzip;
	int64_t length;

	WAKELINE_OK("record", "--", "sh", "-c", "seq 200000 | gzip >numbers.gz; sleep 0.01");
	path = WAKELINE_JSON("path");
	gzip = j_find(WAKELINE_JSON("threads"), "threads", "comm", "gzip");
	length = j_int(path, "end_ns") - j_int(path, "start_ns");
	WAKELINE_OK("export", "-o", "out.db");

	EXPECT_EQ(length, query("SELECT sum(duration_ns) FROM path"));
	EXPECT_EQ(length, folded_sum("path"));
	EXPECT_EQ(
		j_int(gzip, "running_ns"),
		query("SELECT sum(duration_ns) FROM states WHERE comm = 'gzip' AND state = 'running'"));
	EXPECT_EQ(j_int(gzip, "running_ns"),
		  folded_sum(strf("cpu -t %d", (int)j_int(gzip, "tid"))));
	EXPECT_EQ(
		strtoll(SHELL_OK("wc -c <numbers.gz").out, NULL, 10),
		query("SELECT sum(ret) FROM syscalls WHERE name = 'write' AND object LIKE '%/numbers.gz'"));

	WAKELINE_OK("export", "-o", "out.pftrace");
	EXPECT_CONTAINS(
		SHELL_OK(
			"protoc -I %s --decode=Trace perfetto.proto <out.pftrace | grep process_name",
			source_path("tests/data"))
			.out,
		"\"seq 200000\"");
}

TEST_HARNESS_MAIN

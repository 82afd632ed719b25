// SPDX-License-Identifier: GPL-2.0-only
/* A connection's two ends, recorded apart and by different clocks. */
#include "distant_server.h"
#include "events.h"
#include "path_checks.h"
#include "test.h"
#include "trace/stream.h"

#define REQUESTS 10

/* The same recording as another machine would have made it: 7 s ahead, and 100 ppm fast. */
static void move_to_another_host(const char *from, const char *to)
{
	struct trace_file file = trace_file_create(to);
	struct stream *stream;
	struct event ev = {};
	u64 origin = 0;

	if (stream_open(from, &stream))
		test_fail("%s", failure());
	while (stream->ops->next(stream, &ev) > 0) {
		char *key = ev.type == WL_EV_PROPERTY ? event_string(&ev, 0) : "";

		origin = origin ?: ev.time;
		ev.time += 7 * NSEC_PER_SEC + (ev.time - origin) / 10000;
		if (ev.type == WL_EV_CLOCK_SYNC)
			ev.clock_sync.realtime_ns += 3 * NSEC_PER_SEC;
		if (!strcmp(key, "boot_id") || !strcmp(key, "hostname"))
			trace_file_property(file, ev.time, key, "far");
		else
			trace_file_add(file, &ev);
	}
	trace_file_finish(file);
}

/* The server's sleeps, each as its distance from the end of the client's path. */
static GArray *server_sleeps(json_t *path, s64 origin)
{
	GArray *times = g_array_new(FALSE, FALSE, sizeof(s64));
	json_t *segment;
	size_t i;

	json_array_foreach(j_where(path, "segments", "state", "timer"), i, segment) {
		s64 edges[] = { j_int(segment, "start_ns") - origin,
				j_int(segment, "end_ns") - origin };

		if (!strcmp(j_str(segment, "comm"), "worker"))
			g_array_append_vals(times, edges, 2);
	}
	return times;
}

TEST(two_recordings_with_different_clocks_give_the_path_of_one)
{
	struct child *server = start_distant_server("5ms");
	char *pid = strf("%d", server->pid);
	GArray *expected, *seen;
	json_t *one, *two;
	s64 tid, bound;

	setenv("WAKELINE_SESSION_DIR", scratch_path("sessions"), 1);
	WAKELINE_OK("start", "--backend", "bpf", "-o", "far.data", "-p", pid);
	/* One recorder sees both ends; inside it, another sees the client alone. */
	WAKELINE_OK("record", "-o", "both.data", "-p", pid, "--", getenv("WAKELINE"), "record",
		    "-o", "near.data", "--backend", "bpf", "--", workload_path("web"), "fetch",
		    "10.77.0.2", "80", "/slow", strf("%d", REQUESTS));
	WAKELINE_OK("stop");
	remove_distant_link();
	move_to_another_host("far.data", "moved.data");
	two = path_check(WAKELINE_JSON("path", "-i", "near.data", "-i", "moved.data"));
	tid = j_int(two, "tid");
	one = path_check(WAKELINE_JSON("path", "-i", "both.data", "-t", strf("%" PRId64, tid)));
	bound = j_int(two, "clock_error_ns");
	expected = server_sleeps(one, j_int(one, "end_ns"));
	seen = server_sleeps(two, j_int(two, "end_ns"));

	EXPECT_STREQ("far", j_str(j_find(two, "by_thread", "comm", "worker"), "host"));
	ASSERT_GE(expected->len, 2);
	ASSERT_EQ(expected->len, seen->len);
	for (guint i = 0; i < seen->len; i++)
		EXPECT_LE(llabs(g_array_index(expected, s64, i) - g_array_index(seen, s64, i)),
			  bound);
	EXPECT_CONTAINS(WAKELINE_OK("path", "-i", "near.data", "-i", "moved.data").out,
			"clocks agree within");
}

TEST_HARNESS_MAIN

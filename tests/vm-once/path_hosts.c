// SPDX-License-Identifier: GPL-2.0-only
/* A connection's two ends, recorded apart and by different clocks. */
#include "path_checks.h"
#include "recorded/distant_server.h"
#include "recorded/rounds.h"
#include "test.h"
#include "trace/stream.h"
#include "written/events.h"

#define REQUESTS 10

/* The same recording as another machine would have made it: 7 s ahead, and 100 ppm fast. */
static void move_to_another_host(const char *from, const char *to)
{
	struct trace_file file = trace_file_create(to);
	struct stream *stream;
	struct event ev = {};
	u64 origin = 0;

	MUST(stream_open(from, &stream));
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

/* The median, since two recorders stamp one event a little apart, and now and then far apart. */
static s64 typical_ns(json_t *path, const char *comm, const char *state)
{
	json_t *segments = j_where(j_where(path, "segments", "comm", comm), "", "state", state);

	if (!j_len(segments, ""))
		test_fail("no %s segment of %s in:\n%s", state, comm, path_lines(path));
	return median_of(segment_lengths(segments, 0));
}

TEST(two_recordings_with_different_clocks_give_the_path_of_one)
{
	static const char *const legs[][2] = { { "worker", "network" },
					       { "worker", "timer" },
					       { "client", "network" } };
	struct child *server = start_distant_server("20ms");
	char *pid = strf("%d", server->pid);
	json_t *one, *two;
	s64 tid, bound;

	SHELL_OK("tc qdisc add dev near root netem delay 20ms");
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

	EXPECT_STREQ("far", j_str(j_find(two, "by_thread", "comm", "worker"), "host"));
	for (size_t i = 0; i < ARRAY_SIZE(legs); i++)
		EXPECT_LE(llabs(typical_ns(one, legs[i][0], legs[i][1]) -
				typical_ns(two, legs[i][0], legs[i][1])),
			  bound);
	EXPECT_CONTAINS(WAKELINE_OK("path", "-i", "near.data", "-i", "moved.data").out,
			"clocks agree within");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
#include "path_checks.h"

json_t *path_check(json_t *path)
{
	s64 at = j_int(path, "start_ns"), length = j_int(path, "end_ns") - at, by_state = 0;
	const char *state;
	json_t *value;
	size_t i;

	json_array_foreach(j_array(path, "segments"), i, value) {
		if (j_int(value, "start_ns") != at || j_int(value, "end_ns") <= at)
			test_fail("segment %zu does not go on from %" PRId64, i, at);
		at = j_int(value, "end_ns");
	}
	json_object_foreach(j_get(path, "by_state"), state, value) {
		if (json_integer_value(value) != path_ns(path, 0, state))
			test_fail("by_state.%s is not the sum of its segments", state);
		by_state += json_integer_value(value);
	}
	if (at != j_int(path, "end_ns") || by_state != length ||
	    j_sum(path, "by_thread", "ns") != length || j_sum(path, "summary", "ns") != length)
		test_fail("the path's parts do not sum to its length, %" PRId64, length);
	return path;
}

struct span marked_span(const char *trace, s64 tid)
{
	json_t *marks = j_where(WAKELINE_LINES("dump", "-i", trace, "-t", strf("%" PRId64, tid),
					       "-e", "sys_enter"),
				"", "syscall", "getpgid");
	size_t count = j_len(marks, "");
	struct span span;

	if (count < 2)
		test_fail("thread %" PRId64 " left %zu marks", tid, count);
	span.start = j_int(json_array_get(marks, count - 2), "time_ns");
	span.end = j_int(json_array_get(marks, count - 1), "time_ns");
	span.window = strf("%" PRId64 "ns,%" PRId64 "ns", span.start, span.end);
	return span;
}

s64 path_ns(json_t *path, s64 tid, const char *state)
{
	return path_ns_in(path, (struct span){ .end = INT64_MAX }, tid, state);
}

s64 path_ns_in(json_t *path, struct span span, s64 tid, const char *state)
{
	json_t *segment;
	s64 ns = 0;
	size_t i;

	json_array_foreach(j_array(path, "segments"), i, segment)
		if ((!tid || j_int(segment, "tid") == tid) &&
		    (!state || !strcmp(j_str(segment, "state"), state)))
			ns += MAX(0, MIN(j_int(segment, "end_ns"), span.end) -
					     MAX(j_int(segment, "start_ns"), span.start));
	return ns;
}

s64 reason_ns(json_t *answer, const char *reason)
{
	return json_integer_value(json_object_get(j_get(answer, "by_reason"), reason));
}

GArray *segment_lengths(json_t *segments, s64 least_ns)
{
	GArray *lengths = g_array_new(FALSE, FALSE, sizeof(s64));
	json_t *segment;
	size_t i;

	json_array_foreach(segments, i, segment) {
		s64 ns = j_int(segment, "end_ns") - j_int(segment, "start_ns");

		if (ns >= least_ns)
			g_array_append_val(lengths, ns);
	}
	return lengths;
}

static bool alike(json_t *a, json_t *b)
{
	return b && j_int(a, "tid") == j_int(b, "tid") &&
	       !strcmp(j_str(a, "state"), j_str(b, "state"));
}

char *path_outline(json_t *path)
{
	json_t *segments = j_array(path, "segments"), *segment;
	GString *text = g_string_new(NULL);
	s64 start = j_int(path, "start_ns");
	size_t i;

	json_array_foreach(segments, i, segment) {
		if (alike(segment, json_array_get(segments, i + 1)))
			continue;
		g_string_append_printf(text, "%s%" PRId64 "-%" PRId64 " %s %s",
				       text->len ? ", " : "", start / 1000,
				       j_int(segment, "end_ns") / 1000, j_str(segment, "comm"),
				       j_str(segment, "state"));
		start = j_int(segment, "end_ns");
	}
	return text->str;
}

char *path_lines(json_t *path)
{
	GString *text = g_string_new(NULL);
	json_t *line, *note;
	size_t i, n;

	json_array_foreach(j_array(path, "summary"), i, line) {
		g_string_append_printf(text, "%s %s", j_str(line, "state"), j_str(line, "text"));
		json_array_foreach(j_array(line, "notes"), n, note)
			g_string_append_printf(text, " | %s", json_string_value(note));
		g_string_append_printf(text, " [%" PRId64 " us]\n", j_int(line, "ns") / 1000);
	}
	return text->str;
}

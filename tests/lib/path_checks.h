/* SPDX-License-Identifier: GPL-2.0-only */
/* Questions to the JSON of a critical path. */
#ifndef TESTS_PATH_CHECKS_H
#define TESTS_PATH_CHECKS_H

#include "base/base.h"
#include "helpers.h"

/* Fails the case unless the segments tile the span, and every sum is its length. */
json_t *path_check(json_t *path);
/* Nanoseconds of the segments of this thread (0 for any) in this state (NULL for any). */
s64 path_ns(json_t *path, s64 tid, const char *state);
/* From the by_reason of a path or of a thread, which leaves out those with no time. */
s64 reason_ns(json_t *answer, const char *reason);
/* The lengths (s64) of those of these segments that last at least this long. */
GArray *segment_lengths(json_t *segments, s64 least_ns);
/* "10-15 client running, 15-35 client network": like neighbours joined, in microseconds. */
char *path_outline(json_t *path);
/* The summary's lines and their notes, each line starting with its state. */
char *path_lines(json_t *path);

/* Of a recording: the time between a thread's last two marks, which are getpgid() calls. */
struct span {
	s64 start;
	s64 end;
	char *window; /* for --time */
};

struct span marked_span(const char *trace, s64 tid);
/* As path_ns(), of the part that lies in the span. */
s64 path_ns_in(json_t *path, struct span span, s64 tid, const char *state);

#endif

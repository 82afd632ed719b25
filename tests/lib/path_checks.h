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
/* The same for a timer's sleep, which is blocked or unknown if the kernel skipped a probe. */
s64 path_ns_asleep(json_t *path, s64 tid);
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

/* SPDX-License-Identifier: GPL-2.0-only */
/* Picks the span of a trace that most wants explaining. */
#ifndef ANALYSIS_SLOW_THING_H
#define ANALYSIS_SLOW_THING_H

#include "analysis/call_stats.h"
#include "analysis/path.h"

struct slow_thing {
	struct path_query query;
	char *title; /* "fetch_page, slowest of 40 calls"; the caller frees it */
	const char *function; /* NULL unless it is a call */
};

/*
 * In this order: a call that took far longer than its function's others; the
 * recorded command; the longest call; the slowest reply on a socket; the busiest
 * thread. functions is from call_stats_functions(). False if no thread was traced.
 */
bool slow_thing_find(struct paths *paths, const GPtrArray *functions,
		     const struct thread_filter *filter, struct slow_thing *thing);

#endif

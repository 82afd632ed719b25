/* SPDX-License-Identifier: GPL-2.0-only */
/* Any number of segments, of one path or of many, as a few ranked lines that sum to their time. */
#ifndef ANALYSIS_PATH_SUMMARY_H
#define ANALYSIS_PATH_SUMMARY_H

#include "analysis/labels.h"
#include "analysis/path.h"
#include "analysis/tally.h"

#define PATH_SUMMARY_LINES 12

/* Its texts hold names from the trace, unescaped. */
struct path_line {
	enum state state;
	u64 ns;
	u64 segments;
	bool inferred; /* most of it */
	bool polling;
	char *text; /* "refresher/130 in refresh_cache > clock_nanosleep" */
	GPtrArray *notes; /* strings: "worker/131 waits for it in cache_get > futex(cache)" */
};

struct path_groups;

struct path_summary {
	u64 ns;
	u64 nr_segments;
	u64 inferred_links;
	struct route route;
	struct times by_state;
	struct tally by_thread; /* struct thread */
	struct tally outside; /* struct process: where the path left the recording */
	GArray *lines; /* struct path_line; set by path_summary_finish() */

	/* private */
	struct paths *paths;
	struct path_groups *groups;
};

struct path_summary *path_summary_create(struct paths *paths);
void path_summary_destroy(struct path_summary *summary);

/* Walks one more path into it. */
void path_summary_add(struct path_summary *summary, const struct path_query *query);
/* Makes the lines: up to this many, and one more for each state that has time left over. */
void path_summary_finish(struct path_summary *summary, unsigned int max_lines);

/* A kind of time that can be compared between paths: it has no ids, ports or addresses. */
struct path_cause {
	enum state state;
	const char *text; /* interned: "refresher in refresh_cache > clock_nanosleep" */
	u64 ns;
};

/* struct path_cause, in no order. The caller frees the array. */
GArray *path_summary_causes(const struct path_summary *summary);

/* "client/1 > nginx/12 > worker/131". The caller frees it. */
char *route_text(struct catalog *catalog, const struct route *route);

#endif

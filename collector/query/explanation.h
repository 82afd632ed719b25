/* SPDX-License-Identifier: GPL-2.0-only */
/* The critical path of a subject, or of many calls or requests, ready to be shown. */
#ifndef QUERY_EXPLANATION_H
#define QUERY_EXPLANATION_H

#include "analysis/path/call_paths.h"
#include "query/subject.h"

#define EXPLAIN_SUMMARY 0x1
#define EXPLAIN_SEGMENTS 0x2

/*
 * With a window, the paths come from a wider reading of the trace than the query's
 * own. So their threads are those of paths_timeline(), not of the query's catalog.
 */
struct explanation {
	const struct query *query;
	struct subject subject; /* of many: only its kind, function and count */
	struct paths *paths;
	/* Each is NULL unless it was asked for. */
	struct path_summary *summary;
	struct path_summary *victim; /* with it, for a deadline that the path does not follow */
	struct path *segments;
	struct path_bands *bands; /* whose sum is the summary */

	/* private */
	struct surroundings *surroundings;
};

/* parts is of EXPLAIN_*; lines is as for path_summary_finish(). The query must outlive it. */
int explanation_create(struct query *query, const struct subject *subject, u32 parts,
		       unsigned int lines, struct explanation **out);
int explanation_of_calls(struct query *query, const char *function, bool wakeups_only,
			 unsigned int lines, struct explanation **out);
/* Of the query's requests. It is an error if there is none. */
int explanation_of_requests(struct query *query, bool wakeups_only, unsigned int lines,
			    struct explanation **out);
/* The summary of the one request, or of the many, that the question is about. */
int explanation_of_question(struct query *query, const struct request_question *question,
			    bool wakeups_only, struct explanation **out);
void explanation_destroy(struct explanation *explanation);

static inline void explanation_cleanup(struct explanation **explanation)
{
	explanation_destroy(*explanation);
}
#define __autoexplanation __attribute__((cleanup(explanation_cleanup)))

/* The query's own thread for an index in a segment. NULL for NO_INDEX, or if it has none. */
const struct thread *explanation_thread(const struct explanation *explanation, u32 index);

/* A link of the dependency graph, with the query's own threads. source may be NULL. */
typedef void (*query_link_fn)(void *context, const struct link *link, const struct thread *target,
			      const struct thread *source);

/* Visits, in time order, the links that end the waits of the threads that the query covers. */
int query_each_link(struct query *query, query_link_fn visit, void *context);

#endif

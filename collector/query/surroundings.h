/* SPDX-License-Identifier: GPL-2.0-only */
/* The trace around a query's window, which a path within the window depends on. */
#ifndef QUERY_SURROUNDINGS_H
#define QUERY_SURROUNDINGS_H

#include "query/query.h"

struct surroundings {
	struct trace *trace; /* read a second time, so it has a catalog of its own */
	struct query *query;
	u64 margin_before;
	u64 margin_after;

	/* private */
	GHashTable *outer_threads; /* by the window's threads */
	GHashTable *inner_threads; /* the reverse */
};

/*
 * Makes the query's surroundings wide enough for this span, which may be NULL,
 * and gives a reference to them. That is NULL if the query has its own paths.
 */
int surroundings_get(struct query *query, const struct path_query *span,
		     struct surroundings **surroundings);
/* Likewise, with paths only if links may have reasons. NULL if the query's own reasons will do. */
int surroundings_get_for_reasons(struct query *query, struct surroundings **surroundings);
/* Makes them the whole trace, for good, unless the query has its own paths. */
int surroundings_widen_fully(struct query *query);
void surroundings_put(struct surroundings *surroundings);

/* The same thread in the other catalog, or NULL. With no surroundings, the thread itself. */
const struct thread *surroundings_outer(const struct surroundings *surroundings,
					const struct thread *thread);
const struct thread *surroundings_inner(const struct surroundings *surroundings,
					const struct thread *thread);

#endif

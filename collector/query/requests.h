/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Many questions about requests, of one loaded query with NEED_PATHS. Their ids and numbers are
 * those of a query with NEED_REQUESTS, so one with a window reads the whole trace for the first.
 */
#ifndef QUERY_REQUESTS_H
#define QUERY_REQUESTS_H

#include "query/subject.h"

/* It narrows the query's own scope and window. */
struct request_selection {
	const struct thread *thread; /* of the query's catalog; NULL for any */
	u64 from;
	u64 to;
	const char *label; /* as in struct request_choice, like the next */
	bool outermost;
};

/* The caller destroys the list, before the query. */
int query_select_requests(struct query *query, const struct request_selection *selection,
			  struct request_list **list);

/* As subject_of_request(), for any request in the query's scope and window, nested or not. */
int subject_of_request_id(struct query *query, u32 id, struct subject *subject);

#endif

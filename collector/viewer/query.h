/* SPDX-License-Identifier: GPL-2.0-only */
/* The arguments of a request. Each reader fails with -EINVAL on a value that makes no sense. */
#ifndef VIEWER_QUERY_H
#define VIEWER_QUERY_H

#include "viewer/model.h"

/* Browsers count in doubles, which are exact up to here: 104 days of nanoseconds. */
#define QUERY_MAX_NUMBER (UINT64_C(1) << 53)

struct query {
	GHashTable *arguments;
	/* Optional: whether the one who asked has gone. */
	bool (*abandoned)(void *context);
	void *context;
};

/* text is "a=1&b=two%20words". */
int query_parse(struct query *query, const char *text);
void query_release(struct query *query);

/* "" if it is absent. */
const char *query_text(const struct query *query, const char *name);

/* These leave their results as they are if the argument is absent. */
int query_number(const struct query *query, const char *name, u64 most, u64 *value);
/* "FROM,TO" */
int query_span(const struct query *query, const char *name, u64 *from, u64 *to);
/* By its index. The model is locked. */
int query_thread(const struct query *query, const char *name, const struct model *model,
		 const struct thread **thread);

#endif

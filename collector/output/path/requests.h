/* SPDX-License-Identifier: GPL-2.0-only */
/* A query's requests, for a terminal and as members of an open JSON object. */
#ifndef OUTPUT_PATH_REQUESTS_H
#define OUTPUT_PATH_REQUESTS_H

#include "output/format/json.h"
#include "query/query.h"

/* A limit of 0 is none. */
void request_groups_print(const struct query *query, u64 limit);
/* The groups, a histogram, the slowest, and what is left out of those. */
void requests_print(const struct query *query, u64 limit);

/* All but its queueing, which its path gives. */
void request_json(struct json *json, const struct query *query, const struct request *request);
void request_groups_json(struct json *json, const struct query *query);
void requests_json(struct json *json, const struct query *query);

#endif

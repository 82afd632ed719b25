/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The questions that the page can ask, as api/NAME?ARGUMENTS. Spans are FROM,TO in nanoseconds,
 * and threads are the indexes in the overview.
 *
 *	status, overview, summary, findings
 *	lanes			lanes (named in lane.h), span, columns
 *	detail			lane, at
 *	neighbour		lane, and after or before
 *	path, goroutines	follow, along, wakeups, reply, or request; the lane "path" too
 *
 * These take a span and a thread:
 *
 *	threads, heap, leaks
 *	requests		group, points
 *	contrast		group; starts and lengths for a box, or sum
 *	flame			limit
 *	functions		limit, search, sort, sampled_sort
 *	calls			name, bucket
 *	syscalls		failure
 *	events			search, skip
 */
#ifndef VIEWER_API_H
#define VIEWER_API_H

#include "analysis/profile/flame.h"
#include "output/format/json.h"
#include "viewer/params.h"

/* The most rows that an answer has, so that the page stays small. */
#define API_MAX_ROWS 1000

struct endpoint {
	const char *name;
	/* Writes members into an open object. */
	int (*answer)(struct model *model, const struct params *params, struct json *json);
	bool makes_pass; /* else it is called with the model locked */
};

DECLARE_REGISTRY(endpoints, struct endpoint);
#define REGISTER_ENDPOINT(name, answer, makes_pass)                                   \
	static const struct endpoint name##_endpoint = { #name, answer, makes_pass }; \
	REGISTER(endpoints, struct endpoint, name##_endpoint)

/* The answer to "NAME?ARGUMENTS" as JSON, which the caller frees. params has no arguments yet. */
int api_answer(struct model *model, const char *question, struct params *params, char **answer);

/* Fails with -EAGAIN while the trace is being read. */
int api_require_loaded(const struct model *model);
/* Around what reads the trace again if the query has a window, which then counts as a pass. */
void api_begin_rereading(struct model *model);
void api_end_rereading(struct model *model);

/* An array of strings. */
void api_put_texts(struct json *json, const char *key, const GPtrArray *texts);

/* The path that "request", or "follow" and "along", and "wakeups" name. It stays the model's. */
int api_find_path(struct model *model, const struct params *params,
		  const struct explanation **path);

/* An array of at most limit boxes. */
void api_put_flame(struct json *json, const char *key, const struct profile *profile,
		   enum flame_weight weight, u64 limit);

#endif

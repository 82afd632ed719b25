/* SPDX-License-Identifier: GPL-2.0-only */
/* Function statistics as JSON. These write members into an open object; a limit of 0 is none. */
#ifndef OUTPUT_CALLS_CALLS_JSON_H
#define OUTPUT_CALLS_CALLS_JSON_H

#include "analysis/calls/call_stats.h"
#include "output/format/json.h"

/* "functions", from call_stats_functions(). */
void functions_json(struct json *json, const GPtrArray *functions, u64 limit);

/* "tree", from call_stats_branches(): flat, since a recursion may be deeper than parsers go. */
void branches_json(struct json *json, const GPtrArray *branches, u64 limit);

#endif

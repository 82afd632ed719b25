/* SPDX-License-Identifier: GPL-2.0-only */
/* Where samples say that time went: as tables and as JSON. */
#ifndef OUTPUT_CALLS_HOT_FUNCTIONS_H
#define OUTPUT_CALLS_HOT_FUNCTIONS_H

#include "analysis/samples/hot_functions.h"
#include "output/format/json.h"

void hot_functions_print_heading(const struct hot_functions *functions);
/* A limit of 0 is none. */
void hot_functions_print(const struct hot_functions *functions, enum hot_order order, u64 limit);
/* Its callers, callees and lines. */
void hot_function_print(const struct hot_functions *functions, const struct hot_function *function,
			u64 limit);
/* How to get names, if functions with none have much of the time; else NULL. The caller frees it. */
char *missing_names_text(const struct hot_functions *functions);
/* That, and whether samples are few or their stacks cut short. */
void hot_functions_print_caveats(const struct hot_functions *functions);

/* The caller frees it. */
char *hot_function_name(const struct hot_function *function);

/* An element of an array. limit is for its callers, its callees and its lines. */
void hot_function_json(struct json *json, const struct hot_function *function, u64 limit);
/* ranked is from hot_functions_ranked(). */
void hot_functions_json(struct json *json, const char *key, const GPtrArray *ranked, u64 limit);

#endif

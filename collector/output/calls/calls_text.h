/* SPDX-License-Identifier: GPL-2.0-only */
/* Function statistics as tables on stdout. A limit of 0 is none. */
#ifndef OUTPUT_CALLS_CALLS_TEXT_H
#define OUTPUT_CALLS_CALLS_TEXT_H

#include "analysis/calls/call_stats.h"

enum function_columns {
	COLUMNS_TIMES, /* where the time went */
	COLUMNS_WAITS, /* blocked time by reason */
	COLUMNS_DURATIONS, /* the distribution of single calls */
};

/* From call_stats_functions() and call_stats_branches(). */
void functions_print(const GPtrArray *functions, enum function_columns columns, u64 limit);
void branches_print(const GPtrArray *branches, u64 limit);

#endif

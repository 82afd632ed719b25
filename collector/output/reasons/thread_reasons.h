/* SPDX-License-Identifier: GPL-2.0-only */
/* The reasons in the threads' own time. */
#ifndef OUTPUT_REASONS_THREAD_REASONS_H
#define OUTPUT_REASONS_THREAD_REASONS_H

#include "output/format/json.h"
#include "query/threads.h"

/* The largest of all rows, each with what one would change. Says nothing if none matters. */
void thread_reasons_print(struct catalog *catalog, const GArray *rows, u64 limit,
			  bool kernel_threads);
/* The members "by_reason" and "reasons". */
void thread_reasons_json(struct json *json, struct catalog *catalog, const struct thread_row *row);

#endif

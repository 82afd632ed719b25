/* SPDX-License-Identifier: GPL-2.0-only */
/* Where each thread's time went, as text and as JSON. */
#ifndef OUTPUT_SYSTEM_THREADS_H
#define OUTPUT_SYSTEM_THREADS_H

#include "output/format/json.h"
#include "query/threads.h"

/* A limit of 0 is none. Kernel threads are summed into one row, unless asked for. */
void threads_print(struct catalog *catalog, const GArray *rows, u64 limit, bool kernel_threads);
/* Says nothing if there are none. */
void threads_print_missed(u64 switches);
/* "threads", as a member of the open object. */
void threads_json(struct json *json, struct catalog *catalog, const GArray *rows, u64 limit);

#endif

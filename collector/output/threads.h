/* SPDX-License-Identifier: GPL-2.0-only */
/* Where each thread's time went, as text and as JSON. */
#ifndef OUTPUT_THREADS_H
#define OUTPUT_THREADS_H

#include "analysis/thread_filter.h"
#include "analysis/timeline.h"
#include "output/json.h"

enum thread_order {
	THREADS_BY_RUNNING,
	THREADS_BY_RUNNABLE,
	THREADS_BY_BLOCKED,
	THREADS_BY_DISK,
	THREADS_BY_NETWORK,
	THREADS_BY_TID,
	NR_THREAD_ORDERS
};

extern const char *const thread_order_names[NR_THREAD_ORDERS];

struct thread_row {
	const struct thread *thread;
	const struct life *life;
	struct times times;
	u64 rank;
};

/* The traced threads of a loaded timeline. The caller frees the array. */
GArray *thread_rows(const struct timeline *timeline, const struct thread_filter *filter,
		    enum thread_order order);

/* A limit of 0 is none. Kernel threads are summed into one row, unless asked for. */
void threads_print(struct catalog *catalog, const GArray *rows, u64 limit, bool kernel_threads);
/* "threads", as a member of the open object. */
void threads_json(struct json *json, struct catalog *catalog, const GArray *rows, u64 limit);

#endif

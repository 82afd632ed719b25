/* SPDX-License-Identifier: GPL-2.0-only */
/* Where each thread's time went. */
#ifndef QUERY_THREADS_H
#define QUERY_THREADS_H

#include "analysis/path/thread_reasons.h"
#include "query/query.h"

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
	GArray *reasons; /* struct evidence_sum, the largest first; NULL if there are none */
	struct surroundings *surroundings; /* private: it owns their evidence */
};

/* struct thread_row, for each thread that a loaded query covers. The caller frees the array. */
GArray *thread_rows(const struct query *query, enum thread_order order);
/* It may read the trace again. */
int thread_rows_add_reasons(struct query *query, GArray *rows);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Calls added up by function, and by place in the call tree. */
#ifndef ANALYSIS_CALLS_CALL_STATS_H
#define ANALYSIS_CALLS_CALL_STATS_H

#include "analysis/calls/calls.h"
#include "analysis/stats/histogram.h"

struct call_totals {
	const struct symbol *symbol;
	const struct thread *thread; /* NULL unless the statistics are per thread */
	bool is_span;
	u64 calls; /* entries */
	/* How many calls have each of these CALL_* flags. */
	u64 unwound;
	u64 cut;
	u64 across_loss;
	u64 jumped;
	u64 probe_ns; /* an estimate of what its own and its callees' probes added */
	struct call_times total;
	struct call_times self;
};

struct function_stats {
	struct call_totals totals; /* a recursion's time counts once */
	u64 stray_exits; /* of calls that began before the recording, or in a loss */
	u64 slowest_start;
	const struct thread *slowest_thread;

	/* private */
	struct histogram whole;
	struct histogram cut;
};

/* Each call's wall time. Calls that are cut count only if there is no other. */
static inline const struct histogram *function_durations(const struct function_stats *function)
{
	return function->whole.count ? &function->whole : &function->cut;
}

/* The longest call, cut or not. */
static inline u64 function_max_ns(const struct function_stats *function)
{
	return MAX(function->whole.max, function->cut.max);
}

struct branch_stats {
	struct call_totals totals;
	const struct call_node *node;
	struct branch_stats *parent; /* NULL for an outermost call */

	/* private */
	struct function_stats *function;
	struct branch_stats *first_child;
	struct branch_stats *next;
};

enum call_order {
	BY_WALL,
	BY_SELF,
	BY_CPU,
	BY_SELF_CPU,
	BY_RUNNABLE,
	BY_BLOCKED,
	BY_CALLS,
	BY_PROBES,
	BY_NAME,
	/* For functions only; the tree falls back on wall time. */
	BY_MIN,
	BY_MEAN,
	BY_P50,
	BY_P99,
	BY_MAX,
	BY_DEVIATION,
	NR_CALL_ORDERS
};

extern const char *const call_order_names[NR_CALL_ORDERS];

struct call_stats;

/* Observes calls, which must outlive it. A call counts for the thread on which it began. */
struct call_stats *call_stats_create(struct calls *calls, const struct thread_filter *filter,
				     bool per_thread);
void call_stats_destroy(struct call_stats *stats);

/*
 * After loading. Both give the largest first, thread by thread, in an array that
 * the caller frees: of struct function_stats, and of struct branch_stats with
 * each caller right before its callees.
 */
GPtrArray *call_stats_functions(struct call_stats *stats, enum call_order order);
GPtrArray *call_stats_branches(struct call_stats *stats, enum call_order order);

#endif

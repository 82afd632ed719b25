/* SPDX-License-Identifier: GPL-2.0-only */
/* Syscalls by name, and the ones that failed. */
#ifndef ANALYSIS_SYSCALLS_SYSCALL_STATS_H
#define ANALYSIS_SYSCALLS_SYSCALL_STATS_H

#include "analysis/stats/histogram.h"
#include "analysis/thread_filter.h"
#include "analysis/timeline.h"

#define LAST_FAILURES 8

struct errno_count {
	s64 ret;
	u64 count;
};

/* A return whose entry was not seen, such as a new child's from fork(), is not a call. */
struct syscall_row {
	const char *name;
	u64 calls;
	u64 errors;
	u64 wall_ns; /* with that of calls that had not returned at the end */
	struct histogram latency; /* of those that returned */
	GArray *by_errno; /* struct errno_count, most first */
	const struct syscall_traits *traits;
	u64 bytes; /* that it moved, if traits->transfer says that it does */
	u64 unsized_messages; /* whose bytes the trace does not have */
};

struct syscall_failure {
	const char *name;
	s64 ret;
	const char *subject; /* the path, or what the descriptor refers to; may be "" */
	const struct thread *thread; /* of the latest */
	u64 time; /* of the latest */
	u64 count;
};

struct syscall_stats_private;

/* Complete once the timeline is loaded. */
struct syscall_stats {
	GPtrArray *rows; /* struct syscall_row, most time first */
	/* struct syscall_failure: one for each process, syscall, error and subject; most first. */
	GPtrArray *failures;
	u64 failures_left_out; /* once there were too many kinds */
	struct syscall_stats_private *private;
};

/* Joins the timeline's pass. Texts live as long as the timeline. */
struct syscall_stats *syscall_stats_create(struct timeline *timeline, struct thread_filter filter);
void syscall_stats_destroy(struct syscall_stats *stats);

/* Whether it is how a syscall says "not yet" or "no more" rather than a fault. */
bool syscall_failure_is_routine(const struct syscall_failure *failure);

/* A process's last failures that are not routine, oldest first; repeats are counted as one. */
size_t syscall_stats_last_failures(const struct syscall_stats *stats, const struct process *process,
				   const struct syscall_failure **failures);

#endif

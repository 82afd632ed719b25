/* SPDX-License-Identifier: GPL-2.0-only */
/* Failed syscalls by syscall and error, and within those by object, whatever the process. */
#ifndef ANALYSIS_SYSCALLS_FAILURE_GROUPS_H
#define ANALYSIS_SYSCALLS_FAILURE_GROUPS_H

#include "analysis/syscalls/syscall_stats.h"

struct failure_sum {
	const struct syscall_failure *last; /* it has the syscall, the error and the subject */
	u64 count;
	u64 nr_processes;
	bool routine; /* all of them are */
};

struct failure_group {
	struct failure_sum sum;
	GArray *objects; /* struct failure_sum */
};

/*
 * struct failure_group, which the caller frees before the statistics. Groups and their objects
 * have the most frequent first, and the routine ones after all others.
 */
GArray *failure_groups(const struct syscall_stats *stats);

#endif

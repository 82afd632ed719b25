/* SPDX-License-Identifier: GPL-2.0-only */
/* The stalls of <wakeline/events/stalls.def>: quotas, steal, page faults and memory. */
#ifndef ANALYSIS_REASONS_KERNEL_STALLS_H
#define ANALYSIS_REASONS_KERNEL_STALLS_H

#include <wakeline/stalls.h>

#include "analysis/reasons/reasons.h"

/*
 * Their evidence:
 *
 *	reason		variant			name		values
 *	throttled				the cgroup	its quota and its period, in ns
 *	page_fault	enum fault_variant	the file	enum wl_mapping_kind
 *	swap					the file	enum wl_mapping_kind
 *	reclaim		enum wl_stall_kind	the cgroup	its limit, in bytes
 *	writeback				the device
 */
enum fault_variant {
	FAULT_MAJOR = 1,
	FAULT_MINOR,
};

struct kernel_stalls;

/* Joins the timeline's pass. */
struct kernel_stalls *kernel_stalls_create(struct timeline *timeline, struct reasons *reasons);
void kernel_stalls_destroy(struct kernel_stalls *stalls);

/* As reasons_last_stall(), of the times at which a quota held any of the process's threads. */
bool kernel_stalls_last_throttle(const struct kernel_stalls *stalls, const struct process *process,
				 u64 from, u64 to, struct stall *stall);
/* Whether it is in minor faults, of which the thread with this index has too few to tell of. */
bool kernel_stall_is_negligible(const struct kernel_stalls *stalls, u32 thread,
				const struct stall *stall);

#endif

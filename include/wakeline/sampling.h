/* SPDX-License-Identifier: GPL-2.0-only */
/* What the collector and a back end tell each other about sampled stacks. */
#ifndef WAKELINE_SAMPLING_H
#define WAKELINE_SAMPLING_H

#include <linux/types.h>

#define WL_MAX_SAMPLE_HZ 10000
#define WL_MAX_KERNEL_DEPTH 127
#define WL_KERNEL_NAME_SIZE 192

/* A stack whose end is known and this near is copied whole. Of any other, only the second size. */
#define WL_MAX_OWN_STACK (256 * 1024)
#define WL_MAX_OTHER_STACK (32 * 1024)

struct wl_sampling {
	__u64 period_ns; /* 0: no stack is taken */
	__u64 stamps_per_ms; /* of the clock in the rings */
};

/* The function at a kernel address. In a module it is "function [module]"; if unknown, "0x...". */
struct wl_kernel_name {
	__u64 address;
	char name[WL_KERNEL_NAME_SIZE];
};

/*
 * Why a thread's stacks are taken. One occasion may interrupt another, so the records
 * that belong together are those with the same thread and occasion.
 */
enum wl_occasion {
	WL_AT_SAMPLE,
	WL_AT_WAIT, /* the thread is going to sleep, or has just slept */
	WL_AT_DEATH,
	WL_WHILE_ASLEEP, /* by another thread, so with none of its memory: the collector reads that */
	WL_NR_OCCASIONS
};

#endif

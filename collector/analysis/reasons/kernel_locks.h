/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sleeps for the kernel's own locks, as stalls. The evidence's variant is an enum wl_kernel_lock,
 * its name the lock's or that of its file, and its holder whoever ended the sleep.
 */
#ifndef ANALYSIS_REASONS_KERNEL_LOCKS_H
#define ANALYSIS_REASONS_KERNEL_LOCKS_H

#include <wakeline/locks.h>

#include "analysis/reasons/reasons.h"

struct kernel_locks;

/* Joins the timeline's pass. */
struct kernel_locks *kernel_locks_create(struct timeline *timeline, struct reasons *reasons);
void kernel_locks_destroy(struct kernel_locks *locks);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows the resident anonymous memory of the watched processes. It shows the growth
 * that neither wrappers nor probes can see, such as that of a runtime which makes its
 * own syscalls.
 */
#ifndef CAPTURE_HEAP_RESIDENT_H
#define CAPTURE_HEAP_RESIDENT_H

#include "capture/capture.h"

struct resident;

struct resident *resident_create(struct capture *capture);
void resident_destroy(struct resident *resident);

/* Growth counts from now on. For a process that is watched already, nothing changes. */
void resident_watch(struct resident *resident, u32 pid);
void resident_forget(struct resident *resident, u32 pid);
void resident_forget_all(struct resident *resident);

void resident_tick(struct resident *resident, u64 now);

#endif

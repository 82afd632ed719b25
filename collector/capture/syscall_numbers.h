/* SPDX-License-Identifier: GPL-2.0-only */
/* The running machine's syscalls: from their numbers to their names and plans. */
#ifndef CAPTURE_SYSCALL_NUMBERS_H
#define CAPTURE_SYSCALL_NUMBERS_H

#include <wakeline/scope.h>

#include "base/base.h"

/* NULL for one that is newer than this release; readers then call it syscall_NUMBER. */
const char *syscall_id_name(u64 id);
void syscall_fill_plans(struct wl_syscall_plan plans[WL_NR_SYSCALLS]);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The running machine's syscalls: their names, and which arguments are worth keeping. */
#ifndef CAPTURE_SYSCALL_TABLE_H
#define CAPTURE_SYSCALL_TABLE_H

#include <wakeline/scope.h>

#include "base/base.h"

/* NULL for one that is newer than this build. */
const char *syscall_table_name(u64 id);
void syscall_table_plan(struct wl_syscall_plan plans[WL_NR_SYSCALLS]);

#endif

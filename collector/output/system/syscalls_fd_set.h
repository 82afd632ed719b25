/* SPDX-License-Identifier: GPL-2.0-only */
/* The descriptors that a poll() or select() waits on, in words. */
#ifndef OUTPUT_SYSTEM_SYSCALLS_FD_SET_H
#define OUTPUT_SYSTEM_SYSCALLS_FD_SET_H

#include "trace/catalog.h"

/* Such as "fds 3,5 mod 63". NULL unless this syscall's arg is such a set. The caller frees it. */
char *syscall_fd_set_text(struct catalog *catalog, u16 host, u64 id, u64 arg);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Syscall statistics on stdout. */
#ifndef OUTPUT_SYSCALLS_H
#define OUTPUT_SYSCALLS_H

#include "analysis/syscall_stats.h"

void syscalls_print(const struct syscall_stats *stats, struct catalog *catalog, bool all);
void syscalls_print_json(const struct syscall_stats *stats);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Syscall statistics on stdout. */
#ifndef OUTPUT_SYSTEM_SYSCALLS_H
#define OUTPUT_SYSTEM_SYSCALLS_H

#include "analysis/syscalls/syscall_stats.h"
#include "output/format/json.h"

void syscalls_print(const struct syscall_stats *stats, struct catalog *catalog, bool all);
void syscalls_print_json(const struct syscall_stats *stats);

/* The same members, into an open object. limit: the most failures to list; 0 for all. */
void syscalls_json(struct json *json, const struct syscall_stats *stats, u64 limit);

#endif

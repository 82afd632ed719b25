/* SPDX-License-Identifier: GPL-2.0-only */
/* Small readers for /proc and /sys. What is missing gives NULL; callers free the rest. */
#ifndef CAPTURE_PROCFS_H
#define CAPTURE_PROCFS_H

#include "base/base.h"

/* A whole file, NUL-terminated. size may be NULL. */
char *procfs_read(size_t *size, const char *format, ...) __printf(2, 3);
/* The same, without the white space at its end. */
char *procfs_line(const char *format, ...) __printf(1, 2);
char *procfs_link(const char *format, ...) __printf(1, 2);
/* The numbers (u32) among a directory's entries: processes, threads or descriptors. */
GArray *procfs_numbers(const char *format, ...) __printf(1, 2);

struct task_status {
	char comm[64];
	char state;
	bool kernel_thread;
	u32 parent_pid;
	u32 cpu;
};

bool procfs_task_status(u32 pid, u32 tid, struct task_status *status);
/* The process that a thread belongs to, or 0. */
u32 procfs_pid_of(u32 tid);
/* Whether any of its threads is more than a zombie. */
bool procfs_is_alive(u32 pid);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* How the collector tells a back end what to record. */
#ifndef WAKELINE_SCOPE_H
#define WAKELINE_SCOPE_H

#include <wakeline/syscall.h>

/* Kept per process. A child starts with CHOSEN if its parent has it, else with NONE. */
enum wl_scope {
	WL_SCOPE_NONE,
	WL_SCOPE_CHOSEN,
	WL_SCOPE_AT_EXEC, /* becomes CHOSEN when it executes a program */
	WL_SCOPE_COLLECTOR, /* its syscalls are left out, even with the whole machine */
};

/*
 * What a chosen port is marked with; never 0. Containers use the same numbers, so only a process
 * in the same network namespace can take a port over.
 */
#define WL_PORT_MARK(namespace_inode) ((__u8)((__u32)(namespace_inode) % 255 + 1))

/*
 * Chooses each process that executes a file whose base name starts and ends
 * like this. The collector checks the rest of the pattern.
 */
#define WL_LAUNCH_AFFIX (WL_COMM_SIZE - 1)
struct wl_launch_filter {
	__u8 enabled;
	__u8 prefix_length;
	__u8 suffix_length;
	char prefix[WL_LAUNCH_AFFIX];
	char suffix[WL_LAUNCH_AFFIX];
};

#endif

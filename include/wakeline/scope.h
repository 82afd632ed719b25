/* SPDX-License-Identifier: GPL-2.0-only */
/* How the collector tells a back end what to record. */
#ifndef WAKELINE_SCOPE_H
#define WAKELINE_SCOPE_H

#include <wakeline/record.h>

/* Kept per process. A child starts with CHOSEN if its parent has it, else with NONE. */
enum wl_scope {
	WL_SCOPE_NONE,
	WL_SCOPE_CHOSEN,
	WL_SCOPE_AT_EXEC, /* becomes CHOSEN when it executes a program */
	WL_SCOPE_COLLECTOR, /* its syscalls are left out, even with the whole machine */
};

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

/*
 * What to keep of a syscall. Arguments are counted from 1; 0 is none. A syscall
 * with an all-zero entry gives its id and its return value.
 */
struct wl_syscall_plan {
	__u8 arg; /* sys_enter.arg */
	__u8 extra; /* sys_enter.extra */
	__u8 path; /* sys_exit's data */
	__u8 flags;
};

#define WL_SYSCALL_ARG_IS_FD 0x1 /* gives sys_enter.object */
#define WL_SYSCALL_EXTRA_IS_FD 0x2 /* extra is replaced by its object */
#define WL_SYSCALL_RETURNS_FD 0x4 /* sys_exit.object from the return value, described anew */
#define WL_SYSCALL_CONNECTS 0x8 /* sys_exit.object from arg, described anew */

#endif

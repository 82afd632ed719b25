/* SPDX-License-Identifier: GPL-2.0-only */
/* What the collector fixes before loading. The verifier removes the code that it rules out. */
#ifndef BPF_SETTINGS_H
#define BPF_SETTINGS_H

#include <wakeline/scope.h>

struct bpf_settings {
	__u64 ring_size;
	__u64 secret; /* random and never stored: hides kernel addresses in ids */
	__s64 preempt_count_from_rq;
	__u32 hardirq_mask;
	__u32 pid_namespace; /* its inode; 0 for the initial one */
	__u8 recorded_scopes; /* a bit for each enum wl_scope */
	__u8 whole_machine;
	__u8 prompt;
	struct wl_launch_filter launch;
	union {
		struct wl_syscall_plan plan;
		__u32 any;
	} syscalls[WL_NR_SYSCALLS];
};

/* What it changes while recording. */
struct bpf_control {
	__u32 groups;
	__u8 scope[WL_PID_LIMIT]; /* enum wl_scope, by process */
};

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What the collector fixes before loading. The verifier removes the code that it rules out. */
#ifndef BPF_SETTINGS_H
#define BPF_SETTINGS_H

#include <wakeline/scope.h>

#define PLANNED_AT_ENTRY 0x1
#define PLANNED_AT_EXIT 0x2

struct bpf_settings {
	__u64 ring_size;
	__u64 ring_mask; /* from a position to an offset */
	__u64 secret; /* random and never stored: hides kernel addresses in ids */
	__s64 preempt_count_from_rq;
	__u32 hardirq_mask;
	__u32 pid_namespace; /* its inode; 0 for the initial one */
	__u8 whole_machine;
	__u8 prompt;
	__u8 can_cast; /* the kernel has bpf_rdonly_cast() */
	struct wl_launch_filter launch;
	__u8 planned_at[WL_NR_SYSCALLS]; /* where a call cannot take the short way */
	struct wl_syscall_plan syscalls[WL_NR_SYSCALLS];
};

/* What it changes while recording. */
struct bpf_control {
	__u32 groups;
	__u8 scope[WL_PID_LIMIT]; /* enum wl_scope, by process */
};

#endif

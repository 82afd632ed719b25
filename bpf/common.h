/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shared by all programs. They are linked into one object, and the collector
 * attaches each by the start of its name: see capture/bpf_backend.c.
 */
#ifndef BPF_COMMON_H
#define BPF_COMMON_H

#include "kernel_types.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "settings.h"

#define READ_ONCE(x) (*(volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile typeof(x) *)&(x) = (value))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

/* Weak, so that every file has the one definition and the linker keeps a single copy. */
const volatile struct bpf_settings settings __weak = {};
extern struct bpf_control control;

#define group_is_on(group) (control.groups & WL_GROUP_BIT(group))

/* An id for a kernel object, never 0, that does not give its address away. */
static __always_inline u32 opaque_id(u64 address)
{
	return ((address ^ settings.secret) * (settings.secret | 1)) >> 33 | 1;
}

#endif

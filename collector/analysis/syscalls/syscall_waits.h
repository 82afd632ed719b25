/* SPDX-License-Identifier: GPL-2.0-only */
/* What a syscall's arguments and result say about the wait in it. */
#ifndef ANALYSIS_SYSCALLS_SYSCALL_WAITS_H
#define ANALYSIS_SYSCALLS_SYSCALL_WAITS_H

#include "analysis/syscalls/syscall_kinds.h"
#include "analysis/syscalls/syscall_spans.h"

/* The kernel's own codes for a syscall that a signal ended and that may be restarted. */
#define KERNEL_ERESTARTSYS 512
#define KERNEL_ERESTART_RESTARTBLOCK 516

static inline bool syscall_reads(enum syscall_kind kind)
{
	return kind == SYSCALL_READ || kind == SYSCALL_RECEIVE;
}

static inline u16 descriptor_bit(u64 descriptor)
{
	return (u32)descriptor % WL_FD_SET_BITS;
}

static inline u64 descriptor_set_of(u64 descriptor)
{
	return WL_FD_SET_RECORDED | WL_FD_SET_BIT(descriptor);
}

/* Of a poll: its descriptors, as <wakeline/syscall.h> packs them. 0 if it was not recorded. */
static inline u64 syscall_polled_set(const struct syscall_span *span)
{
	return span->object == NO_INDEX && span->arg & WL_FD_SET_RECORDED ? span->arg : 0;
}

/* Programs also poll no descriptors at all, as a way to sleep. */
static inline bool syscall_polls_descriptors(enum syscall_kind kind,
					     const struct syscall_span *span)
{
	return syscall_polls(kind) && syscall_polled_set(span) != WL_FD_SET_RECORDED;
}

/* Whether it waits for nothing but time to pass. */
static inline bool syscall_only_sleeps(enum syscall_kind kind, const struct syscall_span *span)
{
	return kind == SYSCALL_SLEEP ||
	       (syscall_polls(kind) && !syscall_polls_descriptors(kind, span));
}

static inline bool syscall_was_interrupted(const struct syscall_span *span)
{
	return span->ret == -EINTR ||
	       (span->ret <= -KERNEL_ERESTARTSYS && span->ret >= -KERNEL_ERESTART_RESTARTBLOCK);
}

/* Of one that slept: whether it gave up on what it waited for. Sockets report that as EAGAIN. */
static inline bool syscall_timed_out(enum syscall_kind kind, const struct syscall_span *span)
{
	if (span->flags & SYSCALL_NO_EXIT)
		return false;
	if (syscall_polls(kind) && kind != SYSCALL_POLL_RING)
		return !span->ret && syscall_polls_descriptors(kind, span);
	return span->ret == -ETIMEDOUT || span->ret == -ETIME || span->ret == -EAGAIN ||
	       span->ret == -EINPROGRESS || span->ret == -EALREADY;
}

#endif

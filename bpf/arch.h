/* SPDX-License-Identifier: GPL-2.0-only */
/* What the programs must know about the CPU that the kernel runs on. */
#ifndef BPF_ARCH_H
#define BPF_ARCH_H

#include "common.h"

/* Each load is kept apart: the verifier refuses a computed offset into regs. */
#define pick(wanted, index, value)    \
	if ((wanted) == (index)) {    \
		u64 picked = (value); \
		barrier_var(picked);  \
		return picked;        \
	}

#if defined(__TARGET_ARCH_x86)

#define TS_COMPAT 0x2

struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, cs, flags, sp, ss;
} __attribute__((preserve_access_index));

/* By how the kernel was entered, so int 0x80 from a 64-bit program counts as 32-bit. */
static __always_inline bool arch_in_compat_syscall(struct task_struct *task)
{
	return task->thread_info.status & TS_COMPAT;
}

static __always_inline u64 arch_syscall_number(struct pt_regs *regs)
{
	return regs->orig_ax;
}

/* Counted from 1; any other index gives 0. */
static __always_inline u64 arch_syscall_argument(struct pt_regs *regs, bool compat, u32 index)
{
	if (unlikely(compat)) {
		pick(index, 1, (u32)regs->bx);
		pick(index, 2, (u32)regs->cx);
		pick(index, 3, (u32)regs->dx);
		pick(index, 4, (u32)regs->si);
		return 0;
	}
	pick(index, 1, regs->di);
	pick(index, 2, regs->si);
	pick(index, 3, regs->dx);
	pick(index, 4, regs->r10);
	return 0;
}

/* The CPU keeps stores in order; only the compiler has to be told. */
static __always_inline void arch_store_release(u64 *word, u64 value)
{
	barrier();
	WRITE_ONCE(*word, value);
}

#elif defined(__TARGET_ARCH_arm64)

#define TIF_32BIT 22

struct pt_regs {
	u64 regs[31], sp, pc, pstate, orig_x0;
	int syscallno;
} __attribute__((preserve_access_index));

static __always_inline bool arch_in_compat_syscall(struct task_struct *task)
{
	return task->thread_info.flags >> TIF_32BIT & 1;
}

static __always_inline u64 arch_syscall_number(struct pt_regs *regs)
{
	return (u32)regs->syscallno;
}

/* The return value takes the place of the first argument. */
static __always_inline u64 arch_syscall_argument(struct pt_regs *regs, bool compat, u32 index)
{
	u64 mask = compat ? 0xffffffff : ~0ULL;

	pick(index, 1, regs->orig_x0 & mask);
	pick(index, 2, regs->regs[1] & mask);
	pick(index, 3, regs->regs[2] & mask);
	pick(index, 4, regs->regs[3] & mask);
	return 0;
}

/* Before Linux 6.15, only an exchange is ordered. */
static __always_inline void arch_store_release(u64 *word, u64 value)
{
	__sync_lock_test_and_set(word, value);
}

#else
#error "Wakeline has no port to this architecture"
#endif

#undef pick

#endif

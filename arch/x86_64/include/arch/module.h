/* SPDX-License-Identifier: GPL-2.0-only */
/* The processor, for the kernel module. */
#ifndef ARCH_MODULE_H
#define ARCH_MODULE_H

#include <asm/msr.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

static __always_inline u64 arch_cycles(void)
{
	return rdtsc();
}

/* By how the kernel was entered, so int 0x80 from a 64-bit program counts as 32-bit. */
static __always_inline bool arch_in_compat_syscall(void)
{
	return current_thread_info()->status & TS_COMPAT;
}

/* Counted from 1, and still right when the syscall returns. */
static __always_inline u64 arch_syscall_argument(const struct pt_regs *regs, bool compat, u8 index)
{
	switch (index) {
	case 1:
		return compat ? (u32)regs->bx : regs->di;
	case 2:
		return compat ? (u32)regs->cx : regs->si;
	case 3:
		return compat ? (u32)regs->dx : regs->dx;
	case 4:
		return compat ? (u32)regs->si : regs->r10;
	default:
		return 0;
	}
}

static inline unsigned long arch_thread_pointer(void)
{
	return current->thread.fsbase;
}

#endif

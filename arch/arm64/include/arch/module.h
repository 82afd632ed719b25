/* SPDX-License-Identifier: GPL-2.0-only */
/* The processor, for the kernel module. */
#ifndef ARCH_MODULE_H
#define ARCH_MODULE_H

#include <linux/compat.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/timex.h>

static __always_inline u64 arch_cycles(void)
{
	return get_cycles();
}

static __always_inline bool arch_in_compat_syscall(void)
{
	return in_compat_syscall();
}

/* The result takes the first argument's register. */
static __always_inline u64 arch_syscall_argument(const struct pt_regs *regs, bool compat, u8 index)
{
	u64 value;

	if (index < 1 || index > 4)
		return 0;
	value = index == 1 ? regs->orig_x0 : regs->regs[index - 1];
	return compat ? (u32)value : value;
}

static inline unsigned long arch_thread_pointer(void)
{
	return read_sysreg(tpidr_el0);
}

#endif

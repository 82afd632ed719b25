/* SPDX-License-Identifier: GPL-2.0-only */
/* The processor, for the kernel module. */
#ifndef ARCH_MODULE_H
#define ARCH_MODULE_H

#include <linux/compat.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/timex.h>
#include <linux/uaccess.h>

static __always_inline u64 arch_cycles(void)
{
	return get_cycles();
}

static __always_inline bool arch_in_compat_syscall(struct task_struct *task)
{
	return test_tsk_thread_flag(task, TIF_32BIT);
}

static __always_inline u64 arch_syscall_number(const struct pt_regs *regs)
{
	return regs->syscallno;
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

static inline unsigned long arch_thread_pointer(struct task_struct *task)
{
	return task == current ? read_sysreg(tpidr_el0) : task->thread.uw.tp_value;
}

/*
 * From regs if given, else from where the task is. Modules can use stack_trace_save() for neither,
 * but the kernel always has frame pointers here, and its chain ends in zeroes.
 */
static inline void arch_kernel_stack(struct task_struct *task, struct pt_regs *regs, u64 *to,
				     u32 room)
{
	struct {
		u64 next, address;
	} frame = { thread_saved_fp(task), thread_saved_pc(task) };

	if (regs)
		frame = (typeof(frame)){ regs->regs[29], regs->pc };
	else if (task == current)
		frame = (typeof(frame)){ (u64)__builtin_frame_address(0), _THIS_IP_ };
	for (u32 depth = 0; depth < room && frame.address; depth++) {
		/* Pointer authentication keeps a signature in the upper bits. */
		to[depth] = frame.address | GENMASK_ULL(63, VA_BITS_MIN);
		if (copy_from_kernel_nofault(&frame, (void *)frame.next, sizeof(frame)))
			return;
	}
}

#endif

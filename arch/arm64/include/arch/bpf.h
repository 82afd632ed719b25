/* SPDX-License-Identifier: GPL-2.0-only */
/* The processor, for the BPF programs. They include it through bpf/arch.h. */
#ifndef ARCH_BPF_H
#define ARCH_BPF_H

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

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct___arch {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___arch {
	struct thread_struct___arch thread;
};

#pragma clang attribute pop

static __always_inline u64 arch_thread_pointer(struct task_struct *any)
{
	struct task_struct___arch *task = (void *)any;

	return task->thread.uw.tp_value;
}

#endif

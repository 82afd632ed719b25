/* SPDX-License-Identifier: GPL-2.0-only */
/* The processor, for the BPF programs. */
#ifndef ARCH_BPF_H
#define ARCH_BPF_H

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct___arch {
	unsigned long fsbase;
};

struct task_struct___arch {
	struct thread_struct___arch thread;
};

#pragma clang attribute pop

static __always_inline u64 arch_thread_pointer(struct task_struct *any)
{
	struct task_struct___arch *task = (void *)any;

	return task->thread.fsbase;
}

#endif

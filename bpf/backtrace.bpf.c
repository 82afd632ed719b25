// SPDX-License-Identifier: GPL-2.0-only
/*
 * --stacks: the user registers and stack of a thread that goes to sleep.
 * Programs are attached in the order of their files' names, so this record
 * comes before the one from sched.bpf.c.
 */
#include "task.h"

#include <wakeline/uprobe.h>

#define PAGE_SIZE 4096
#define REGISTERS_SIZE (WL_NR_REGISTERS * sizeof(u64))

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mm_struct___stack {
	unsigned long start_stack;
};

struct thread_struct___stack {
	unsigned long fsbase;
};

struct task_struct___stack {
	struct mm_struct___stack *mm;
	struct thread_struct___stack thread;
};

#pragma clang attribute pop

/* The main thread's frames end at its arguments, and another's at its control block. */
static __always_inline u64 stack_size(struct task_struct___stack *task, u64 sp)
{
	u64 to_arguments = task->mm->start_stack - sp, to_control_block = task->thread.fsbase - sp;
	u64 wanted = to_arguments < to_control_block ? to_arguments : to_control_block;
	u64 size = PAGE_SIZE - sp % PAGE_SIZE;
	u8 byte;

	if (wanted > WL_MAX_STACK)
		wanted = WL_MAX_STACK;
	for (int page = 0; page < WL_MAX_STACK / PAGE_SIZE && size < wanted; page++) {
		if (bpf_probe_read_user(&byte, 1, (void *)(sp + size)))
			break;
		size += PAGE_SIZE;
	}
	return size < wanted ? size : wanted;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(stack_at_sleep, bool preempted, struct task_struct *prev, struct task_struct *next,
	     unsigned int state)
{
	struct wl_record *record;
	struct pt_regs *regs;
	u64 ids, size, sp;

	if (preempted || !state || !prev->__state || state & TASK_DEAD || !prev->mm ||
	    prev->flags & PF_KTHREAD)
		return 0;
	ids = task_ids(prev);
	if (!is_chosen(ids))
		return 0;
	regs = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
	sp = regs->sp;
	size = stack_size((void *)prev, sp);
	barrier_var(size);
	if (!sp || size > WL_MAX_STACK)
		return 0;
	announce(prev, ids, true);
	record = ring_reserve(0, REGISTERS_SIZE + size);
	if (!record)
		return 0;
	bpf_probe_read_kernel(record->field, REGISTERS_SIZE, regs);
	bpf_probe_read_user(&record->field[WL_NR_REGISTERS], size, (void *)sp);
	ring_commit(record, WL_EV_STACK_COPY, 0, REGISTERS_SIZE + size, ids_tid(ids));
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "ring.h"
#include "stack.h"

/*
 * The main thread's frames end at its arguments, and another's at its control block. Any other
 * stack counts up to the first page that is not in memory.
 */
u32 stack_copy_size(const struct pt_regs *regs, u32 limit)
{
	u32 size = 0;
	char byte;

	limit = min3((unsigned long)limit, current->mm->start_stack - regs->sp,
		     arch_thread_pointer() - regs->sp);
	while (size < limit && !copy_from_user_nofault(&byte, (void __user *)(regs->sp + size), 1))
		size += PAGE_SIZE - offset_in_page(regs->sp + size);
	return REGISTERS_SIZE + min(size, limit);
}

void stack_copy(void *to, const struct pt_regs *regs, u32 size)
{
	memcpy(to, regs, REGISTERS_SIZE);
	copy_from_user_nofault(to + REGISTERS_SIZE, (void __user *)regs->sp, size - REGISTERS_SIZE);
}

void write_sleep_stack(struct session *s, u32 tid)
{
	const struct pt_regs *regs = task_pt_regs(current);
	u32 size = stack_copy_size(regs, WL_MAX_STACK);
	struct wl_record *record = ring_reserve(s, 0, size);

	if (!record)
		return;
	stack_copy(record->field, regs, size);
	ring_commit(record, WL_EV_STACK_COPY, 0, size, tid);
}

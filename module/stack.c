// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <wakeline/hooks/signal_stack.h>
#include <wakeline/hooks/take_stacks.h>

/*
 * The main thread's frames end at its arguments, and another's at its control block. Any other
 * stack counts up to the first page that is not in memory.
 */
static u32 size_of_frames(unsigned long sp, u32 limit)
{
	u32 size = 0;
	char byte;

	limit = min3((unsigned long)limit, current->mm->start_stack - sp,
		     arch_thread_pointer(current) - sp);
	while (size < limit && !copy_from_user_nofault(&byte, (void __user *)(sp + size), 1))
		size += PAGE_SIZE - offset_in_page(sp + size);
	return min(size, limit);
}

u32 stack_copy_size(const struct pt_regs *regs, u32 limit)
{
	return REGISTERS_SIZE + size_of_frames(regs->sp, limit);
}

void stack_copy(void *to, const struct pt_regs *regs, u32 size)
{
	memcpy(to, regs, REGISTERS_SIZE);
	copy_from_user_nofault(to + REGISTERS_SIZE, (void __user *)regs->sp, size - REGISTERS_SIZE);
}

u64 interrupted_frames(u64 sp)
{
	if (sp - current->sas_ss_sp >= current->sas_ss_size)
		return 0;
	return find_interrupted_frames(sp, current->sas_ss_sp, current->sas_ss_size);
}

void write_interrupted_stack(struct session *s, u64 sp, u32 tid)
{
	struct wl_interrupted_stack *fields;
	struct wl_record *record;
	u64 address = interrupted_frames(sp);
	u32 size;

	if (!address)
		return;
	size = size_of_frames(address, WL_MAX_STACK);
	record = ring_reserve(s, WL_NR_FIELDS(interrupted_stack), size);
	if (!record)
		return;
	fields = (void *)record->field;
	*fields = (struct wl_interrupted_stack){ sp, address };
	read_user(fields + 1, address, size);
	ring_commit(record, WL_EV_INTERRUPTED_STACK, WL_NR_FIELDS(interrupted_stack), size, tid);
}

void write_sleep_stack(struct session *s, u32 tid)
{
	const struct pt_regs *regs = task_pt_regs(current);
	struct wl_record *record;
	u32 size;

	if (!regs->sp)
		return;
	write_interrupted_stack(s, regs->sp, tid);
	size = stack_copy_size(regs, WL_MAX_STACK);
	record = ring_reserve(s, 0, size);
	if (!record)
		return;
	stack_copy(record->field, regs, size);
	ring_commit(record, WL_EV_STACK_COPY, 0, size, tid);
}

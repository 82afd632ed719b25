// SPDX-License-Identifier: GPL-2.0-only
/*
 * --stacks: the user registers and stack of a thread that goes to sleep.
 * Programs are attached in the order of their files' names, so this record
 * comes before the one from sched.bpf.c.
 */
#include "stack.h"

static __always_inline u64 stack_size(u64 sp)
{
	u64 wanted = smaller(bytes_of_frames(sp), WL_MAX_STACK);
	u64 size = SMALLEST_PAGE - sp % SMALLEST_PAGE;
	u8 byte;

	for (int page = 0; page < WL_MAX_STACK / SMALLEST_PAGE && size < wanted; page++) {
		if (bpf_probe_read_user(&byte, 1, (void *)(sp + size)))
			break;
		size += SMALLEST_PAGE;
	}
	return smaller(size, wanted);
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
	sp = user_register(regs, SP);
	size = stack_size(sp);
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

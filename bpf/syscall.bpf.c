// SPDX-License-Identifier: GPL-2.0-only
/* The syscall group. Most calls have no plan and take the short way. */
#include "object.h"
#include "task.h"

#define TS_COMPAT 0x2

/* By how the kernel was entered, so int 0x80 from a 64-bit program counts as 32-bit. */
static __always_inline u64 syscall_id(u64 number)
{
	struct task_struct *task = bpf_get_current_task_btf();

	barrier_var(number);
	if (unlikely(number >= WL_SYSCALLS_PER_ABI))
		number = WL_SYSCALL_INVALID;
	return unlikely(task->thread_info.status & TS_COMPAT) ? number + WL_SYSCALL_COMPAT : number;
}

/* Each load is kept apart: the verifier refuses a computed offset into regs. */
#define pick(wanted, index, value)    \
	if ((wanted) == (index)) {    \
		u64 picked = (value); \
		barrier_var(picked);  \
		return picked;        \
	}

static __always_inline u64 argument(struct pt_regs *regs, u64 id, u32 index)
{
	if (unlikely(id >= WL_SYSCALL_COMPAT)) {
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

__noinline int enter_planned(u64 id, u64 arg, u64 extra, u32 flags, u32 tid)
{
	u64 object = 0;

	if (flags & WL_SYSCALL_ARG_IS_FD) {
		arg = (int)arg;
		object = object_of(arg, false);
	}
	if (flags & WL_SYSCALL_EXTRA_IS_FD)
		extra = object_of(extra, false);
	ring_write(SYS_ENTER, sys_enter, tid, id, arg, object, extra);
	return 0;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(syscall_enter, struct pt_regs *regs, long number)
{
	const volatile struct wl_syscall_plan *plan;
	u64 ids = current_ids(), id;
	struct wl_record *record;

	if (!is_chosen(ids))
		return 0;
	id = syscall_id(number);
	if (unlikely(settings.syscalls[id].any)) {
		plan = &settings.syscalls[id].plan;
		enter_planned(id, argument(regs, id, plan->arg), argument(regs, id, plan->extra),
			      plan->flags, ids_tid(ids));
		return 0;
	}
	record = ring_reserve(1, 0);
	if (!record)
		return 0;
	record->field[0] = id;
	ring_commit(record, WL_EV_SYS_ENTER, 1, 0, ids_tid(ids));
	return 0;
}

/* fd is negative, and path is 0, where there is none. */
__noinline int exit_planned(u64 id, s64 ret, s64 fd, u64 path, u32 tid)
{
	u64 object = fd >= 0 ? object_of(fd, true) : 0;
	u64 path_size = path ? WL_MAX_PATH : 0;
	struct wl_record *record = ring_reserve(WL_NR_FIELDS(sys_exit), path_size);
	struct wl_sys_exit *fields;

	if (!record)
		return 0;
	fields = (void *)record->field;
	*fields = (struct wl_sys_exit){ id, ret, object };
	if (path)
		bpf_probe_read_user_str(fields + 1, WL_MAX_PATH, (void *)path);
	ring_commit(record, WL_EV_SYS_EXIT, WL_NR_FIELDS(sys_exit), path_size, tid);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(syscall_exit, struct pt_regs *regs, long ret)
{
	const volatile struct wl_syscall_plan *plan;
	u64 ids = current_ids(), id;
	struct wl_record *record;

	if (!is_chosen(ids))
		return 0;
	id = syscall_id(regs->orig_ax);
	if (unlikely(id >= WL_SYSCALL_COMPAT) && (u32)ret > (u32)-4096)
		ret = (int)ret;
	plan = &settings.syscalls[id].plan;
	if (unlikely(plan->path | (plan->flags & (WL_SYSCALL_CONNECTS | WL_SYSCALL_RETURNS_FD)))) {
		s64 fd = plan->flags & WL_SYSCALL_RETURNS_FD ? ret : -1;

		if (plan->flags & WL_SYSCALL_CONNECTS)
			fd = (int)argument(regs, id, plan->arg);
		exit_planned(id, ret, fd, argument(regs, id, plan->path), ids_tid(ids));
		return 0;
	}
	record = ring_reserve(2, 0);
	if (!record)
		return 0;
	record->field[0] = id;
	record->field[1] = ret;
	ring_commit(record, WL_EV_SYS_EXIT, 2, 0, ids_tid(ids));
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/* The syscall group. Most calls have no plan and take the short way. */
#include "object.h"
#include "task.h"

static __always_inline u64 syscall_id(struct task_struct *task, u64 number)
{
	barrier_var(number);
	if (unlikely(number >= WL_SYSCALLS_PER_ABI))
		number = WL_SYSCALL_INVALID;
	if (unlikely(arch_in_compat_syscall(task))) {
		number += WL_SYSCALL_COMPAT;
		/* Keeps it a branch, which the usual call skips. */
		barrier_var(number);
	}
	return number;
}

static __always_inline u64 argument(struct pt_regs *regs, u64 id, u32 index)
{
	return arch_syscall_argument(regs, id >= WL_SYSCALL_COMPAT, index);
}

/* For the rarer uses, so that object_of() is verified only once more. */
__noinline u64 current_object(u32 fd, u32 describe_anew)
{
	return object_of(bpf_get_current_task_btf(), fd, describe_anew);
}

static __always_inline void enter_planned(struct task_struct *task, struct pt_regs *regs, u64 id,
					  u32 tid)
{
	const volatile struct wl_syscall_plan *plan = &settings.syscalls[id];
	u32 arg_index = plan->arg, extra_index = plan->extra, flags = plan->flags;
	u64 arg = argument(regs, id, arg_index), extra = argument(regs, id, extra_index);
	u64 object = 0;

	if (unlikely(flags & WL_SYSCALL_EXTRA_IS_FD))
		extra = current_object(extra, false);
	if (flags & WL_SYSCALL_ARG_IS_FD) {
		arg = (int)arg;
		object = object_of(task, arg, false);
	}
	ring_write(SYS_ENTER, sys_enter, tid, id, arg, object, extra);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(syscall_enter, struct pt_regs *regs, long number)
{
	u64 ids = current_ids(), id;
	struct wl_record *record;
	struct task_struct *task;

	if (!is_chosen(ids))
		return 0;
	task = bpf_get_current_task_btf();
	id = syscall_id(task, number);
	if (settings.planned_at[id] & PLANNED_AT_ENTRY) {
		enter_planned(task, regs, id, ids_tid(ids));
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
	u64 object = fd >= 0 ? current_object(fd, true) : 0;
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
	u64 ids = current_ids(), id;
	struct wl_record *record;

	if (!is_chosen(ids))
		return 0;
	id = syscall_id(bpf_get_current_task_btf(), arch_syscall_number(regs));
	if (unlikely(settings.planned_at[id] & PLANNED_AT_EXIT)) {
		const volatile struct wl_syscall_plan *plan = &settings.syscalls[id];
		s64 fd = -1;

		if (id >= WL_SYSCALL_COMPAT && (u32)ret > (u32)-4096)
			ret = (int)ret;
		if (plan->flags & WL_SYSCALL_RETURNS_FD)
			fd = ret;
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

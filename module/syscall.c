// SPDX-License-Identifier: GPL-2.0-only
/*
 * The syscall group. Each probe first tries the usual case, a native call with nothing to look
 * up, in straight code that saves no register. Everything else starts again in the general one.
 */
#include <asm/syscall.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>
#include <trace/events/syscalls.h>

#include "hooks.h"
#include "object.h"
#include "task.h"

#define EXIT_FLAGS (WL_SYSCALL_CONNECTS | WL_SYSCALL_RETURNS_FD)

static __always_inline u64 syscall_id(unsigned long number)
{
	number = min_t(unsigned long, number, WL_SYSCALL_INVALID);
	return unlikely(arch_in_compat_syscall()) ? number + WL_SYSCALL_COMPAT : number;
}

static __always_inline u64 argument(const struct pt_regs *regs, u64 id, u8 index)
{
	return arch_syscall_argument(regs, id >= WL_SYSCALL_COMPAT, index);
}

/* The mask keeps a mispredicted comparison from reading beyond the table. */
static __always_inline struct wl_syscall_plan plan_of(const struct session *s, u64 id)
{
	OPTIMIZER_HIDE_VAR(id);
	return s->config.syscalls[id % WL_NR_SYSCALLS];
}

static __always_inline bool is_usual(const struct session *s, unsigned long number)
{
	return likely(s->is_plain) && likely(number < WL_SYSCALLS_PER_ABI) &&
	       likely(!arch_in_compat_syscall());
}

static __always_inline bool current_is_chosen(const struct session *s)
{
	BUILD_BUG_ON(PID_MAX_LIMIT > WL_PID_LIMIT);
	return s->chosen_scopes & 1U << READ_ONCE(s->scope[current->tgid]);
}

static noinline void enter_in_general(struct session *s, struct pt_regs *regs, long number)
{
	struct ids ids = task_ids(s, current);
	u64 id = syscall_id(number), arg, extra, object = 0;
	struct wl_syscall_plan plan = plan_of(s, id);
	struct wl_record *record;

	if (!is_chosen(s, ids))
		return;
	arg = argument(regs, id, plan.arg);
	extra = argument(regs, id, plan.extra);
	if (plan.flags & WL_SYSCALL_ARG_IS_FD) {
		arg = (int)arg;
		object = object_of(s, arg, false);
	}
	if (plan.flags & WL_SYSCALL_EXTRA_IS_FD)
		extra = object_of(s, extra, false);
	if (plan.arg || plan.extra) {
		ring_write(s, SYS_ENTER, sys_enter, ids.tid, id, arg, object, extra);
		return;
	}
	record = ring_reserve(s, 1, 0);
	if (!record)
		return;
	record->field[0] = id;
	ring_commit(record, WL_EV_SYS_ENTER, 1, 0, ids.tid);
}

static void on_enter(void *data, struct pt_regs *regs, long number)
{
	struct session *s = data;
	struct wl_syscall_plan plan;
	struct wl_record *record;

	if (!is_usual(s, number))
		goto general;
	if (!current_is_chosen(s))
		return;
	plan = plan_of(s, number);
	if (plan.arg | plan.extra)
		goto general;
	record = ring_reserve_quickly(s, WL_RECORD_SIZE(1, 0));
	if (unlikely(!record))
		goto general;
	record->field[0] = number;
	ring_commit(record, WL_EV_SYS_ENTER, 1, 0, current->pid);
	return;
general:
	enter_in_general(s, regs, number);
}

/* With its NUL, and cut to what a record holds. 0 if it is not in memory. */
static u32 user_path_size(const char __user *path)
{
	long size;

	pagefault_disable();
	size = strnlen_user(path, WL_MAX_PATH);
	pagefault_enable();
	return min_t(long, size, WL_MAX_PATH);
}

static noinline void exit_in_general(struct session *s, struct pt_regs *regs, long ret)
{
	struct ids ids = task_ids(s, current);
	u64 id = syscall_id(syscall_get_nr(current, regs)), object = 0;
	struct wl_syscall_plan plan = plan_of(s, id);
	const char __user *path = (void __user *)argument(regs, id, plan.path);
	u32 path_size, nr_fields;
	struct wl_record *record;

	if (!is_chosen(s, ids))
		return;
	if (id >= WL_SYSCALL_COMPAT && IS_ERR_VALUE((long)(int)ret))
		ret = (int)ret;
	if (plan.flags & WL_SYSCALL_CONNECTS)
		object = object_of(s, argument(regs, id, plan.arg), true);
	else if (plan.flags & WL_SYSCALL_RETURNS_FD && ret >= 0)
		object = object_of(s, ret, true);
	path_size = path ? user_path_size(path) : 0;
	nr_fields = WL_NR_FIELDS(sys_exit) - !object;

	record = ring_reserve(s, nr_fields, path_size);
	if (!record)
		return;
	record->field[0] = id;
	record->field[1] = ret;
	if (object)
		record->field[2] = object;
	if (path_size)
		copy_from_user_nofault(&record->field[nr_fields], path, path_size - 1);
	ring_commit(record, WL_EV_SYS_EXIT, nr_fields, path_size, ids.tid);
}

static void on_exit(void *data, struct pt_regs *regs, long ret)
{
	unsigned long number = syscall_get_nr(current, regs);
	struct session *s = data;
	struct wl_syscall_plan plan;
	struct wl_record *record;

	if (!is_usual(s, number))
		goto general;
	if (!current_is_chosen(s))
		return;
	plan = plan_of(s, number);
	if (plan.path || plan.flags & EXIT_FLAGS)
		goto general;
	record = ring_reserve_quickly(s, WL_RECORD_SIZE(2, 0));
	if (unlikely(!record))
		goto general;
	record->field[0] = number;
	record->field[1] = ret;
	ring_commit(record, WL_EV_SYS_EXIT, 2, 0, current->pid);
	return;
general:
	exit_in_general(s, regs, ret);
}

const struct hook syscall_hooks[] = {
	HOOK(sys_exit, on_exit, WL_GROUP_BIT(SYSCALL)),
	HOOK(sys_enter, on_enter, WL_GROUP_BIT(SYSCALL)),
	{},
};

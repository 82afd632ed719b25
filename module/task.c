// SPDX-License-Identifier: GPL-2.0-only
/* The life of tasks. Always attached: the scope follows forks and execs. */
#include <linux/binfmts.h>
#include <linux/uaccess.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "hooks.h"
#include "task.h"

static u32 namespace_id(struct session *s, struct pid *pid, u32 global_id)
{
	return pid_nr_ns(pid, s->pid_namespace) ?: global_id ? global_id + WL_TID_FOREIGN : 0;
}

struct ids namespace_ids(struct session *s, struct task_struct *task)
{
	struct pid *pid = READ_ONCE(task->thread_pid);
	typeof(s->exited[0]) *exited = &s->exited[task->pid % EXITED_SLOTS];

	if (!pid && exited->global_tid == task->pid)
		return exited->ids;
	return (struct ids){ namespace_id(s, pid, task->pid),
			     namespace_id(s, task_tgid(task), task->tgid) };
}

static u32 parent_pid(struct session *s, struct task_struct *task)
{
	/* Nothing keeps a reaped task's parent from being freed. */
	return pid_alive(task) ? task_ids(s, rcu_dereference_sched(task->real_parent)).pid : 0;
}

void write_task(struct session *s, struct task_struct *task, struct ids ids, bool traced)
{
	struct wl_record *record = ring_reserve_definition(s, WL_NR_FIELDS(task), WL_COMM_SIZE);
	struct wl_task *fields;

	if (!record)
		return;
	fields = (void *)record->field;
	*fields = (struct wl_task){
		.pid = ids.pid,
		.parent_pid = traced ? parent_pid(s, task) : 0,
		.flags = (traced ? 0 : WL_TASK_OUTSIDE) |
			 (task->flags & PF_KTHREAD ? WL_TASK_KERNEL : 0),
		.key = opaque_id(s, task),
	};
	strscpy((char *)(fields + 1), task->comm, WL_COMM_SIZE);
	ring_commit(record, WL_EV_TASK, WL_NR_FIELDS(task), WL_COMM_SIZE, ids.tid);
	WRITE_ONCE(*named_slot(s, ids), named_mark(task, ids, traced));
}

static void forget_name(struct session *s, struct ids ids)
{
	WRITE_ONCE(*named_slot(s, ids), 0);
}

static void set_scope(struct session *s, struct ids ids, enum wl_scope scope)
{
	if (ids.pid < WL_PID_LIMIT)
		WRITE_ONCE(s->scope[ids.pid], scope);
}

static void tell_promptly(struct session *s, struct ids ids)
{
	if (s->config.flags & WL_CREATE_PROMPT && scope_of(s, ids) == WL_SCOPE_CHOSEN)
		wake_collector(s);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct session *s = data;
	struct ids ids = task_ids(s, parent), child_ids = task_ids(s, child);
	bool is_process = child_ids.pid == child_ids.tid;

	/* Whoever had these ids before is gone. */
	forget_name(s, child_ids);
	if (is_process)
		set_scope(s, child_ids,
			  scope_of(s, ids) == WL_SCOPE_CHOSEN ? WL_SCOPE_CHOSEN : WL_SCOPE_NONE);
	if (!is_traced(s, parent, ids))
		return;
	announce(s, parent, ids, true);
	ring_write(s, SCHED_PROCESS_FORK, sched_process_fork, ids.tid, child_ids.tid,
		   child_ids.pid);
	announce(s, child, child_ids, is_traced(s, child, child_ids));
	if (is_process)
		tell_promptly(s, ids);
}

/* From early in an exec on, the task's name is the start of the file's base name. */
bool launch_prefix_matches(const struct session *s, const struct task_struct *task)
{
	const struct wl_launch_filter *launch = &s->config.launch;

	return launch->enabled && !strncmp(task->comm, launch->prefix,
					   min_t(size_t, launch->prefix_length, TASK_COMM_LEN - 1));
}

static bool launch_may_match(const struct session *s, struct task_struct *task, const char *path)
{
	const struct wl_launch_filter *launch = &s->config.launch;
	size_t length;

	if (!launch_prefix_matches(s, task))
		return false;
	length = strlen(path);
	return length >= launch->suffix_length && !memcmp(path + length - launch->suffix_length,
							  launch->suffix, launch->suffix_length);
}

static void write_executable(struct session *s, u32 tid, const char *path)
{
	u32 size = strnlen(path, WL_MAX_PATH - 1) + 1;
	struct wl_record *record = ring_reserve_definition(s, 0, size);

	if (!record)
		return;
	strscpy((char *)record->field, path, size);
	ring_commit(record, WL_EV_EXECUTABLE, 0, size, tid);
}

static void write_exec(struct session *s, struct mm_struct *mm, u32 tid, u32 old_tid)
{
	u32 size = min_t(unsigned long, mm->arg_end - mm->arg_start, WL_MAX_CMDLINE);
	struct wl_record *record = ring_reserve(s, 1, size);

	if (!record)
		return;
	record->field[0] = old_tid;
	copy_from_user_nofault(&record->field[1], (void __user *)mm->arg_start, size);
	ring_commit(record, WL_EV_SCHED_PROCESS_EXEC, 1, size, tid);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_tid,
		    struct linux_binprm *binprm)
{
	struct session *s = data;
	struct ids ids = task_ids(s, task);
	enum wl_scope scope = scope_of(s, ids);

	forget_name(s, ids);
	if (scope == WL_SCOPE_AT_EXEC ||
	    (scope == WL_SCOPE_NONE && launch_may_match(s, task, binprm->filename)))
		set_scope(s, ids, WL_SCOPE_CHOSEN);
	if (!is_chosen(s, ids))
		return;
	announce(s, task, ids, true);
	write_executable(s, ids.tid, binprm->filename);
	/* In a namespace the old id is gone; the announcement's key has linked the two. */
	write_exec(s, task->mm, ids.tid, s->pid_namespace ? ids.tid : old_tid);
	tell_promptly(s, ids);
}

static void on_exit(void *data, struct task_struct *task)
{
	struct session *s = data;
	struct signal_struct *signal = task->signal;
	bool is_last = !atomic_read(&signal->live);
	struct ids ids = task_ids(s, task);

	if (s->pid_namespace) {
		s->exited[task->pid % EXITED_SLOTS].global_tid = task->pid;
		s->exited[task->pid % EXITED_SLOTS].ids = ids;
	}
	if (!is_traced(s, task, ids))
		return;
	announce(s, task, ids, true);
	ring_write(s, SCHED_PROCESS_EXIT, sched_process_exit, ids.tid,
		   signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : task->exit_code,
		   is_last);
	if (is_last)
		tell_promptly(s, ids);
}

static void on_rename(void *data, struct task_struct *task, const char *comm)
{
	struct session *s = data;
	struct ids ids = task_ids(s, task);
	struct wl_record *record;
	u32 tid;

	if (!is_traced(s, task, ids)) {
		forget_name(s, ids);
		return;
	}
	announce(s, task, ids, true);
	tid = bystander_tid(s);
	record = ring_reserve(s, 1, WL_COMM_SIZE);
	if (!record)
		return;
	record->field[0] = ids.tid;
	strscpy((char *)&record->field[1], comm, WL_COMM_SIZE);
	ring_commit(record, WL_EV_TASK_RENAME, 1, WL_COMM_SIZE, tid);
}

const struct hook task_hooks[] = {
	HOOK(sched_process_fork, on_fork, 0),
	HOOK(sched_process_exec, on_exec, 0),
	HOOK(sched_process_exit, on_exit, 0),
	HOOK(task_rename, on_rename, 0),
	{},
};

/* SPDX-License-Identifier: GPL-2.0-only */
/* The life of tasks. Always attached: the scope follows forks and execs. */
#ifndef WAKELINE_HOOKS_LIFECYCLE_H
#define WAKELINE_HOOKS_LIFECYCLE_H

#include <wakeline/hooks/samples.h>
#include <wakeline/hooks/task.h>

static __always_inline struct exited_task *exited_slot(struct session *s, u32 global_tid)
{
	return &session(s, exited)[global_tid & (EXITED_SLOTS - 1)];
}

static __always_inline u32 visible_id(struct session *s, struct pid *pid, u32 global_id)
{
	return id_in_namespace(s, (u64)pid) ?: global_id ? global_id + WL_TID_FOREIGN : 0;
}

noinline u64 namespace_ids(struct session *s, u64 address)
{
	struct task_struct *task = (void *)address;
	struct pid *pid = read_field(task, thread_pid);
	u32 global_tid = read_field(task, pid);
	struct exited_task *exited = exited_slot(s, global_tid);

	if (!pid && exited->global_tid == global_tid)
		return exited->ids;
	return (u64)visible_id(s, task_tgid(task), read_field(task, tgid)) << 32 |
	       visible_id(s, pid, global_tid);
}

static __always_inline u32 parent_pid(struct session *s, struct task_struct *task)
{
	struct task_struct *parent = task_parent(task);

	if (!parent)
		return 0;
	return setting(s, pid_namespace) ? ids_pid(namespace_ids(s, (u64)parent)) :
					   (u32)read_field(parent, tgid);
}

noinline int write_task(struct session *s, u64 address, u64 ids, u32 traced, u64 cgroup)
{
	struct task_struct *task = (void *)address;
	u32 parent = traced ? parent_pid(s, task) : 0;
	struct wl_record *record = ring_reserve_definition(s, WL_NR_FIELDS(task), WL_COMM_SIZE);
	struct wl_task *fields;

	if (!record)
		return 0;
	fields = (void *)record->field;
	fields->pid = ids_pid(ids);
	fields->parent_pid = parent;
	fields->flags = (traced ? 0 : WL_TASK_OUTSIDE) |
			(read_field(task, flags) & PF_KTHREAD ? WL_TASK_KERNEL : 0);
	fields->cgroup = cgroup;
	fields->key = opaque_id(s, address);
	read_kernel_string(fields + 1, task->comm, WL_COMM_SIZE);
	ring_commit(record, WL_EV_TASK, WL_NR_FIELDS(task), WL_COMM_SIZE, ids_tid(ids));
	WRITE_ONCE(*named_slot(s, ids), named_mark(address, ids, traced));
	return 0;
}

static __always_inline void forget_name(struct session *s, u64 ids)
{
	WRITE_ONCE(*named_slot(s, ids), 0);
}

static __always_inline void change_scope(struct session *s, u64 ids, enum wl_scope scope)
{
	u64 pid = ids >> 32;

	verifier_barrier(pid);
	if (pid < WL_PID_LIMIT)
		WRITE_ONCE(session(s, scope)[pid], scope);
}

static __always_inline void tell_promptly(struct session *s, u64 ids)
{
	if (setting(s, prompt) && scope_of(s, ids) == WL_SCOPE_CHOSEN)
		wake_collector(s);
}

static __always_inline void on_fork(void *s, struct task_struct *parent, struct task_struct *child)
{
	u64 ids = task_ids(s, parent), child_ids = task_ids(s, child);
	bool is_process = ids_pid(child_ids) == ids_tid(child_ids);

	/* Whoever had these ids before is gone. */
	forget_name(s, child_ids);
	if (is_process)
		change_scope(s, child_ids,
			     scope_of(s, ids) == WL_SCOPE_CHOSEN ? WL_SCOPE_CHOSEN : WL_SCOPE_NONE);
	if (!is_traced(s, parent, ids))
		return;
	announce(s, parent, ids, true);
	ring_write(s, SCHED_PROCESS_FORK, sched_process_fork, ids_tid(ids), ids_tid(child_ids),
		   ids_pid(child_ids));
	announce_with_cgroup(s, address_of(child), child_ids, is_traced(s, child, child_ids));
	if (is_process)
		tell_promptly(s, ids);
}

static __always_inline bool launch_suffix_matches(const struct session *s, const char *path)
{
	u64 size = kernel_path_size(path), length = setting(s, launch).suffix_length;
	char end[WL_LAUNCH_AFFIX + 1] = {};

	if (size <= length)
		return false;
	read_kernel_string(end, (const char *)(address_of(path) + size - 1 - length), sizeof(end));
	for (u32 i = 0; i < WL_LAUNCH_AFFIX && i < length; i++)
		if (end[i] != setting(s, launch).suffix[i])
			return false;
	return true;
}

static __always_inline void write_executable(struct session *s, u32 tid, const char *path)
{
	u64 size = kernel_path_size(path);
	struct wl_record *record;

	verifier_barrier(size);
	if (size > WL_MAX_EXEC_PATH)
		return;
	record = ring_reserve_definition(s, 0, size);
	if (!record)
		return;
	read_kernel_string(record->field, path, size);
	ring_commit(record, WL_EV_EXECUTABLE, 0, size, tid);
}

static __always_inline void write_exec(struct session *s, struct mm_struct *mm, u32 tid,
				       u32 old_tid)
{
	u64 start = mm->arg_start, size = mm->arg_end - start;
	struct wl_record *record;

	verifier_barrier(size);
	if (size > WL_MAX_CMDLINE)
		size = WL_MAX_CMDLINE;
	record = ring_reserve(s, 1, size);
	if (!record)
		return;
	record->field[0] = old_tid;
	read_user(&record->field[1], start, size);
	ring_commit(record, WL_EV_SCHED_PROCESS_EXEC, 1, size, tid);
}

static __always_inline void on_exec(void *data, struct task_struct *task, int old_tid,
				    struct linux_binprm *binprm)
{
	struct session *s = data;
	u64 ids = task_ids(s, task);
	enum wl_scope scope = scope_of(s, ids);

	forget_name(s, ids);
	if (scope == WL_SCOPE_AT_EXEC ||
	    (scope == WL_SCOPE_NONE && launch_prefix_matches(s, task) &&
	     launch_suffix_matches(s, binprm->filename)))
		change_scope(s, ids, WL_SCOPE_CHOSEN);
	if (!is_chosen(s, ids))
		return;
	announce_with_cgroup(s, address_of(task), ids, true);
	write_executable(s, ids_tid(ids), binprm->filename);
	/* In a namespace the old id is gone; the announcement's key has linked the two. */
	write_exec(s, task->mm, ids_tid(ids),
		   setting(s, pid_namespace) ? ids_tid(ids) : (u32)old_tid);
	/* A script may be over before the next pass, and the collector has to find its runtime. */
	if ((setting(s, prompt) || is_sampling(s)) && scope_of(s, ids) == WL_SCOPE_CHOSEN)
		wake_collector(s);
}

static __always_inline void on_task_exit(void *data, struct task_struct *task)
{
	struct session *s = data;
	struct signal_struct *signal = task->signal;
	bool is_last = !atomic_read(&signal->live);
	u64 ids = task_ids(s, task);

	if (setting(s, pid_namespace))
		*exited_slot(s, task->pid) = (struct exited_task){ task->pid, ids };
	if (!is_traced(s, task, ids))
		return;
	announce(s, task, ids, true);
	ring_write(s, SCHED_PROCESS_EXIT, sched_process_exit, ids_tid(ids),
		   signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : task->exit_code,
		   is_last);
	if (is_last)
		tell_promptly(s, ids);
}

static __always_inline void on_rename(void *s, struct task_struct *task, const char *comm)
{
	u64 ids = task_ids(s, task);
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
	record->field[0] = ids_tid(ids);
	read_kernel_string(&record->field[1], comm, WL_COMM_SIZE);
	ring_commit(record, WL_EV_TASK_RENAME, 1, WL_COMM_SIZE, tid);
}

#endif

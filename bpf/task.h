/* SPDX-License-Identifier: GPL-2.0-only */
/* Tasks: their ids as the collector sees them, their scope and their names. */
#ifndef BPF_TASK_H
#define BPF_TASK_H

#include "ring.h"

#define NAMED_SLOTS 65536

/* By thread id: which task was last announced under it. */
extern u32 named_tasks[NAMED_SLOTS];

/* These take a task's address as a number, so that each is verified once. */
u64 namespace_ids(u64 address);
int write_task(u64 address, u64 ids, u32 flags);

/* Ids are pid << 32 | tid, as bpf_get_current_pid_tgid() has them. */
#define ids_pid(ids) ((u32)((ids) >> 32))
#define ids_tid(ids) ((u32)(ids))

static __always_inline u64 address_of(const void *pointer)
{
	u64 address;

	/* Hides from the verifier that it was a pointer. */
	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

static __always_inline u64 task_ids(struct task_struct *task)
{
	if (settings.pid_namespace)
		return namespace_ids(address_of(task));
	return (u64)task->tgid << 32 | (u32)task->pid;
}

static __always_inline u64 current_ids(void)
{
	if (settings.pid_namespace)
		return namespace_ids(bpf_get_current_task());
	return bpf_get_current_pid_tgid();
}

static __always_inline enum wl_scope scope_of(u64 ids)
{
	u64 pid = ids >> 32;

	barrier_var(pid);
	return pid < WL_PID_LIMIT ? control.scope[pid] : WL_SCOPE_NONE;
}

/* Whether what the process itself does is recorded. */
static __always_inline bool is_chosen(u64 ids)
{
	return settings.recorded_scopes >> scope_of(ids) & 1;
}

/* Whether its scheduling is recorded. */
static __always_inline bool is_traced(struct task_struct *task, u64 ids)
{
	return settings.whole_machine || scope_of(ids) == WL_SCOPE_CHOSEN ||
	       (task->flags & PF_KTHREAD && ids);
}

static __always_inline u32 *named_slot(u64 ids)
{
	return &named_tasks[ids & (NAMED_SLOTS - 1)];
}

/* Changes when the process gets chosen, and when an exec hands the id to another task. */
static __always_inline u32 named_mark(struct task_struct *task, u64 ids, bool traced)
{
	return (ids_tid(ids) << 1 | traced) ^ (u32)(u64)task->stack;
}

/* Makes sure that the trace has the task's name before its id is used. */
static __always_inline void announce(struct task_struct *task, u64 ids, bool traced)
{
	u32 mark = named_mark(task, ids, traced);

	if (likely(*named_slot(ids) == mark) || !ids)
		return;
	if (write_task(address_of(task), ids, traced ? 0 : WL_TASK_OUTSIDE))
		*named_slot(ids) = mark;
}

/*
 * The id under which the current task appears when it is only a bystander. An
 * exec may just have changed it, so this announces: call it before reserving.
 */
static __always_inline u32 bystander_tid(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	u64 ids = task_ids(task);

	if (ids && !is_traced(task, ids))
		return WL_TID_OTHER;
	announce(task, ids, true);
	return ids_tid(ids);
}

#endif

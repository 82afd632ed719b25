/* SPDX-License-Identifier: GPL-2.0-only */
/* Tasks: their ids as the collector sees them, their scope and their names. */
#ifndef BPF_TASK_H
#define BPF_TASK_H

#include "memory.h"
#include "ring.h"

#define NAMED_SLOTS 65536

/* By thread id: which task was last announced under it. */
extern u32 named_tasks[NAMED_SLOTS];

/* These take a task's address as a number, so that each is verified once. */
u64 namespace_ids(u64 address);
int write_task(u64 address, u64 ids, u32 traced);

/* Ids are pid << 32 | tid, as bpf_get_current_pid_tgid() has them. */
#define ids_pid(ids) ((u32)((ids) >> 32))
#define ids_tid(ids) ((u32)(ids))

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
	return likely(pid < WL_PID_LIMIT) ? control.scope[pid] : WL_SCOPE_NONE;
}

/* Whether what the process itself does is recorded. */
static __always_inline bool is_chosen(u64 ids)
{
	enum wl_scope scope = scope_of(ids);

	return likely(scope == WL_SCOPE_CHOSEN) ||
	       (settings.whole_machine && scope != WL_SCOPE_COLLECTOR);
}

/* Whether its scheduling is recorded even if it is not chosen. */
static __always_inline bool is_always_traced(struct task_struct *task, u64 ids)
{
	return settings.whole_machine || (ids && task->flags & PF_KTHREAD);
}

/* Whether its scheduling is recorded. */
static __always_inline bool is_traced(struct task_struct *task, u64 ids)
{
	return scope_of(ids) == WL_SCOPE_CHOSEN || is_always_traced(task, ids);
}

static __always_inline u32 *named_slot(u64 ids)
{
	return &named_tasks[ids & (NAMED_SLOTS - 1)];
}

/* Changes when the process gets chosen, and when an exec hands the id to another task. */
static __always_inline u32 named_mark(u64 address, u64 ids, bool traced)
{
	return (ids_tid(ids) << 1 | traced) ^ (u32)address;
}

/* Makes sure that the trace has the task's name before its id is used. */
static __always_inline void announce(struct task_struct *task, u64 ids, bool traced)
{
	u64 address = address_of(task);

	if (unlikely(*named_slot(ids) != named_mark(address, ids, traced)) && ids)
		write_task(address, ids, traced);
}

/*
 * The id under which the current task appears when it is only a bystander. An
 * exec may just have changed it, so this announces: call it before reserving.
 */
static __always_inline u32 bystander_tid(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	u64 ids = current_ids();

	if (ids && !is_traced(task, ids))
		return WL_TID_OTHER;
	announce(task, ids, true);
	return ids_tid(ids);
}

#endif

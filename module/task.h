/* SPDX-License-Identifier: GPL-2.0-only */
/* Tasks: their ids as the collector sees them, their scope and their names. */
#ifndef MODULE_TASK_H
#define MODULE_TASK_H

#include "ring.h"

struct ids namespace_ids(struct session *s, struct task_struct *task);
void write_task(struct session *s, struct task_struct *task, struct ids ids, bool traced);
bool launch_prefix_matches(const struct session *s, const struct task_struct *task);

/* With preemption off, or under RCU. */
static __always_inline struct ids task_ids(struct session *s, struct task_struct *task)
{
	if (unlikely(s->pid_namespace))
		return namespace_ids(s, task);
	return (struct ids){ task->pid, task->tgid };
}

static __always_inline enum wl_scope scope_of(const struct session *s, struct ids ids)
{
	return likely(ids.pid < WL_PID_LIMIT) ? READ_ONCE(s->scope[ids.pid]) : WL_SCOPE_NONE;
}

/* Whether what the process itself does is recorded. */
static __always_inline bool is_chosen(const struct session *s, struct ids ids)
{
	return s->chosen_scopes & 1U << scope_of(s, ids);
}

/* Whether its scheduling is recorded. */
static __always_inline bool is_traced(const struct session *s, const struct task_struct *task,
				      struct ids ids)
{
	return scope_of(s, ids) == WL_SCOPE_CHOSEN || whole_machine(s) ||
	       (task->flags & PF_KTHREAD && ids.tid);
}

static __always_inline u32 *named_slot(struct session *s, struct ids ids)
{
	return &s->named[ids.tid % NAMED_SLOTS];
}

/* Changes when the process gets chosen, and when an exec hands the id to another task. */
static __always_inline u32 named_mark(const struct task_struct *task, struct ids ids, bool traced)
{
	return (ids.tid << 1 | traced) ^ (u32)(unsigned long)task;
}

/* Makes sure that the trace has the task's name before its id is used. */
static __always_inline void announce(struct session *s, struct task_struct *task, struct ids ids,
				     bool traced)
{
	if (unlikely(ids.tid && READ_ONCE(*named_slot(s, ids)) != named_mark(task, ids, traced)))
		write_task(s, task, ids, traced);
}

/*
 * The id under which the current task appears when it is only a bystander. An
 * exec may just have changed it, so this announces: call it before reserving.
 */
static __always_inline u32 bystander_tid(struct session *s)
{
	struct ids ids = task_ids(s, current);

	if (ids.tid && !is_traced(s, current, ids))
		return WL_TID_OTHER;
	announce(s, current, ids, true);
	return ids.tid;
}

#endif

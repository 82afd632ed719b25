// SPDX-License-Identifier: GPL-2.0-only
/* The sched group: switches, wake-ups, migrations and CPU frequency. */
#include <linux/sched/task_stack.h>
#include <trace/events/power.h>
#include <trace/events/sched.h>
#include <trace/events/workqueue.h>

#include "cause.h"
#include "hooks.h"
#include "stack.h"

static enum wl_task_state state_left_in(struct task_struct *task, bool preempted, u32 state)
{
	/* Some kernels report the sleep that a pending signal has just called off. */
	if (preempted || !state || task_is_running(task))
		return WL_STATE_RUNNABLE;
	if (state & TASK_DEAD)
		return WL_STATE_DEAD;
	if (state & (__TASK_STOPPED | __TASK_TRACED))
		return WL_STATE_STOPPED;
	if (task->in_iowait)
		return WL_STATE_IO_WAIT;
	return (state & TASK_IDLE) == TASK_UNINTERRUPTIBLE ? WL_STATE_UNINTERRUPTIBLE :
							     WL_STATE_SLEEPING;
}

/* A task outside the scope is named only where it meets a chosen one. */
static __always_inline u32 visible_tid(struct session *s, struct task_struct *task, struct ids ids,
				       bool traced, struct ids other)
{
	if (!traced && ids.tid && scope_of(s, other) != WL_SCOPE_CHOSEN)
		return WL_TID_OTHER;
	announce(s, task, ids, traced);
	return ids.tid;
}

static void on_switch(void *data, bool preempted, struct task_struct *prev,
		      struct task_struct *next, unsigned int state)
{
	struct session *s = data;
	struct ids prev_ids = task_ids(s, prev), next_ids = task_ids(s, next);
	bool prev_traced = is_traced(s, prev, prev_ids), next_traced = is_traced(s, next, next_ids);
	enum wl_task_state left_in;
	u32 prev_tid, next_tid;

	if (prev->flags & PF_KTHREAD)
		clear_cause(s, IN_TASK);
	if (!prev_traced && !next_traced)
		return;
	prev_tid = visible_tid(s, prev, prev_ids, prev_traced, next_ids);
	next_tid = visible_tid(s, next, next_ids, next_traced, prev_ids);
	left_in = state_left_in(prev, preempted, state);
	if (unlikely(group_is_on(s, STACK)) && left_in != WL_STATE_RUNNABLE && prev->mm &&
	    !(prev->flags & PF_KTHREAD) && task_pt_regs(prev)->sp && is_chosen(s, prev_ids))
		write_sleep_stack(s, prev_tid);
	ring_write(s, SCHED_SWITCH, sched_switch, prev_tid, next_tid, left_in);
}

static void on_waking(void *data, struct task_struct *target)
{
	struct session *s = data;
	struct ids target_ids = task_ids(s, target), ids;
	struct cause cause;
	u32 tid;

	if (!is_traced(s, target, target_ids))
		return;
	ids = task_ids(s, current);
	cause = *cause_in(s, current_context());
	if (cause.kind == WL_CAUSE_TASK && (!in_task() || !ids.tid))
		cause.kind = WL_CAUSE_INTERRUPT;
	tid = visible_tid(s, current, ids, is_traced(s, current, ids),
			  cause.kind == WL_CAUSE_TASK ? target_ids : (struct ids){});
	announce(s, target, target_ids, true);
	ring_write(s, SCHED_WAKING, sched_waking, tid, target_ids.tid, task_cpu(target), cause.kind,
		   cause.detail,
		   cause.sent_at ? max_t(s64, ktime_get_mono_fast_ns() - cause.sent_at, 0) : 0);
}

static void on_migrate(void *data, struct task_struct *task, int dest_cpu)
{
	struct session *s = data;
	struct ids ids = task_ids(s, task);

	if (is_traced(s, task, ids))
		ring_write(s, SCHED_MIGRATE_TASK, sched_migrate_task, bystander_tid(s), ids.tid,
			   dest_cpu);
}

static void on_frequency(void *data, unsigned int khz, unsigned int cpu)
{
	ring_write(data, CPU_FREQUENCY, cpu_frequency, bystander_tid(data), cpu, khz);
}

/* A worker's next job has nothing to do with the device that its last one served. */
static void on_work_done(void *data, struct work_struct *work, work_func_t function)
{
	clear_cause(data, IN_TASK);
}

const struct hook sched_hooks[] = {
	HOOK(workqueue_execute_end, on_work_done, WL_GROUP_BIT(SCHED)),
	HOOK(sched_switch, on_switch, WL_GROUP_BIT(SCHED)),
	HOOK(sched_waking, on_waking, WL_GROUP_BIT(SCHED)),
	HOOK(sched_migrate_task, on_migrate, WL_GROUP_BIT(SCHED)),
	HOOK(cpu_frequency, on_frequency, WL_GROUP_BIT(SCHED)),
	{},
};

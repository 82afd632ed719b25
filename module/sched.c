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

static __always_inline void set_waiting(struct session *s, struct ids ids, int cpu, bool waits)
{
	if (!whole_machine(s) && scope_of(s, ids) == WL_SCOPE_CHOSEN)
		assign_bit(ids.tid % BITS_PER_LONG, &per_cpu_ptr(s->cpus, cpu)->waiting, waits);
}

/* A task outside the scope is named only where it affects a chosen one. */
static __always_inline u32 visible_tid(struct session *s, struct task_struct *task, struct ids ids,
				       bool traced, bool affects_chosen)
{
	if (!traced && ids.tid && !affects_chosen)
		return WL_TID_OTHER;
	announce(s, task, ids, traced);
	return ids.tid;
}

static bool has_user_stack(struct task_struct *task)
{
	return task->mm && !(task->flags & PF_KTHREAD) && task_pt_regs(task)->sp;
}

static void on_switch(void *data, bool preempted, struct task_struct *prev,
		      struct task_struct *next, unsigned int state)
{
	struct session *s = data;
	struct ids prev_ids = task_ids(s, prev), next_ids = task_ids(s, next);
	bool prev_traced = is_traced(s, prev, prev_ids), next_traced = is_traced(s, next, next_ids);
	enum wl_task_state left_in;
	u32 prev_tid, next_tid;
	bool contended;

	if (prev->flags & PF_KTHREAD)
		clear_cause(s, IN_TASK);
	/* Nobody waits for an idle CPU: this clears up after wake-ups that found no sleeper. */
	if (!next_ids.tid)
		this_cpu_write(s->cpus->waiting, 0);
	contended = this_cpu_read(s->cpus->waiting);
	if (!prev_traced && !next_traced && !contended)
		return;

	left_in = state_left_in(prev, preempted, state);
	if (left_in == WL_STATE_RUNNABLE)
		set_waiting(s, prev_ids, smp_processor_id(), true);
	set_waiting(s, next_ids, smp_processor_id(), false);
	prev_tid = visible_tid(s, prev, prev_ids, prev_traced,
			       contended || scope_of(s, next_ids) == WL_SCOPE_CHOSEN);
	next_tid = visible_tid(s, next, next_ids, next_traced,
			       contended || scope_of(s, prev_ids) == WL_SCOPE_CHOSEN);
	if (unlikely(group_is_on(s, STACK)) && left_in != WL_STATE_RUNNABLE &&
	    has_user_stack(prev) && is_chosen(s, prev_ids))
		write_sleep_stack(s, prev_tid);
	ring_write(s, SCHED_SWITCH, sched_switch, prev_tid, next_tid, left_in);
}

static void on_first_wait(void *data, struct task_struct *task)
{
	set_waiting(data, task_ids(data, task), task_cpu(task), true);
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
			  cause.kind == WL_CAUSE_TASK &&
				  scope_of(s, target_ids) == WL_SCOPE_CHOSEN);
	announce(s, target, target_ids, true);
	set_waiting(s, target_ids, task_cpu(target), true);
	ring_write(s, SCHED_WAKING, sched_waking, tid, target_ids.tid, task_cpu(target), cause.kind,
		   cause.detail,
		   cause.sent_at ? max_t(s64, ktime_get_mono_fast_ns() - cause.sent_at, 0) : 0);
}

static void on_migrate(void *data, struct task_struct *task, int dest_cpu)
{
	struct session *s = data;
	struct ids ids = task_ids(s, task);

	if (!is_traced(s, task, ids))
		return;
	set_waiting(s, ids, task_cpu(task), false);
	set_waiting(s, ids, dest_cpu, true);
	ring_write(s, SCHED_MIGRATE_TASK, sched_migrate_task, bystander_tid(s), ids.tid, dest_cpu);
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
	HOOK(sched_wakeup_new, on_first_wait, WL_GROUP_BIT(SCHED)),
	HOOK(sched_waking, on_waking, WL_GROUP_BIT(SCHED)),
	HOOK(sched_migrate_task, on_migrate, WL_GROUP_BIT(SCHED)),
	HOOK(cpu_frequency, on_frequency, WL_GROUP_BIT(SCHED)),
	{},
};

// SPDX-License-Identifier: GPL-2.0-only
/* The sched group: switches, wake-ups, migrations and CPU frequency. */
#include "cause.h"

#define CPU_SLOTS 1024

/*
 * By CPU, a bit for each chosen thread that waits for it. While there is one,
 * every task that gets that CPU is displacing it, and is named. Two threads
 * may share a bit, which at worst leaves a displacer unnamed.
 */
static struct {
	u64 threads;
	u64 cache_line[7];
} waiting[CPU_SLOTS];

static __always_inline u64 *waiting_for(u64 cpu)
{
	barrier_var(cpu);
	return &waiting[cpu & (CPU_SLOTS - 1)].threads;
}

static __always_inline void set_waiting(u64 ids, u32 cpu, bool waits)
{
	u64 bit = 1ULL << (ids & 63);

	if (settings.whole_machine || scope_of(ids) != WL_SCOPE_CHOSEN)
		return;
	if (waits)
		__sync_fetch_and_or(waiting_for(cpu), bit);
	else
		__sync_fetch_and_and(waiting_for(cpu), ~bit);
}

static __always_inline enum wl_task_state state_left_in(struct task_struct *task, bool preempted,
							u32 state)
{
	/* Some kernels report the sleep that a pending signal has just called off. */
	if (preempted || !state || !task->__state)
		return WL_STATE_RUNNABLE;
	if (state & TASK_DEAD)
		return WL_STATE_DEAD;
	if (state & TASK_STOPPED_OR_TRACED)
		return WL_STATE_STOPPED;
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the loader picks a case */
	if (BPF_CORE_READ_BITFIELD(task, in_iowait))
		return WL_STATE_IO_WAIT;
	if ((state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
		return WL_STATE_UNINTERRUPTIBLE;
	return WL_STATE_SLEEPING;
}

/* A task outside the scope is named only where it affects a chosen one. */
static __always_inline u32 visible_tid(struct task_struct *task, u64 ids, bool traced,
				       bool affects_chosen)
{
	if (!traced && ids && !affects_chosen)
		return WL_TID_OTHER;
	announce(task, ids, traced);
	return ids_tid(ids);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(sched_switch, bool preempted, struct task_struct *prev, struct task_struct *next,
	     unsigned int state)
{
	u64 prev_ids = task_ids(prev), next_ids = task_ids(next);
	bool prev_traced = is_traced(prev, prev_ids), next_traced = is_traced(next, next_ids);
	u32 cpu = bpf_get_smp_processor_id(), prev_tid, next_tid;
	enum wl_task_state left_in;
	bool contended;

	if (prev->flags & PF_KTHREAD)
		clear_cause(IN_TASK);
	/* Nobody waits for an idle CPU: this clears up after wake-ups that found no sleeper. */
	if (!next_ids && !settings.whole_machine)
		*waiting_for(cpu) = 0;
	contended = !settings.whole_machine && *waiting_for(cpu);
	if (!prev_traced && !next_traced && !contended)
		return 0;

	left_in = state_left_in(prev, preempted, state);
	if (left_in == WL_STATE_RUNNABLE)
		set_waiting(prev_ids, cpu, true);
	set_waiting(next_ids, cpu, false);
	prev_tid = visible_tid(prev, prev_ids, prev_traced,
			       contended || scope_of(next_ids) == WL_SCOPE_CHOSEN);
	next_tid = visible_tid(next, next_ids, next_traced,
			       contended || scope_of(prev_ids) == WL_SCOPE_CHOSEN);
	ring_write(SCHED_SWITCH, sched_switch, prev_tid, next_tid, left_in);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(sched_first_wait, struct task_struct *task)
{
	set_waiting(task_ids(task), task->wake_cpu, true);
	return 0;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(sched_waking, struct task_struct *target)
{
	struct task_struct *task = bpf_get_current_task_btf();
	u64 target_ids = task_ids(target), ids;
	struct wl_sched_waking *fields;
	struct wl_record *record;
	enum context context;
	struct cause *cause;
	u32 tid, kind;

	if (!is_traced(target, target_ids))
		return 0;
	context = current_context();
	cause = cause_in(context);
	if (!cause)
		return 0;
	ids = task_ids(task);
	kind = cause->kind;
	if (kind == WL_CAUSE_TASK && (context != IN_TASK || !ids))
		kind = WL_CAUSE_INTERRUPT;
	tid = visible_tid(task, ids, is_traced(task, ids),
			  kind == WL_CAUSE_TASK && scope_of(target_ids) == WL_SCOPE_CHOSEN);
	announce(target, target_ids, true);
	set_waiting(target_ids, target->wake_cpu, true);

	record = ring_reserve(WL_NR_FIELDS(sched_waking), 0);
	if (!record)
		return 0;
	fields = (void *)record->field;
	fields->target_tid = ids_tid(target_ids);
	fields->target_cpu = target->wake_cpu;
	fields->cause = kind;
	fields->detail = cause->detail;
	if (cause->sent_at && record->time > cause->sent_at)
		fields->sent_ago_ns = record->time - cause->sent_at;
	ring_commit(record, WL_EV_SCHED_WAKING, WL_NR_FIELDS(sched_waking), 0, tid);
	return 0;
}

SEC("tp_btf/sched_migrate_task")
int BPF_PROG(sched_migrate, struct task_struct *task, int dest_cpu)
{
	u64 ids = task_ids(task);

	if (!is_traced(task, ids))
		return 0;
	set_waiting(ids, task->wake_cpu, false);
	set_waiting(ids, dest_cpu, true);
	ring_write(SCHED_MIGRATE_TASK, sched_migrate_task, bystander_tid(), ids_tid(ids), dest_cpu);
	return 0;
}

SEC("tp_btf/cpu_frequency")
int BPF_PROG(sched_frequency, unsigned int khz, unsigned int cpu)
{
	ring_write(CPU_FREQUENCY, cpu_frequency, bystander_tid(), cpu, khz);
	return 0;
}

/* A worker's next job has nothing to do with the device that its last one served. */
SEC("tp_btf/workqueue_execute_end")
int BPF_PROG(sched_work_done)
{
	clear_cause(IN_TASK);
	return 0;
}

/* Devices without requests, such as device-mapper's, finish their I/O here. */
SEC("tp_btf/block_bio_complete")
int BPF_PROG(sched_bio_done)
{
	struct cause *cause = cause_in(current_context());

	if (cause && cause->kind != WL_CAUSE_DISK)
		note_device_cause(WL_CAUSE_DISK, 0, 0);
	return 0;
}

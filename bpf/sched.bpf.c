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

/* A task, with what the scope says of it. */
struct party {
	struct task_struct *task;
	u64 ids;
	enum {
		OUTSIDE,
		TRACED,
		CHOSEN
	} role;
};

static __always_inline struct party party_of(struct task_struct *task, u64 ids)
{
	u32 role = CHOSEN;

	if (unlikely(scope_of(ids) != WL_SCOPE_CHOSEN))
		role = is_always_traced(task, ids) ? TRACED : OUTSIDE;
	/* One register, where the compiler would keep a boolean for each comparison. */
	barrier_var(role);
	return (struct party){ task, ids, role };
}

static __always_inline void set_waiting(struct party party, u32 cpu, bool waits)
{
	u64 bit = 1ULL << (party.ids & 63);

	if (party.role != CHOSEN || settings.whole_machine)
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
static __always_inline u32 visible_tid(struct party party, bool affects_chosen)
{
	if (likely(party.role != OUTSIDE))
		announce(party.task, party.ids, true);
	else if (affects_chosen)
		announce(party.task, party.ids, false);
	else if (party.ids)
		return WL_TID_OTHER;
	return ids_tid(party.ids);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(sched_switch, bool preempted, struct task_struct *prev_task,
	     struct task_struct *next_task, unsigned int state)
{
	struct party prev = party_of(prev_task, current_ids());
	struct party next = party_of(next_task, task_ids(next_task));
	u32 cpu = bpf_get_smp_processor_id(), prev_tid, next_tid;
	enum wl_task_state left_in;
	u64 waiters;

	if (unlikely(prev_task->flags & PF_KTHREAD))
		clear_cause(IN_TASK);
	/* Nobody waits for an idle CPU: this clears up after wake-ups that found no sleeper. */
	if (!next.ids && !settings.whole_machine)
		*waiting_for(cpu) = 0;
	waiters = *waiting_for(cpu);
	if (!(prev.role | next.role | waiters))
		return 0;

	left_in = state_left_in(prev_task, preempted, state);
	if (left_in == WL_STATE_RUNNABLE)
		set_waiting(prev, cpu, true);
	set_waiting(next, cpu, false);
	prev_tid = visible_tid(prev, waiters || next.role == CHOSEN);
	next_tid = visible_tid(next, waiters || prev.role == CHOSEN);
	ring_write(SCHED_SWITCH, sched_switch, prev_tid, next_tid, left_in);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(sched_first_wait, struct task_struct *task)
{
	set_waiting(party_of(task, task_ids(task)), task->wake_cpu, true);
	return 0;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(sched_waking, struct task_struct *task)
{
	struct party target = party_of(task, task_ids(task)), waker;
	struct wl_sched_waking *fields;
	struct wl_record *record;
	struct cpu_causes *cpu;
	u32 tid, kind, wake_cpu;
	enum context context;
	struct cause *cause;

	if (target.role == OUTSIDE)
		return 0;
	announce(task, target.ids, true);
	wake_cpu = task->wake_cpu;
	set_waiting(target, wake_cpu, true);

	cpu = this_cpu_causes();
	if (!cpu)
		return 0;
	context = current_context(cpu);
	cause = &cpu->in[context];
	kind = cause->kind;
	waker = party_of(bpf_get_current_task_btf(), current_ids());
	if (kind == WL_CAUSE_TASK && (context != IN_TASK || !waker.ids))
		kind = WL_CAUSE_INTERRUPT;
	tid = visible_tid(waker, kind == WL_CAUSE_TASK && target.role == CHOSEN);

	record = ring_reserve(WL_NR_FIELDS(sched_waking), 0);
	if (!record)
		return 0;
	fields = (void *)record->field;
	fields->target_tid = ids_tid(target.ids);
	fields->target_cpu = wake_cpu;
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
	struct party moved = party_of(task, task_ids(task));

	if (moved.role == OUTSIDE)
		return 0;
	set_waiting(moved, task->wake_cpu, false);
	set_waiting(moved, dest_cpu, true);
	ring_write(SCHED_MIGRATE_TASK, sched_migrate_task, bystander_tid(), ids_tid(moved.ids),
		   dest_cpu);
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
	struct cause *cause = device_cause();

	if (cause && cause->kind != WL_CAUSE_DISK)
		*cause = (struct cause){ .kind = WL_CAUSE_DISK };
	return 0;
}

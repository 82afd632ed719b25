// SPDX-License-Identifier: GPL-2.0-only
#include "written/random_machine.h"

#include <wakeline/calls.h>

#include "written/events.h"

#define NR_CPUS 3
#define MAX_TASKS 64
#define NR_FUNCTIONS 5
#define MAX_DEPTH 4
#define NR_GOROUTINES 3
#define OUTSIDER 99
#define STACK_TOP 0x7000000
#define SIGNAL_STACK 0x9000000

enum doing {
	DEAD,
	RUNNING,
	QUEUED,
	ASLEEP
};

struct stack_state {
	u64 functions[MAX_DEPTH];
	u32 depth;
};

struct task {
	u32 tid;
	u32 pid;
	u32 key;
	enum doing doing;
	bool woken_early;
	u64 syscall; /* 0 outside one */
	u64 span;
	bool in_handler;
	struct stack_state stack;
};

struct machine {
	GRand *rand;
	GArray *events;
	u32 faults;
	u64 now;
	u16 cpu; /* the one that is acting */
	struct task tasks[MAX_TASKS];
	u32 nr_tasks;
	struct task *on_cpu[NR_CPUS];
	u32 untraced[NR_CPUS]; /* who has a CPU that no task has */
	u64 losing_until[NR_CPUS];
	struct stack_state goroutines[NR_GOROUTINES]; /* of process 100 */
};

static u32 below(struct machine *m, u32 limit)
{
	return g_rand_int_range(m->rand, 0, (s32)limit);
}

static u32 current_tid(const struct machine *m)
{
	return m->on_cpu[m->cpu] ? m->on_cpu[m->cpu]->tid : m->untraced[m->cpu];
}

/* Definitions of threads are never lost here: without them no reader could tell who is who. */
static void emit(struct machine *m, struct event *ev, bool may_be_lost)
{
	ev->time = m->now += 1 + below(m, 60000);
	if (!may_be_lost || m->now >= m->losing_until[m->cpu] || !below(m, 10))
		g_array_append_vals(m->events, ev, 1);
}

#define EMIT(kind, ...) emit(m, EV(kind, 0, m->cpu, current_tid(m), __VA_ARGS__), true)
#define EMIT_SURELY(kind, tid, ...) emit(m, EV(kind, 0, m->cpu, tid, __VA_ARGS__), false)

static void announce(struct machine *m, const struct task *task)
{
	EMIT_SURELY(TASK, task->tid, .task = { task->pid, 1, 0, task->key }, EV_TEXT("task"));
}

static struct task *add_task(struct machine *m, u32 pid, enum doing doing)
{
	struct task *task = &m->tasks[m->nr_tasks];
	u32 tid = 100 + m->nr_tasks++;

	*task = (struct task){ .tid = tid, .pid = pid ?: tid, .key = tid, .doing = doing };
	return task;
}

static struct task *any_task(struct machine *m, enum doing doing)
{
	for (u32 i = 0, first = below(m, m->nr_tasks); i < m->nr_tasks; i++)
		if (m->tasks[(first + i) % m->nr_tasks].doing == doing)
			return &m->tasks[(first + i) % m->nr_tasks];
	return NULL;
}

static void switch_tasks(struct machine *m, enum wl_task_state state)
{
	struct task *prev = m->on_cpu[m->cpu], *next = any_task(m, QUEUED);
	bool sleeps = prev && state != WL_STATE_RUNNABLE && state != WL_STATE_DEAD;
	u32 next_tid = next ? next->tid : below(m, 4) ? 0 : OUTSIDER;

	if (sleeps && !below(m, 2))
		EMIT(SLEEP_STACK, .sleep_stack.stack = 1 + below(m, 2));
	if (state == WL_STATE_DEAD)
		EMIT_SURELY(SCHED_SWITCH, prev->tid, .sched_switch = { next_tid, state });
	else if (!(m->faults & MACHINE_MISSES_SWITCHES) || below(m, 10))
		EMIT(SCHED_SWITCH, .sched_switch = { next_tid, prev ? state : WL_STATE_RUNNABLE });
	if (prev) {
		prev->doing = sleeps && !prev->woken_early ? ASLEEP : QUEUED;
		prev->doing = state == WL_STATE_DEAD ? DEAD : prev->doing;
		prev->woken_early = false;
	}
	m->on_cpu[m->cpu] = next;
	m->untraced[m->cpu] = next_tid;
	if (next)
		next->doing = RUNNING;
}

static void wake(struct machine *m)
{
	struct task *target = any_task(m, below(m, 3) ? ASLEEP : RUNNING);
	u64 cause = below(m, 2) ? WL_CAUSE_TASK : below(m, WL_CAUSE_INTERRUPT + 1);

	if (!target)
		return;
	EMIT(SCHED_WAKING, .sched_waking = { target->tid, below(m, NR_CPUS), cause,
					     cause == WL_CAUSE_NET ? OUTSIDER : 0 });
	target->woken_early = target->doing == RUNNING;
	target->doing = target->woken_early ? RUNNING : QUEUED;
}

static void enter_or_leave_syscall(struct machine *m, struct task *task)
{
	task->woken_early = false;
	if (task->syscall) {
		EMIT(SYS_EXIT, .sys_exit = { task->syscall, below(m, 100) });
		task->syscall = 0;
	} else {
		task->syscall = 1 + below(m, 3);
		EMIT(SYS_ENTER, .sys_enter = { task->syscall, below(m, 9), below(m, 3) });
	}
}

static u64 sp_at(u32 depth)
{
	return STACK_TOP - 64 * depth;
}

static void call_or_return(struct machine *m, struct task *task)
{
	u64 context = task->pid == 100 ? below(m, NR_GOROUTINES + 1) : 0;
	struct stack_state *stack = context ? &m->goroutines[context - 1] : &task->stack;
	u32 choice = below(m, 12);

	if (task->in_handler) {
		EMIT(FUNC_EXIT, .func_exit = { 1, SIGNAL_STACK, WL_CALL_SIGNAL_STACK });
		task->in_handler = false;
	} else if (!choice && task->pid != 100) {
		EMIT(FUNC_ENTRY, .func_entry = { 1, SIGNAL_STACK, WL_CALL_SIGNAL_STACK });
		task->in_handler = true;
	} else if (choice <= 2 && stack->depth) {
		/* An exception, whose landing is probed or not. */
		stack->depth = below(m, stack->depth);
		if (choice == 2)
			EMIT(STACK_UNWOUND, .stack_unwound = { sp_at(stack->depth), context });
	} else if (choice <= 6 && stack->depth) {
		stack->depth--;
		EMIT(FUNC_EXIT, .func_exit = { stack->functions[stack->depth], sp_at(stack->depth),
					       0, context });
	} else if (stack->depth < MAX_DEPTH) {
		stack->functions[stack->depth] = 1 + below(m, NR_FUNCTIONS);
		EMIT(FUNC_ENTRY, .func_entry = { stack->functions[stack->depth],
						 sp_at(stack->depth), 0, context });
		stack->depth++;
	}
}

static void begin_or_end_span(struct machine *m, struct task *task)
{
	if (task->span) {
		EMIT(SPAN_END, .span_end = { 1, task->span });
		task->span = 0;
	} else {
		task->span = m->now;
		EMIT(SPAN_BEGIN, .span_begin = { 1, task->span });
	}
}

static void fork_task(struct machine *m, struct task *parent)
{
	struct task *child = add_task(m, below(m, 2) ? parent->pid : 0, QUEUED);

	if (child->pid != parent->pid)
		child->stack = parent->stack;
	EMIT_SURELY(SCHED_PROCESS_FORK, parent->tid,
		    .sched_process_fork = { child->tid, child->pid });
	announce(m, child);
}

static bool is_last_thread(const struct machine *m, const struct task *task)
{
	for (const struct task *other = m->tasks; other < m->tasks + m->nr_tasks; other++)
		if (other != task && other->pid == task->pid && other->doing != DEAD)
			return false;
	return true;
}

static void exec_or_exit(struct machine *m, struct task *task)
{
	u32 old_tid = task->tid;

	if (task->pid == 100)
		return;
	if (!is_last_thread(m, task) || !below(m, 3)) {
		EMIT_SURELY(SCHED_PROCESS_EXIT, task->tid,
			    .sched_process_exit = { 0, is_last_thread(m, task) });
		switch_tasks(m, WL_STATE_DEAD);
		return;
	}
	*task = (struct task){ task->pid, task->pid, task->key, RUNNING, .syscall = task->syscall };
	if (old_tid != task->tid)
		announce(m, task);
	EMIT_SURELY(SCHED_PROCESS_EXEC, task->tid, .field = { old_tid }, EV_TEXT("new\0image"));
}

static void lose_events(struct machine *m)
{
	u64 length = below(m, 600000);
	bool everywhere = !below(m, 4);

	if (m->now < m->losing_until[m->cpu])
		return;
	emit(m,
	     EV(LOST, 0, everywhere ? CPU_UNKNOWN : m->cpu, WL_TID_OTHER,
		.lost = { 1, everywhere ? WL_LOSS_PAUSED : WL_LOSS_RING_FULL, length }),
	     false);
	for (u16 cpu = 0; cpu < NR_CPUS; cpu++)
		if (everywhere || cpu == m->cpu)
			m->losing_until[cpu] = MAX(m->losing_until[cpu], m->now + length);
}

static void step(struct machine *m)
{
	struct task *task = m->on_cpu[m->cpu], *queued = any_task(m, QUEUED);
	u32 choice = below(m, 100);

	if (choice < 15)
		wake(m);
	else if (choice < 18 && queued)
		EMIT(SCHED_MIGRATE_TASK, .sched_migrate_task = { queued->tid, below(m, NR_CPUS) });
	else if (choice < 22)
		EMIT(SOFTIRQ_ENTRY);
	else if (choice < 24 && m->faults & MACHINE_LOSES_EVENTS)
		lose_events(m);
	else if (choice < 44 || !task)
		switch_tasks(m, below(m, WL_STATE_DEAD));
	else if (choice < 62)
		enter_or_leave_syscall(m, task);
	else if (choice < 88)
		call_or_return(m, task);
	else if (choice < 92)
		begin_or_end_span(m, task);
	else if (choice < 96 && m->nr_tasks < MAX_TASKS)
		fork_task(m, task);
	else
		exec_or_exit(m, task);
}

static void boot(struct machine *m)
{
	static const char *const names[NR_FUNCTIONS] = { "a", "b", "c", "d", "e" };
	static const u64 frames[] = { 1, 2, 3 };

	for (u64 id = 1; id <= NR_FUNCTIONS; id++)
		EMIT_SURELY(SYMBOL, WL_TID_OTHER, .field = { id }, .data = names[id - 1],
			    .size = 1);
	for (u64 id = 1; id <= 2; id++) {
		EMIT_SURELY(STACK, WL_TID_OTHER, .field = { id }, .data = frames + id - 1,
			    .size = 16);
		EMIT_SURELY(OBJECT, WL_TID_OTHER, .object = { id, WL_OBJECT_FILE },
			    .data = names[id], .size = 1);
	}
	EMIT_SURELY(TASK, OUTSIDER, .task = { OUTSIDER, 1, WL_TASK_OUTSIDE }, EV_TEXT("outsider"));
	for (int i = 0; i < 6; i++) {
		struct task *task = add_task(m,
					     i < 2 ? 100 :
					     i < 4 ? 102 :
						     0,
					     i % 2 ? ASLEEP : QUEUED);

		announce(m, task);
		if (i < 4)
			EMIT_SURELY(THREAD_STATE, task->tid, .thread_state.state = i % 2);
	}
}

GArray *random_machine_events(u32 seed, u32 steps, u32 faults)
{
	struct machine m = {
		.rand = g_rand_new_with_seed(seed),
		.events = g_array_new(FALSE, FALSE, sizeof(struct event)),
		.faults = faults,
		.now = NSEC_PER_SEC,
	};

	boot(&m);
	while (steps--) {
		m.cpu = below(&m, NR_CPUS);
		step(&m);
	}
	g_rand_free(m.rand);
	return m.events;
}

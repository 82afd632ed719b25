// SPDX-License-Identifier: GPL-2.0-only
/*
 * The few events that put a reader where it would be after the whole trace so far:
 *
 *   the trace so far                         its checkpoint
 *   enter main, enter parse, exit parse,     enter main, enter wait,
 *   enter wait, sys_enter read, switch out   sys_enter read, thread_state sleeping
 */
#include "trace/checkpoint/restate.h"

#include "trace/catalog.h"

/* The thread of this process that has the id, or else the given one. */
static const struct live_thread *sibling(const struct live_tasks *tasks,
					 const struct live_thread *thread, u32 tid)
{
	const struct live_thread *found = live_thread_find(tasks, thread->host, tid);

	return found && found->process == thread->process ? found : thread;
}

static void restate_calls(struct live_tasks *tasks, const struct live_thread *thread,
			  const struct open_calls *calls, u64 context)
{
	struct event ev = live_thread_event(thread, WL_EV_FUNC_ENTRY);

	for (u32 i = 0; i < calls->depth; i++) {
		const struct call_entry *entry = &calls->at[i].entry;
		u64 flags = (entry->flags & ~CALL_SITE_INHERITED) |
			    (thread->inherited_calls ? CALL_SITE_INHERITED : 0);

		ev.func_entry =
			(struct wl_func_entry){ entry->function, entry->sp, flags, context };
		definitions_restate(tasks->defs, &ev);
	}
}

static void restate_switch(struct live_tasks *tasks, const struct live_thread *thread, u64 context)
{
	struct event ev = live_thread_event(thread, WL_EV_STACK_SWITCH);

	ev.stack_switch.context = context;
	definitions_restate(tasks->defs, &ev);
}

static void restate_process(struct live_tasks *tasks, const struct live_thread *thread)
{
	struct live_process *process = thread->process;
	struct coroutine *coroutine;
	GHashTableIter iter;

	if (process->stated_in == tasks->defs->checkpoints)
		return;
	process->stated_in = tasks->defs->checkpoints;
	for_each_cached(&process->events, entry) {
		struct event ev = entry->ev;

		ev.tid = sibling(tasks, thread, ev.tid)->tid;
		if (ev.tid != entry->ev.tid && ev.type == WL_EV_SPAN_BEGIN)
			ev.flags |= EVENT_INFERRED;
		ev.cpu = CPU_UNKNOWN;
		definitions_restate(tasks->defs, &ev);
	}
	if (!process->coroutines)
		return;
	g_hash_table_iter_init(&iter, process->coroutines);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&coroutine)) {
		const struct live_thread *runner = sibling(tasks, thread, coroutine->tid);

		restate_switch(tasks, runner, coroutine->context);
		restate_calls(tasks, runner, &coroutine->calls, coroutine->context);
		restate_switch(tasks, runner, 0);
	}
}

static void restate_early_wakeup(struct live_tasks *tasks, const struct live_thread *thread)
{
	struct live_thread *waker = live_thread_find(tasks, thread->host, thread->early_waker);
	struct event ev = live_thread_event(thread, WL_EV_SCHED_WAKING);

	ev.flags = thread->early_flags;
	ev.sched_waking = thread->early_wakeup;
	ev.sched_waking.target_tid = thread->tid;
	ev.tid = waker && waker->tid ? waker->tid : WL_TID_OTHER;
	if (waker)
		live_thread_restate(tasks, waker);
	live_tasks_restate_sender(tasks, thread->host, &ev.sched_waking);
	if (!thread->early_waker && ev.sched_waking.cause == WL_CAUSE_TASK)
		ev.sched_waking.cause = WL_CAUSE_INTERRUPT;
	definitions_restate(tasks->defs, &ev);
}

static void restate_thread(struct live_tasks *tasks, const struct sched_host *host,
			   const struct live_thread *thread)
{
	struct event ev = live_thread_event(thread, WL_EV_SYS_ENTER);

	restate_calls(tasks, thread, &thread->calls, 0);
	if (thread->context || (thread->process->coroutines && thread->has_made_calls))
		restate_switch(tasks, thread, running_context(thread));
	if (thread->in_syscall) {
		ev.sys_enter = thread->syscall;
		definitions_restate(tasks->defs, &ev);
	}
	if (thread->sched.phase == PHASE_UNSEEN)
		return;
	ev.type = WL_EV_THREAD_STATE;
	ev.thread_state = sched_give_state(host, &thread->sched, tasks->defs->time);
	definitions_restate(tasks->defs, &ev);
	if (thread->sleep_stack) {
		ev.type = WL_EV_SLEEP_STACK;
		ev.sleep_stack.stack = thread->sleep_stack;
		definitions_restate(tasks->defs, &ev);
	}
	if (thread->wait_stack.stack || thread->wait_stack.kernel_stack) {
		ev.type = WL_EV_WAIT_STACK;
		ev.wait_stack = thread->wait_stack;
		definitions_restate(tasks->defs, &ev);
	}
}

/* Of the CPUs that are idle, or held by a thread outside the scope. */
static void restate_other_holders(struct live_tasks *tasks, const struct sched_host *host,
				  u16 index)
{
	for (u32 cpu = 0; cpu < host->nr_cpus; cpu++) {
		const void *holder = host->cpus[cpu].holder;
		struct live_thread *thread = live_thread_find(tasks, index, HOLDER_TID(holder));
		struct event ev;

		if (!holder || !thread || live_sched(thread))
			continue;
		live_thread_restate(tasks, thread);
		ev = live_thread_event(thread, WL_EV_THREAD_STATE);
		/* An idle task is known by its CPU. */
		ev.cpu = thread->tid ? CPU_UNKNOWN : cpu;
		ev.thread_state =
			(struct wl_thread_state){ WL_STATE_RUNNING, cpu,
						  host->scheduled ? THREAD_SCHEDULED : 0 };
		definitions_restate(tasks->defs, &ev);
	}
}

void restate_activity(struct live_tasks *tasks, const struct sched_host *hosts)
{
	for_each_traced(tasks, thread) {
		restate_process(tasks, thread);
		restate_thread(tasks, &hosts[thread->host % MAX_HOSTS], thread);
	}
	/* Last, once the wakers have their own states. */
	for_each_traced(tasks, thread)
		if (thread->sched.phase == PHASE_ON_CPU && thread->sched.flags & THREAD_WOKEN_EARLY)
			restate_early_wakeup(tasks, thread);
	for (int host = 0; host < MAX_HOSTS; host++)
		restate_other_holders(tasks, &hosts[host], host);
}

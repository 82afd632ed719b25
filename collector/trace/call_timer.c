// SPDX-License-Identifier: GPL-2.0-only
/*
 * A call belongs to a stack, not to a thread. Goroutines have the same stack
 * pointers as each other, and go on in whichever thread is free:
 *
 *   thread 1   enter serve (goroutine 7)   enter serve (goroutine 8)
 *   thread 2                                             exit serve (goroutine 7)
 *
 * So each process has a table of stacks. Spans, and calls that may be on a coroutine's
 * stack that has no id, wait in another table for the end that names them exactly.
 */
#include "trace/call_timer.h"

#include "trace/open_calls.h"

/* Beyond this, the oldest are taken never to end. */
#define MAX_LOOSE 65536
/* In place of a context, for a thread's own stack. No address is so high. */
#define OWN_STACK(tid) (~(u64)(tid))

struct loose_call {
	u64 function;
	u64 place; /* a call's stack pointer, or a span's id */
	u64 start;
	GHashTable *table;
	GList link;
};

struct timed_process {
	struct call_timer *timer;
	GHashTable *stacks; /* struct coroutine */
	GHashTable *loose;
};

struct call_timer {
	GHashTable *pids; /* by thread id, of threads that do not lead their process */
	GHashTable *processes;
	GQueue loose; /* of all processes, as they were added */
};

static guint hash_loose(const void *key)
{
	const struct loose_call *call = key;

	return call->place ^ call->place >> 32 ^ call->function << 16;
}

static gboolean same_loose(const void *a, const void *b)
{
	const struct loose_call *one = a, *other = b;

	return one->function == other->function && one->place == other->place;
}

static void remove_loose(struct call_timer *timer, struct loose_call *call)
{
	g_queue_unlink(&timer->loose, &call->link);
	g_hash_table_remove(call->table, call);
}

/* Removes it, and gives its start; false if there is none. */
static bool take_loose(struct timed_process *process, u64 function, u64 place, u64 *start)
{
	struct loose_call *call =
		g_hash_table_lookup(process->loose, &(struct loose_call){ function, place });

	if (!call)
		return false;
	*start = call->start;
	remove_loose(process->timer, call);
	return true;
}

static void add_loose(struct timed_process *process, u64 function, u64 place, u64 start)
{
	struct loose_call *call = g_new(struct loose_call, 1);
	struct call_timer *timer = process->timer;

	*call = (struct loose_call){ function, place, start, process->loose, { .data = call } };
	take_loose(process, function, place, &start);
	if (timer->loose.length == MAX_LOOSE)
		remove_loose(timer, g_queue_peek_head(&timer->loose));
	g_queue_push_tail_link(&timer->loose, &call->link);
	g_hash_table_add(process->loose, call);
}

static void process_destroy(void *pointer)
{
	struct timed_process *process = pointer;
	struct loose_call *call;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, process->loose);
	while (g_hash_table_iter_next(&iter, (void **)&call, NULL))
		g_queue_unlink(&process->timer->loose, &call->link);
	g_hash_table_unref(process->loose);
	g_clear_pointer(&process->stacks, g_hash_table_unref);
	g_free(process);
}

struct call_timer *call_timer_create(void)
{
	struct call_timer *timer = g_new0(struct call_timer, 1);

	timer->pids = g_hash_table_new(NULL, NULL);
	timer->processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy);
	return timer;
}

void call_timer_destroy(struct call_timer *timer)
{
	g_hash_table_unref(timer->processes);
	g_hash_table_unref(timer->pids);
	g_free(timer);
}

static void *pid_of(const struct call_timer *timer, u32 tid)
{
	return g_hash_table_lookup(timer->pids, INT_KEY(tid)) ?: INT_KEY(tid);
}

static void set_pid(struct call_timer *timer, u32 tid, u32 pid)
{
	if (pid && pid != tid)
		g_hash_table_insert(timer->pids, INT_KEY(tid), INT_KEY(pid));
	else
		g_hash_table_remove(timer->pids, INT_KEY(tid));
}

static struct timed_process *process_of(struct call_timer *timer, u32 tid)
{
	struct timed_process *process = g_hash_table_lookup(timer->processes, pid_of(timer, tid));

	if (!process) {
		process = g_new0(struct timed_process, 1);
		process->timer = timer;
		process->loose = g_hash_table_new_full(hash_loose, same_loose, g_free, NULL);
		g_hash_table_insert(timer->processes, pid_of(timer, tid), process);
	}
	return process;
}

struct pairing {
	struct timed_process *process;
	struct timed_call *done;
};

static void on_ended(void *context, const struct open_call *call, enum call_ending ending)
{
	const struct pairing *pairing = context;

	if (ending == CALL_RETURNED)
		pairing->done->start = call->start;
	else if (ending == CALL_MAY_RETURN)
		add_loose(pairing->process, call->entry.function, call->entry.sp, call->start);
}

static bool on_call(struct timed_process *process, const struct event *ev, struct timed_call *done)
{
	struct call_site site = call_site_of(ev->type, ev->field, ev->time);
	struct coroutine *stack =
		coroutine_get(&process->stacks, site.context ?: OWN_STACK(ev->tid));
	bool matched = open_calls_follow(&stack->calls, &site, on_ended,
					 &(struct pairing){ process, done });

	coroutine_put(process->stacks, stack);
	if (site.is_exit)
		return matched || take_loose(process, site.function, site.sp, &done->start);
	/* An earlier call in the same place was unwound after all. */
	take_loose(process, site.function, site.sp, &done->start);
	return false;
}

static void on_thread_exit(struct call_timer *timer, const struct event *ev)
{
	void *pid = pid_of(timer, ev->tid);
	struct timed_process *process = g_hash_table_lookup(timer->processes, pid);

	if (ev->sched_process_exit.last_thread)
		g_hash_table_remove(timer->processes, pid);
	else if (process && process->stacks)
		g_hash_table_remove(process->stacks, INT_KEY(OWN_STACK(ev->tid)));
	set_pid(timer, ev->tid, 0);
}

bool call_timer_follow(struct call_timer *timer, const struct event *ev, struct timed_call *done)
{
	*done = (struct timed_call){ .function = ev->field[0], .end = ev->time };
	switch (ev->type) {
	case WL_EV_FUNC_ENTRY:
	case WL_EV_FUNC_EXIT:
	case WL_EV_STACK_UNWOUND:
		return on_call(process_of(timer, ev->tid), ev, done);
	case WL_EV_SPAN_BEGIN:
		add_loose(process_of(timer, ev->tid), ev->span_begin.probe, ev->span_begin.span,
			  ev->time);
		break;
	case WL_EV_SPAN_END:
		return take_loose(process_of(timer, ev->tid), ev->span_end.probe, ev->span_end.span,
				  &done->start);
	case WL_EV_TASK:
		set_pid(timer, ev->tid, ev->task.flags & WL_TASK_OUTSIDE ? 0 : ev->task.pid);
		break;
	case WL_EV_SCHED_PROCESS_FORK:
		set_pid(timer, ev->sched_process_fork.child_tid, ev->sched_process_fork.child_pid);
		break;
	case WL_EV_SCHED_PROCESS_EXEC:
		g_hash_table_remove(timer->processes, INT_KEY(ev->tid));
		break;
	case WL_EV_SCHED_PROCESS_EXIT:
		on_thread_exit(timer, ev);
		break;
	default:
		break;
	}
	return false;
}

u64 call_timer_oldest(const struct call_timer *timer)
{
	const struct timed_process *process;
	const struct coroutine *stack;
	GHashTableIter processes, stacks;
	u64 oldest = UINT64_MAX;

	for (const GList *link = timer->loose.head; link; link = link->next)
		oldest = MIN(oldest, ((const struct loose_call *)link->data)->start);
	g_hash_table_iter_init(&processes, timer->processes);
	while (g_hash_table_iter_next(&processes, NULL, (void **)&process)) {
		if (!process->stacks)
			continue;
		g_hash_table_iter_init(&stacks, process->stacks);
		while (g_hash_table_iter_next(&stacks, NULL, (void **)&stack))
			oldest = MIN(oldest, stack->calls.at[0].start);
	}
	return oldest == UINT64_MAX ? 0 : oldest;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * The analysis as a whole, and what becomes of calls as threads fork, exec and end.
 *
 *   parent    |---- main > spawn ---- fork ---- exit spawn ...
 *   child 1                           |---- exit spawn    has the call too, from the fork on
 *   child 2                           |---- exec          never used it, so it has none
 */
#include "analysis/calls/call_frames.h"
#include "trace/schema.h"

const char *const call_part_names[NR_CALL_PARTS] = {
	"cpu",	     "runnable", "timer",     "disk",	 "network",
	"interrupt", "thread",	 "suspended", "unknown",
};

static int compare_addresses(const void *a, const void *b)
{
	return (KEY_INT(a) > KEY_INT(b)) - (KEY_INT(a) < KEY_INT(b));
}

static gboolean destroy_suspended(void *sp, void *stack, void *unused)
{
	stack_destroy(stack);
	return FALSE;
}

static void destroy_unless_running(void *id, void *value, void *unused)
{
	struct call_stack *stack = value;

	if (stack->thread->stack != stack)
		stack_destroy(stack);
}

static void process_destroy(void *data)
{
	struct process_calls *process = data;

	g_tree_foreach(process->suspended, destroy_suspended, NULL);
	g_tree_unref(process->suspended);
	g_hash_table_foreach(process->by_id, destroy_unless_running, NULL);
	g_hash_table_unref(process->by_id);
	g_hash_table_unref(process->spans);
	g_free(process);
}

static void thread_destroy(void *data)
{
	struct thread_calls *thread = data;

	stack_destroy(thread->stack);
	g_clear_pointer(&thread->own, stack_destroy);
	g_free(thread);
}

static struct process_calls *get_process(struct calls *calls, const struct process *key)
{
	struct process_calls *process = g_hash_table_lookup(calls->processes, key);

	if (process)
		return process;
	process = g_new0(struct process_calls, 1);
	process->suspended = g_tree_new(compare_addresses);
	process->by_id = g_hash_table_new(NULL, NULL);
	process->spans = spans_create();
	g_hash_table_insert(calls->processes, (void *)key, process);
	return process;
}

struct thread_calls *add_thread(struct calls *calls, const struct thread *key, u64 time)
{
	struct thread_calls *thread = g_new0(struct thread_calls, 1);

	thread->calls = calls;
	thread->thread = key;
	thread->process = get_process(calls, key->process);
	thread->stack = stack_create(thread, time);
	thread->cpu = CPU_UNKNOWN;
	read_clocks(calls, thread, time);
	return slots_set(&calls->threads, key->index, thread);
}

/* A new process starts inside its parent's calls, and returns from them. */
static void on_fork(struct calls *calls, const struct event *ev)
{
	const struct thread_calls *parent = find_thread(calls, ev->thread);
	struct thread_calls *child;

	if (!parent || !parent->stack->depth || !thread_is_traced(ev->peer) ||
	    ev->peer->process == ev->thread->process)
		return;
	calls_spend(calls, parent->stack->depth);
	child = get_thread(calls, ev->peer, ev->time);
	switch_stack(calls, child, parent->stack->id, ev->time);
	child->only_inherits = !child->seen_live;
	child->home_sp = parent->home_sp;
	child->stack->sp = parent->stack->sp;
	for (u32 i = 0; i < parent->stack->depth; i++) {
		const struct frame *inherited = &parent->stack->frames[i];
		const struct call_node *node = call_tree_child(
			calls->tree, stack_node(child->stack), inherited->call.node->symbol);
		struct frame *frame = open_frame(calls, child->stack, node);

		frame->entry = inherited->entry;
		frame->call.flags = CALL_CUT_START;
	}
}

static void end_thread(struct calls *calls, struct thread_calls *thread, u64 time, u32 flags)
{
	if (!thread)
		return;
	if (lost_since(calls, thread->thread, thread->time) && flags == CALL_UNWOUND)
		flags = CALL_CUT_END;
	while (thread->stack->depth && stack_top(thread->stack)->call.node->symbol->truncated)
		close_frames(calls, thread->stack, thread->stack->depth - 1, CALL_CUT_END);
	charge_thread(calls, thread, time);
	/* A child that goes straight to exec() never took part in its parent's calls. */
	if (thread->only_inherits) {
		announce_suspension(calls, thread->stack, 0);
		thread->stack->depth = 0;
	}
	close_frames(calls, thread->stack, 0, flags);
	close_own_stack(calls, thread, time, flags);
	stack_shrink(thread->stack);
}

static void end_process(struct calls *calls, struct process_calls *process, u64 time, u32 flags)
{
	if (!process)
		return;
	close_suspended(calls, process, time, flags);
	close_spans(calls, process, time);
	process->has_close_stacks = false;
}

static void on_exec_or_exit(struct calls *calls, const struct event *ev)
{
	struct thread_calls *thread = find_thread(calls, ev->thread);

	end_thread(calls, thread, ev->time, CALL_UNWOUND);
	if (thread)
		thread->home_sp = 0;
	if (ev->type == WL_EV_SCHED_PROCESS_EXEC || ev->thread->process->exited)
		end_process(calls, g_hash_table_lookup(calls->processes, ev->thread->process),
			    ev->time, CALL_UNWOUND);
}

/* Observers hear nothing of calls that were over before the window. */
void calls_start(struct calls *calls)
{
	calls->started = true;
	for (u32 i = 0; i < calls->threads.count; i++) {
		struct thread_calls *thread = calls->threads.items[i];

		if (!thread)
			continue;
		/* A loss before the window may have put its state in doubt: look again. */
		thread->known_version = *thread->version - 1;
		announce_pushes(calls, thread->stack);
	}
}

static void on_sched_event(void *context, const struct event *ev)
{
	struct calls *calls = context;

	start_if_due(calls, ev);
	if (ev->type == WL_EV_SCHED_PROCESS_FORK)
		on_fork(calls, ev);
	else if (ev->type == WL_EV_SCHED_PROCESS_EXEC || ev->type == WL_EV_SCHED_PROCESS_EXIT ||
		 (ev->type == WL_EV_SCHED_SWITCH && ev->thread->dead))
		on_exec_or_exit(calls, ev);
}

static void on_frequent_sched_event(void *context, const struct event *ev)
{
	const struct calls *calls = context;

	if (unlikely(!calls->started || ev->thread->dead))
		on_sched_event(context, ev);
}

static void finish(void *context, u64 end)
{
	struct calls *calls = context;
	const struct trace *trace = calls->trace;

	/* A window that lies beyond the trace holds no calls. */
	if (!calls->started && trace->end > trace->from)
		calls_start(calls);
	for (u32 i = 0; i < calls->threads.count; i++) {
		struct thread_calls *thread = calls->threads.items[i];

		if (thread)
			end = MAX(end, thread->time);
	}
	for (u32 i = 0; i < calls->threads.count; i++)
		end_thread(calls, calls->threads.items[i], end, CALL_CUT_END);
	for (u32 i = 0; i < calls->threads.count; i++) {
		struct thread_calls *thread = calls->threads.items[i];

		if (thread)
			end_process(calls, thread->process, end, CALL_CUT_END);
	}
}

static event_fn handler_of(enum wl_event_type type)
{
	if (type == WL_EV_SCHED_SWITCH || type == WL_EV_SCHED_WAKING)
		return on_frequent_sched_event;
	return event_schemas[type].group == WL_GROUP_SCHED ? on_sched_event :
							     call_event_handler(type);
}

struct calls *calls_create(struct timeline *timeline)
{
	struct calls *calls = g_new0(struct calls, 1);

	calls->trace = timeline->trace;
	calls->timeline = timeline;
	calls->tree = call_tree_create();
	calls->observers = g_array_new(FALSE, FALSE, sizeof(struct call_observer));
	calls->call_observers = g_array_new(TRUE, FALSE, sizeof(struct call_observer));
	calls->processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy);
	calls->losses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	timeline_listen(timeline,
			&(struct timeline_listener){ .finish = finish, .context = calls });
	for (int type = 0; type < WL_MAX_TYPES; type++)
		if (handler_of(type))
			timeline_listen_to(timeline, type, handler_of(type), calls);
	return calls;
}

void calls_destroy(struct calls *calls)
{
	if (!calls)
		return;
	/* Processes first: they ask the threads which stacks are running. */
	g_hash_table_unref(calls->processes);
	slots_release(&calls->threads, thread_destroy);
	g_hash_table_unref(calls->losses);
	g_array_unref(calls->observers);
	g_array_unref(calls->call_observers);
	call_tree_destroy(calls->tree);
	g_free(calls);
}

void calls_observe(struct calls *calls, const struct call_observer *observer)
{
	g_array_append_val(calls->observers, *observer);
	if (observer->call)
		g_array_append_val(calls->call_observers, *observer);
	calls->has_stack_observers |= observer->push || observer->pop;
}

struct timeline *calls_timeline(const struct calls *calls)
{
	return calls->timeline;
}

const struct call_tree *calls_tree(const struct calls *calls)
{
	return calls->tree;
}

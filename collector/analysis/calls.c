// SPDX-License-Identifier: GPL-2.0-only
/* What each event means for the open calls. */
#include "analysis/call_frames.h"
#include "trace/schema.h"

#define LOSS_KEY(host, cpu) INT_KEY((u32)(host) << 16 | (cpu))

const char *const call_part_names[NR_CALL_PARTS] = {
	"cpu",	     "runnable", "timer",     "disk",	 "network",
	"interrupt", "thread",	 "suspended", "unknown",
};

static int compare_addresses(const void *a, const void *b)
{
	return (KEY_INT(a) > KEY_INT(b)) - (KEY_INT(a) < KEY_INT(b));
}

static gboolean destroy_parked(void *sp, void *stack, void *unused)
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

	g_tree_foreach(process->parked, destroy_parked, NULL);
	g_tree_unref(process->parked);
	g_hash_table_foreach(process->by_id, destroy_unless_running, NULL);
	g_hash_table_unref(process->by_id);
	g_hash_table_unref(process->spans);
	g_free(process);
}

static void thread_destroy(void *data)
{
	struct thread_calls *thread = data;

	if (!thread)
		return;
	stack_destroy(thread->stack);
	g_clear_pointer(&thread->own, stack_destroy);
	g_free(thread);
}

static void feed(void *context, const struct event *ev);
static void finish(void *context, u64 end);

struct calls *calls_create(struct timeline *timeline)
{
	struct calls *calls = g_new0(struct calls, 1);
	struct timeline_listener listener = {
		.groups = CALL_GROUPS | WL_GROUP_BIT(SCHED) | WL_GROUP_BIT(META),
		.event = feed,
		.finish = finish,
		.context = calls,
	};

	timeline_listen(timeline, &listener);
	calls->trace = timeline->trace;
	calls->timeline = timeline;
	calls->tree = call_tree_create();
	calls->observers = g_array_new(FALSE, FALSE, sizeof(struct call_observer));
	calls->threads = g_ptr_array_new_with_free_func(thread_destroy);
	calls->processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy);
	calls->losses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return calls;
}

void calls_destroy(struct calls *calls)
{
	if (!calls)
		return;
	/* Processes first: they ask the threads which stacks are running. */
	g_hash_table_unref(calls->processes);
	g_ptr_array_unref(calls->threads);
	g_hash_table_unref(calls->losses);
	g_array_unref(calls->observers);
	call_tree_destroy(calls->tree);
	g_free(calls);
}

void calls_observe(struct calls *calls, const struct call_observer *observer)
{
	g_array_append_val(calls->observers, *observer);
	calls->has_stack_observers |= observer->push || observer->pop;
}

static struct thread_calls *find_thread(const struct calls *calls, const struct thread *thread)
{
	return thread->index < calls->threads->len ? calls->threads->pdata[thread->index] : NULL;
}

static struct process_calls *get_process(struct calls *calls, const struct process *key)
{
	struct process_calls *process = g_hash_table_lookup(calls->processes, key);

	if (process)
		return process;
	process = g_new0(struct process_calls, 1);
	process->parked = g_tree_new(compare_addresses);
	process->by_id = g_hash_table_new(NULL, NULL);
	process->spans = spans_create();
	g_hash_table_insert(calls->processes, (void *)key, process);
	return process;
}

static struct thread_calls *add_thread(struct calls *calls, const struct thread *key, u64 time)
{
	struct thread_calls *thread = g_new0(struct thread_calls, 1);

	thread->thread = key;
	thread->process = get_process(calls, key->process);
	thread->stack = stack_create(thread, time);
	thread->cpu = CPU_UNKNOWN;
	read_clocks(calls, thread, time);
	if (key->index >= calls->threads->len)
		g_ptr_array_set_size(calls->threads, (int)key->index + 1);
	calls->threads->pdata[key->index] = thread;
	return thread;
}

static inline struct thread_calls *get_thread(struct calls *calls, const struct thread *key,
					      u64 time)
{
	return find_thread(calls, key) ?: add_thread(calls, key, time);
}

static inline const struct symbol *get_symbol(struct calls *calls, u16 host, u64 id)
{
	__auto_type recent = &calls->recent[id % RECENT_SYMBOLS];

	if (unlikely(recent->id != id || recent->host != host)) {
		recent->id = id;
		recent->host = host;
		recent->symbol = catalog_symbol(calls->trace->catalog, host, id);
	}
	return recent->symbol;
}

void report_stray_exit(struct calls *calls, const struct event *ev, u64 function)
{
	if (ev->flags & EVENT_CONTEXT)
		return;
	for_each_observer(calls, observer)
		if (observer->stray_exit)
			observer->stray_exit(observer->context, ev->thread,
					     get_symbol(calls, ev->host, function));
}

static void on_loss(struct calls *calls, const struct event *ev)
{
	struct loss loss = { .start = ev->time, .end = ev->time + ev->lost.duration_ns };

	/* The kernel skips only probes of its own events inside themselves. */
	if (ev->lost.cause == WL_LOSS_RECURSION ||
	    (ev->flags & EVENT_CONTEXT && !ev->lost.duration_ns))
		return;
	calls->lost_until[ev->host] =
		MAX(calls->lost_until[ev->host], MAX(loss.end, loss.start + 1));
	g_hash_table_insert(calls->losses, LOSS_KEY(ev->host, ev->cpu),
			    g_memdup2(&loss, sizeof(loss)));
}

/* Whether a loss on this CPU began or ended since the thread's last event. */
static bool loss_touches(struct calls *calls, const struct thread_calls *thread, u16 cpu, u64 now)
{
	const struct loss *loss =
		g_hash_table_lookup(calls->losses, LOSS_KEY(thread->thread->host, cpu));

	return loss &&
	       (loss->start >= thread->time || (loss->end > thread->time && loss->end <= now));
}

/* A checkpoint in the middle of a stream restates calls that are already open. */
static inline bool is_restated(const struct calls *calls, const struct thread_calls *thread,
			       const struct event *ev)
{
	return unlikely(ev->flags & EVENT_CONTEXT) && calls->started &&
	       (thread->seen_live || (thread->stack->depth && thread->time < ev->time));
}

/* The thread of an entry or exit, on the right stack; NULL if the event says nothing new. */
static struct thread_calls *arrive(struct calls *calls, const struct event *ev,
				   const struct call_site *site)
{
	struct thread_calls *thread = get_thread(calls, ev->thread, ev->time);

	if (is_restated(calls, thread, ev))
		return NULL;
	thread->only_inherits = false;
	thread->seen_live |= !(ev->flags & EVENT_CONTEXT);

	/* Without stack pointers nothing tells which of the open calls outlived a loss. */
	if (unlikely(!site->sp && lost_since(calls, ev->thread, thread->time)) &&
	    (loss_touches(calls, thread, ev->cpu, ev->time) ||
	     loss_touches(calls, thread, thread->cpu, ev->time) ||
	     loss_touches(calls, thread, CPU_UNKNOWN, ev->time)))
		close_frames(calls, thread->stack, 0, CALL_CUT_END | CALL_ACROSS_LOSS);
	thread->cpu = ev->cpu;
	find_stack(calls, thread, site);
	return thread;
}

/* The depth of the frames that can still be open when the stack pointer is at the site. */
static u32 surviving_depth(const struct call_stack *stack, const struct call_site *site)
{
	bool in_handler = site->flags & WL_CALL_SIGNAL_STACK;
	u64 lowest = site->sp + (site->is_exit || !(site->flags & WL_CALL_TAIL));
	u32 depth = stack->depth;

	for (; depth && site->sp; depth--) {
		const struct frame *frame = &stack->frames[depth - 1];

		/* A handler's stack is another place altogether, and always the innermost. */
		if (frame->on_signal_stack == in_handler ? !frame->sp || frame->sp >= lowest :
							   in_handler)
			break;
	}
	return depth;
}

static void settle(struct calls *calls, struct thread_calls *thread, u32 keep,
		   const struct call_site *site)
{
	if (likely(keep == thread->stack->depth))
		charge_thread(calls, thread, site->time);
	else
		unwind_to(calls, thread, keep, site);
}

static void on_entry(struct calls *calls, const struct event *ev)
{
	const struct wl_func_entry *entry = &ev->func_entry;
	const struct symbol *symbol = get_symbol(calls, ev->host, entry->function);
	struct call_site site = { entry->function, entry->sp, entry->context, entry->flags,
				  ev->time };
	struct thread_calls *thread = symbol ? arrive(calls, ev, &site) : NULL;
	struct frame *frame;

	if (unlikely(!thread))
		return;
	settle(calls, thread, surviving_depth(thread->stack, &site), &site);
	frame = open_frame(calls, thread->stack, symbol);
	frame->function = site.function;
	frame->sp = site.sp;
	frame->on_signal_stack = site.flags & WL_CALL_SIGNAL_STACK;
	if (ev->flags & EVENT_CONTEXT)
		frame->call.flags = CALL_CUT_START;
}

static void on_exit_from_function(struct calls *calls, const struct event *ev)
{
	const struct wl_func_exit *exit = &ev->func_exit;
	struct call_site site = { exit->function, exit->sp, exit->context,
				  exit->flags,	  ev->time, true };
	struct thread_calls *thread = arrive(calls, ev, &site);
	u32 depth;

	if (unlikely(!thread))
		return;
	depth = match_exit(thread->stack, &site);
	settle(calls, thread, depth ? depth : surviving_depth(thread->stack, &site), &site);
	if (unlikely(!depth)) {
		report_stray_exit(calls, ev, site.function);
		return;
	}
	close_frames(calls, thread->stack, depth - 1,
		     (site.flags & WL_CALL_UNWOUND ? CALL_UNWOUND : 0) |
			     (site.flags & WL_CALL_TAIL ? CALL_JUMPED : 0));
}

static void on_unwound(struct calls *calls, const struct event *ev)
{
	struct call_site site = { .sp = ev->stack_unwound.sp,
				  .context = ev->stack_unwound.context,
				  .time = ev->time };
	struct thread_calls *thread = site.sp ? arrive(calls, ev, &site) : NULL;

	if (thread)
		settle(calls, thread, surviving_depth(thread->stack, &site), &site);
}

static void on_stack_switch(struct calls *calls, const struct event *ev)
{
	struct thread_calls *thread = get_thread(calls, ev->thread, ev->time);

	if (!is_restated(calls, thread, ev))
		switch_stack(calls, thread, ev->stack_switch.context, ev->time);
}

/* A new process starts inside its parent's calls, and returns from them. */
static void on_fork(struct calls *calls, const struct event *ev)
{
	const struct thread_calls *parent = find_thread(calls, ev->thread);
	struct thread_calls *child;

	if (!parent || !parent->stack->depth || !thread_is_traced(ev->peer) ||
	    ev->peer->process == ev->thread->process)
		return;
	child = get_thread(calls, ev->peer, ev->time);
	switch_stack(calls, child, parent->stack->id, ev->time);
	child->only_inherits = !child->seen_live;
	child->home_sp = parent->home_sp;
	child->stack->sp = parent->stack->sp;
	for (u32 i = 0; i < parent->stack->depth; i++) {
		const struct frame *inherited = &parent->stack->frames[i];
		struct frame *frame = open_frame(calls, child->stack, inherited->call.node->symbol);

		frame->function = inherited->function;
		frame->sp = inherited->sp;
		frame->on_signal_stack = inherited->on_signal_stack;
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
	g_clear_pointer(&thread->stack->frames, g_free);
	thread->stack->capacity = 0;
}

static void end_process(struct calls *calls, struct process_calls *process, u64 time, u32 flags)
{
	if (!process)
		return;
	close_parked(calls, process, time, flags);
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
static void start(struct calls *calls)
{
	calls->started = true;
	for (guint i = 0; i < calls->threads->len; i++) {
		const struct thread_calls *thread = calls->threads->pdata[i];

		if (thread)
			announce_pushes(calls, thread->stack);
	}
}

static __attribute__((noinline)) void on_any_event(struct calls *calls, const struct event *ev)
{
	if (unlikely(!calls->started) && (event_counts(ev) || ev->time > calls->trace->from))
		start(calls);

	switch (ev->type) {
	case WL_EV_FUNC_ENTRY:
		on_entry(calls, ev);
		break;
	case WL_EV_FUNC_EXIT:
		on_exit_from_function(calls, ev);
		break;
	case WL_EV_STACK_SWITCH:
		on_stack_switch(calls, ev);
		break;
	case WL_EV_STACK_UNWOUND:
		on_unwound(calls, ev);
		break;
	case WL_EV_SPAN_BEGIN:
		span_begin(calls, get_thread(calls, ev->thread, ev->time), ev);
		break;
	case WL_EV_SPAN_END:
		span_end(calls, get_thread(calls, ev->thread, ev->time), ev);
		break;
	case WL_EV_SCHED_PROCESS_FORK:
		on_fork(calls, ev);
		break;
	case WL_EV_SCHED_PROCESS_EXEC:
	case WL_EV_SCHED_PROCESS_EXIT:
		on_exec_or_exit(calls, ev);
		break;
	case WL_EV_SCHED_SWITCH:
		if (unlikely(ev->thread->dead))
			on_exec_or_exit(calls, ev);
		break;
	case WL_EV_LOST:
		on_loss(calls, ev);
		break;
	default:
		break;
	}
}

/*
 * The innermost frame, if this entry or exit is of the usual kind: unmarked, in
 * a thread that is in a call already, close by on the same stack, with no loss.
 */
static inline struct frame *usual_frame(struct calls *calls, const struct event *ev,
					struct thread_calls **found)
{
	const struct wl_func_entry *site = &ev->func_entry;
	struct thread_calls *thread = find_thread(calls, ev->thread);
	struct frame *top = thread ? stack_top(thread->stack) : NULL;

	G_STATIC_ASSERT(sizeof(ev->func_entry) == sizeof(ev->func_exit));
	if (unlikely(!top || !thread->seen_live || ev->flags || site->flags ||
		     top->on_signal_stack || site->context != thread->stack->id ||
		     (!site->context && thread->own) || top->sp - site->sp >= SMALL_FRAME ||
		     lost_since(calls, ev->thread, thread->time)))
		return NULL;
	*found = thread;
	return top;
}

/* Nearly every event takes one of these two short cuts through on_any_event(). */
static void feed(void *context, const struct event *ev)
{
	const struct wl_func_entry *site = &ev->func_entry;
	struct calls *calls = context;
	struct thread_calls *thread;
	struct frame *frame = NULL;

	if (ev->type == WL_EV_FUNC_ENTRY || ev->type == WL_EV_FUNC_EXIT)
		frame = usual_frame(calls, ev, &thread);
	if (frame && ev->type == WL_EV_FUNC_ENTRY && site->function &&
	    (site->sp != frame->sp || !site->sp)) {
		charge_thread(calls, thread, ev->time);
		frame = open_frame(calls, thread->stack,
				   get_symbol(calls, ev->host, site->function));
		frame->function = site->function;
		frame->sp = site->sp;
		frame->on_signal_stack = false;
	} else if (frame && ev->type == WL_EV_FUNC_EXIT && site->sp == frame->sp &&
		   site->function == frame->function) {
		charge_thread(calls, thread, ev->time);
		close_frame(calls, thread->stack, 0);
	} else {
		on_any_event(calls, ev);
		return;
	}
	thread->stack->sp = site->sp;
	thread->cpu = ev->cpu;
}

static void finish(void *context, u64 end)
{
	struct calls *calls = context;
	const struct trace *trace = calls->trace;

	/* A window that lies beyond the trace holds no calls. */
	if (!calls->started && trace->end > trace->from)
		start(calls);
	for (guint i = 0; i < calls->threads->len; i++) {
		struct thread_calls *thread = calls->threads->pdata[i];

		if (thread)
			end = MAX(end, thread->time);
	}
	for (guint i = 0; i < calls->threads->len; i++)
		end_thread(calls, calls->threads->pdata[i], end, CALL_CUT_END);
	for (guint i = 0; i < calls->threads->len; i++) {
		struct thread_calls *thread = calls->threads->pdata[i];

		if (thread)
			end_process(calls, thread->process, end, CALL_CUT_END);
	}
}

const struct call_node *calls_current(const struct calls *calls, const struct thread *thread)
{
	const struct thread_calls *state = find_thread(calls, thread);

	return state && state->stack->depth ? stack_top(state->stack)->call.node : NULL;
}

struct timeline *calls_timeline(const struct calls *calls)
{
	return calls->timeline;
}

const struct call_tree *calls_tree(const struct calls *calls)
{
	return calls->tree;
}

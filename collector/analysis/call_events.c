// SPDX-License-Identifier: GPL-2.0-only
/* What each entry, exit and loss means for the open calls. */
#include "analysis/call_frames.h"

#define LOSS_KEY(host, cpu) INT_KEY((u32)(host) << 16 | (cpu))

/* Where the node is kept that an entry led to lately. Others share the place. */
static inline const struct call_node **recent_callee(struct calls *calls,
						     const struct call_node *caller, u64 function)
{
	u64 hash = (KEY_INT(caller) + function) * UINT64_C(0x9e3779b97f4a7c15);

	return &calls->recent_callees[hash >> (64 - RECENT_CALLEE_BITS)];
}

static const struct call_node *find_callee(struct calls *calls, const struct call_stack *stack,
					   u16 host, u64 function)
{
	const struct call_node *caller = stack_node(stack);
	const struct call_node **recent = recent_callee(calls, caller, function), *node = *recent;

	if (!node || node->parent != caller || node->symbol->id != function ||
	    node->symbol->host != host)
		*recent = call_tree_child(calls->tree, caller,
					  catalog_symbol(calls->trace->catalog, host, function));
	return *recent;
}

void report_stray_exit(struct calls *calls, const struct event *ev, u64 function)
{
	if (ev->flags & EVENT_CONTEXT)
		return;
	for_each_observer(calls, observer)
		if (observer->stray_exit)
			observer->stray_exit(observer->context, ev->thread,
					     catalog_symbol(calls->trace->catalog, ev->host,
							    function));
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
	struct call_site site = { entry->function, entry->sp, entry->context, entry->flags,
				  ev->time };
	struct thread_calls *thread = site.function ? arrive(calls, ev, &site) : NULL;
	struct frame *frame;

	if (unlikely(!thread))
		return;
	settle(calls, thread, surviving_depth(thread->stack, &site), &site);
	frame = open_frame(calls, thread->stack,
			   find_callee(calls, thread->stack, ev->host, site.function));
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
		calls_spend(calls, thread->stack->depth);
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

static __attribute__((noinline)) void on_any_event(void *context, const struct event *ev)
{
	struct calls *calls = context;

	start_if_due(calls, ev);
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
	case WL_EV_LOST:
		on_loss(calls, ev);
		break;
	default:
		break;
	}
}

/*
 * Whether this entry or exit is of the usual kind: unmarked, in a thread that is in
 * a call already, on the same stack, with no loss or change of state since its last.
 */
static inline bool is_usual(const struct calls *calls, const struct thread_calls *thread,
			    const struct event *ev)
{
	const struct wl_func_entry *site = &ev->func_entry;

	G_STATIC_ASSERT(sizeof(ev->func_entry) == sizeof(ev->func_exit));
	return thread && thread->seen_live && !ev->flags && !site->flags && thread->stack->depth &&
	       !stack_top(thread->stack)->on_signal_stack && site->context == thread->stack->id &&
	       (!thread->own || site->context) && calls->lost_until[ev->host] <= thread->time &&
	       *thread->version == thread->known_version;
}

/* Nearly every event takes one of these two short cuts past on_any_event(). */
static void on_usual_entry(void *context, const struct event *ev)
{
	const struct wl_func_entry *site = &ev->func_entry;
	struct calls *calls = context;
	struct thread_calls *thread = find_thread(calls, ev->thread);
	const struct call_node *node;
	struct call_stack *stack;
	struct frame *top;

	if (unlikely(!is_usual(calls, thread, ev)))
		return on_any_event(calls, ev);
	stack = thread->stack;
	top = stack_top(stack);
	node = *recent_callee(calls, top->call.node, site->function);
	if (unlikely(top->sp - site->sp >= SMALL_FRAME || (site->sp == top->sp && site->sp) ||
		     !node || node->parent != top->call.node ||
		     node->symbol->id != site->function || stack->depth == stack->capacity))
		return on_any_event(calls, ev);
	charge_unchanged_thread(thread, top, ev->time);
	stack->sp = site->sp;
	thread->cpu = ev->cpu;
	top[1].function = site->function;
	top[1].sp = site->sp;
	top[1].on_signal_stack = false;
	push_frame(calls, stack, node);
}

static void on_usual_exit(void *context, const struct event *ev)
{
	const struct wl_func_exit *site = &ev->func_exit;
	struct calls *calls = context;
	struct thread_calls *thread = find_thread(calls, ev->thread);
	struct frame *top;

	if (unlikely(!is_usual(calls, thread, ev)))
		return on_any_event(calls, ev);
	top = stack_top(thread->stack);
	if (unlikely(site->sp != top->sp || (site->function != top->function && site->function)))
		return on_any_event(calls, ev);
	charge_unchanged_thread(thread, top, ev->time);
	thread->stack->sp = site->sp;
	thread->cpu = ev->cpu;
	close_frame(calls, thread->stack, 0);
}

event_fn call_event_handler(enum wl_event_type type)
{
	if (type == WL_EV_FUNC_ENTRY || type == WL_EV_FUNC_EXIT)
		return type == WL_EV_FUNC_ENTRY ? on_usual_entry : on_usual_exit;
	return (CALL_GROUPS | WL_GROUP_BIT(META)) >> event_schemas[type].group & 1 ? on_any_event :
										     NULL;
}

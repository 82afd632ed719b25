// SPDX-License-Identifier: GPL-2.0-only
/*
 * What each entry, exit and loss means for the open calls; trace/call_rules.h pairs them.
 *
 *   enter a   enter b                  exit a    b was unwound, and ends with a
 *   enter a   enter b   events lost    exit a    b's exit may be lost: it ends where last seen
 */
#include "analysis/calls/call_frames.h"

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
	thread->only_inherits = site->flags & CALL_SITE_INHERITED;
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
	struct call_site site = call_site_of(WL_EV_FUNC_ENTRY, ev->field, ev->time);
	struct thread_calls *thread = site.function ? arrive(calls, ev, &site) : NULL;
	struct frame *frame;

	if (unlikely(!thread))
		return;
	settle(calls, thread, calls_surviving(entries_of(thread->stack), &site), &site);
	frame = open_frame(calls, thread->stack,
			   find_callee(calls, thread->stack, ev->host, site.function));
	frame->entry = call_entry_of(&site);
	if (ev->flags & EVENT_CONTEXT)
		frame->call.flags = CALL_CUT_START;
}

static void on_exit_from_function(struct calls *calls, const struct event *ev)
{
	struct call_site site = call_site_of(WL_EV_FUNC_EXIT, ev->field, ev->time);
	struct thread_calls *thread = arrive(calls, ev, &site);
	u32 depth;

	if (unlikely(!thread))
		return;
	depth = calls_match_exit(entries_of(thread->stack), &site);
	settle(calls, thread, depth ? depth : calls_surviving(entries_of(thread->stack), &site),
	       &site);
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
	struct call_site site = call_site_of(WL_EV_STACK_UNWOUND, ev->field, ev->time);
	struct thread_calls *thread = site.sp ? arrive(calls, ev, &site) : NULL;

	if (thread)
		settle(calls, thread, calls_surviving(entries_of(thread->stack), &site), &site);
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

	return thread && thread->seen_live && !ev->flags && !site->flags && thread->stack->depth &&
	       !on_signal_stack(&stack_top(thread->stack)->entry) &&
	       site->context == thread->stack->id && (!thread->own || site->context) &&
	       calls->lost_until[ev->host] <= thread->time &&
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
	if (unlikely(top->entry.sp - site->sp >= SMALL_FRAME ||
		     (site->sp == top->entry.sp && site->sp) || !node ||
		     node->parent != top->call.node || node->symbol->id != site->function ||
		     stack->depth == stack->capacity))
		return on_any_event(calls, ev);
	charge_unchanged_thread(thread, top, ev->time);
	stack->sp = site->sp;
	thread->cpu = ev->cpu;
	top[1].entry = (struct call_entry){ site->function, site->sp };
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
	if (unlikely(site->sp != top->entry.sp ||
		     (site->function != top->entry.function && site->function)))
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

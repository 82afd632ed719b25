/* SPDX-License-Identifier: GPL-2.0-only */
/* Private to the calls analysis: opening, charging and closing frames. What every call needs is inline. */
#ifndef ANALYSIS_CALL_FRAMES_H
#define ANALYSIS_CALL_FRAMES_H

#include "analysis/calls_private.h"

struct call_stack *stack_create(struct thread_calls *thread, u64 time);
void stack_grow(struct call_stack *stack);
void stack_destroy(struct call_stack *stack);
void thread_clocks(struct calls *calls, const struct thread *thread, u64 time,
		   struct call_times *clocks);
/* Adds now - before to times; what that leaves of wall is unknown. */
void charge_difference(struct call_times *times, const struct call_times *now,
		       const struct call_times *before, u64 wall);
void charge_changed_thread(struct calls *calls, struct thread_calls *thread, u64 time);
void read_clocks(struct calls *calls, struct thread_calls *thread, u64 time);

/* Charges the time since the thread's last event to its innermost call. */
static inline void charge_thread(struct calls *calls, struct thread_calls *thread, u64 time)
{
	struct frame *top = stack_top(thread->stack);

	if (unlikely(*thread->version != thread->known_version)) {
		charge_changed_thread(calls, thread, time);
		return;
	}
	if (top) {
		top->call.self.ns[thread->part] += time - thread->time;
		top->call.parts |= 1U << thread->part;
	}
	thread->clocks.ns[thread->part] += time - thread->time;
	thread->time = time;
	thread->stack->time = time;
}

/* The same, where nothing shows whose time it was. */
void charge_unknown(struct calls *calls, struct thread_calls *thread, u64 time);
void charge_parked(struct call_stack *stack, enum call_part part, u64 time);
/* Ends all calls but the outermost keep, at the time up to which they are charged. */
void close_frames(struct calls *calls, struct call_stack *stack, u32 keep, u32 flags);
/* Ends, where they were last seen, inner calls whose exits may well have gone unrecorded. */
void close_unwatched(struct calls *calls, struct thread_calls *thread, u32 keep);
/* Moves all frames but the outermost keep to a new stack. */
struct call_stack *split_stack(struct calls *calls, struct call_stack *stack, u32 keep);
void announce_push(struct calls *calls, const struct call_stack *stack, const struct frame *frame);
void announce_pop(struct calls *calls, const struct call_stack *stack, const struct frame *frame,
		  const struct call *call);
void announce_pushes(struct calls *calls, const struct call_stack *stack);
void announce_suspension(struct calls *calls, struct call_stack *stack, u32 keep);

static inline void report_call(struct calls *calls, struct call *call)
{
	if (unlikely(!calls->started))
		return;
	if (unlikely(lost_since(calls, call->thread, call->start)))
		call->flags |= CALL_ACROSS_LOSS;
	if (unlikely(call->thread != call->end_thread))
		call->flags |= CALL_MOVED;
	for_each_observer(calls, observer) {
		if (observer->call)
			observer->call(observer->context, call);
	}
}

static inline struct frame *open_frame(struct calls *calls, struct call_stack *stack,
				       const struct symbol *symbol)
{
	const struct call_node *caller = stack->depth ? stack_top(stack)->call.node : NULL;
	struct frame *frame;

	if (unlikely(stack->depth == stack->capacity))
		stack_grow(stack);
	frame = &stack->frames[stack->depth++];
	frame->call.node = call_tree_child(calls->tree, caller, symbol);
	frame->call.thread = stack->thread->thread;
	frame->call.start = stack->time;
	frame->call.flags = 0;
	frame->call.parts = 0;
	if (calls->has_stack_observers)
		announce_push(calls, stack, frame);
	return frame;
}

/* Ends the innermost call. */
static inline void close_frame(struct calls *calls, struct call_stack *stack, u32 flags)
{
	struct frame *frame = &stack->frames[--stack->depth], *caller = stack_top(stack);
	struct call *call = &frame->call;
	u32 parts = call->parts;

	call->end_thread = stack->thread->thread;
	call->end = stack->time;
	call->flags |= flags;
	for_each_call_part(part, parts) {
		call->total.ns[part] += call->self.ns[part];
		if (caller)
			caller->call.total.ns[part] += call->total.ns[part];
	}
	if (caller)
		caller->call.parts |= parts;
	report_call(calls, call);
	if (calls->has_stack_observers && stack->thread->stack == stack)
		announce_pop(calls, stack, frame, call);
	for_each_call_part(part, parts) {
		call->total.ns[part] = 0;
		call->self.ns[part] = 0;
	}
}

#endif

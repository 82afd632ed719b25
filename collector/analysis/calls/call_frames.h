/* SPDX-License-Identifier: GPL-2.0-only */
/* Private to the calls analysis: opening, charging and closing frames. What every call needs is inline. */
#ifndef ANALYSIS_CALLS_CALL_FRAMES_H
#define ANALYSIS_CALLS_CALL_FRAMES_H

#include "analysis/calls/calls_private.h"

struct call_stack *stack_create(struct thread_calls *thread, u64 time);
/* Gives up the room of one that is empty. */
void stack_shrink(struct call_stack *stack);
void stack_destroy(struct call_stack *stack);
/* For an event that goes through this many frames. A trace with too many such is refused. */
void calls_spend(struct calls *calls, u32 frames);
void thread_clocks(struct calls *calls, const struct thread *thread, u64 time,
		   struct call_times *clocks);
/* Adds now - before to times; what that leaves of wall is unknown. */
void charge_difference(struct call_times *times, const struct call_times *now,
		       const struct call_times *before, u64 wall);
void charge_changed_thread(struct calls *calls, struct thread_calls *thread, u64 time);
void read_clocks(struct calls *calls, struct thread_calls *thread, u64 time);

static inline void charge_unchanged_thread(struct thread_calls *thread, struct frame *top, u64 time)
{
	u64 passed = time - thread->time;
	enum call_part part = thread->part;

	thread->time = time;
	thread->stack->time = time;
	thread->clocks.ns[part] += passed;
	if (top) {
		top->call.self.ns[part] += passed;
		top->call.parts |= 1U << part;
	}
}

/* Charges the time since the thread's last event to its innermost call. */
static inline void charge_thread(struct calls *calls, struct thread_calls *thread, u64 time)
{
	/* A loss may put its state in doubt, which its version does not show. */
	if (*thread->version == thread->known_version &&
	    !lost_since(calls, thread->thread, thread->time))
		charge_unchanged_thread(thread, stack_top(thread->stack), time);
	else
		charge_changed_thread(calls, thread, time);
}

/* The same, where nothing shows whose time it was. */
void charge_unknown(struct calls *calls, struct thread_calls *thread, u64 time);
void charge_suspended(struct call_stack *stack, enum call_part part, u64 time);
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
	for (const struct call_observer *it = (void *)calls->call_observers->data; it->call; it++)
		it->call(it->context, call);
}

/* The stack has room for it. */
static inline void push_frame(struct calls *calls, struct call_stack *stack,
			      const struct call_node *node)
{
	struct frame *frame = &stack->frames[stack->depth++];

	frame->call.node = node;
	frame->call.thread = stack->thread->thread;
	frame->call.start = stack->time;
	frame->call.flags = 0;
	frame->call.parts = 0;
	if (calls->has_stack_observers)
		announce_push(calls, stack, frame);
}

/* The node is a child of the innermost call's. */
struct frame *open_frame(struct calls *calls, struct call_stack *stack,
			 const struct call_node *node);

/* Ends the innermost call. */
static inline __attribute__((always_inline)) void close_frame(struct calls *calls,
							      struct call_stack *stack, u32 flags)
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

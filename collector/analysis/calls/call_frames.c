// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens, charges and closes frames. Time goes only to the innermost frame, and
 * reaches its callers when it closes, so an event costs the same at any depth.
 *
 *   main    |-- 5 --|           |-- 2 --|    self 7, total 17
 *   parse           |--- 10 ----|            self 10, total 10
 */
#include "analysis/calls/call_frames.h"

/* A small file can describe more than memory or time allows. */
#define MAX_DEPTH 500000
#define MAX_FRAMES (1U << 21) /* with room for which stacks are made: up to twice those in use */
#define MAX_NODES (1U << 23)
#define FRAMES_PER_EVENT 1024
#define FREE_FRAMES (1U << 24)

struct call_stack *stack_create(struct thread_calls *thread, u64 time)
{
	struct call_stack *stack = g_new0(struct call_stack, 1);

	stack->thread = thread;
	stack->time = time;
	return stack;
}

static void set_capacity(struct call_stack *stack, u32 capacity)
{
	struct calls *calls = stack->thread->calls;

	calls->nr_frames += (u64)capacity - stack->capacity;
	if (capacity && calls->nr_frames > MAX_FRAMES)
		timeline_refuse(calls->timeline, MAX_FRAMES / 2, "calls open at once");
	stack->capacity = capacity;
	stack->frames = g_renew(struct frame, stack->frames, capacity);
}

void stack_shrink(struct call_stack *stack)
{
	set_capacity(stack, 0);
}

void stack_destroy(struct call_stack *stack)
{
	stack_shrink(stack);
	g_free(stack);
}

void calls_spend(struct calls *calls, u32 frames)
{
	calls->spent += frames;
	if (likely(calls->spent <= calls->allowance))
		return;
	calls->allowance = FREE_FRAMES + FRAMES_PER_EVENT * trace_group_events(calls->trace, ~0U);
	if (calls->spent > calls->allowance)
		timeline_refuse(calls->timeline, FRAMES_PER_EVENT,
				"open calls to go through for each event");
}

void thread_clocks(struct calls *calls, const struct thread *thread, u64 time,
		   struct call_times *clocks)
{
	struct times times;

	G_STATIC_ASSERT((int)CALL_THREAD == STATE_BLOCKED && (int)CALL_SUSPENDED == STATE_UNKNOWN);
	states_times(calls->timeline->states, thread, time, &times);
	memcpy(clocks->ns, times.ns, CALL_SUSPENDED * sizeof(u64));
}

/*
 * A sleep gets its name when it ends, so a reading taken during one counted
 * time under a name that has since given it up.
 */
static void charge_renamed(struct call_times *times, const struct call_times *now,
			   const struct call_times *before, u64 wall)
{
	for (int part = 0; part < CALL_SUSPENDED; part++) {
		u64 gained = MIN(now->ns[part] - MIN(now->ns[part], before->ns[part]), wall);

		times->ns[part] += gained;
		wall -= gained;
	}
	times->ns[CALL_UNKNOWN] += wall;
}

void charge_difference(struct call_times *times, const struct call_times *now,
		       const struct call_times *before, u64 wall)
{
	u64 known = 0, any_negative = 0;

	for (int part = 0; part < CALL_SUSPENDED; part++) {
		known += now->ns[part] - before->ns[part];
		any_negative |= now->ns[part] - before->ns[part];
	}
	if (unlikely((s64)any_negative < 0 || known > wall)) {
		charge_renamed(times, now, before, wall);
		return;
	}
	for (int part = 0; part < CALL_SUSPENDED; part++)
		times->ns[part] += now->ns[part] - before->ns[part];
	times->ns[CALL_UNKNOWN] += wall - known;
}

void read_clocks(struct calls *calls, struct thread_calls *thread, u64 time)
{
	static const u64 never_known = UINT64_MAX;
	const u64 *version = states_version(calls->timeline->states, thread->thread);

	thread_clocks(calls, thread->thread, time, &thread->clocks);
	thread->part = call_part_of(states_current(calls->timeline->states, thread->thread));
	thread->version = version ? version : &never_known;
	thread->known_version = version ? *version : 0;
	thread->time = time;
}

void charge_changed_thread(struct calls *calls, struct thread_calls *thread, u64 time)
{
	struct frame *top = stack_top(thread->stack);
	struct call_times before = thread->clocks;
	u64 wall = time - thread->time;

	read_clocks(calls, thread, time);
	if (top) {
		charge_difference(&top->call.self, &thread->clocks, &before, wall);
		top->call.parts = ALL_CALL_PARTS;
	}
	thread->stack->time = time;
}

void charge_suspended(struct call_stack *stack, enum call_part part, u64 time)
{
	struct frame *top = stack_top(stack);

	if (time <= stack->time)
		return;
	if (top) {
		top->call.self.ns[part] += time - stack->time;
		top->call.parts |= 1U << part;
	}
	stack->time = time;
}

void charge_unknown(struct calls *calls, struct thread_calls *thread, u64 time)
{
	charge_suspended(thread->stack, CALL_UNKNOWN, time);
	read_clocks(calls, thread, time);
}

void announce_push(struct calls *calls, const struct call_stack *stack, const struct frame *frame)
{
	for_each_observer(calls, observer) {
		if (observer->push && calls->started)
			observer->push(observer->context, stack->thread->thread, frame->call.node,
				       stack->time);
	}
}

void announce_pop(struct calls *calls, const struct call_stack *stack, const struct frame *frame,
		  const struct call *call)
{
	for_each_observer(calls, observer) {
		if (observer->pop && calls->started)
			observer->pop(observer->context, stack->thread->thread, frame->call.node,
				      stack->time, call);
	}
}

void announce_pushes(struct calls *calls, const struct call_stack *stack)
{
	for (u32 i = 0; calls->has_stack_observers && i < stack->depth; i++)
		announce_push(calls, stack, &stack->frames[i]);
}

void announce_suspension(struct calls *calls, struct call_stack *stack, u32 keep)
{
	calls_spend(calls, stack->depth - keep);
	for (u32 i = stack->depth; i > keep; i--) {
		stack->frames[i - 1].call.flags |= CALL_IN_PIECES;
		announce_pop(calls, stack, &stack->frames[i - 1], NULL);
	}
}

struct frame *open_frame(struct calls *calls, struct call_stack *stack,
			 const struct call_node *node)
{
	if (stack->depth == stack->capacity) {
		set_capacity(stack, 2 * stack->capacity + 4);
		memset(stack->frames + stack->depth, 0,
		       (stack->capacity - stack->depth) * sizeof(struct frame));
	}
	push_frame(calls, stack, node);
	if (stack->depth > MAX_DEPTH)
		timeline_refuse(calls->timeline, MAX_DEPTH, "calls inside each other");
	if (calls->tree->nodes->len > MAX_NODES)
		timeline_refuse(calls->timeline, MAX_NODES, "different call stacks");
	return stack_top(stack);
}

void close_frames(struct calls *calls, struct call_stack *stack, u32 keep, u32 flags)
{
	while (stack->depth > keep)
		close_frame(calls, stack, flags);
}

void close_unwatched(struct calls *calls, struct thread_calls *thread, u32 keep)
{
	struct call_stack *stack = thread->stack;

	if (lost_since(calls, thread->thread, thread->time))
		close_frames(calls, stack, keep, CALL_CUT_END);
	while (stack->depth > keep && stack_top(stack)->call.node->symbol->truncated)
		close_frames(calls, stack, stack->depth - 1, CALL_CUT_END);
}

struct call_stack *split_stack(struct calls *calls, struct call_stack *stack, u32 keep)
{
	struct call_stack *inner = stack_create(stack->thread, stack->time);

	announce_suspension(calls, stack, keep);
	inner->depth = stack->depth - keep;
	set_capacity(inner, inner->depth);
	memcpy(inner->frames, stack->frames + keep, inner->depth * sizeof(struct frame));
	inner->sp = stack_top(inner)->entry.sp;
	memset(stack->frames + keep, 0, inner->depth * sizeof(struct frame));
	stack->depth = keep;
	/* The time so far has passed for the outer frames too. */
	for (u32 i = 0; keep && i < inner->depth; i++) {
		call_times_add(&stack_top(stack)->call.total, &inner->frames[i].call.self);
		call_times_add(&stack_top(stack)->call.total, &inner->frames[i].call.total);
		stack_top(stack)->call.parts = ALL_CALL_PARTS;
	}
	return inner;
}

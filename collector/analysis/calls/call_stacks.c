// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decides which stack an event is on. Goroutines, and coroutines whose switches
 * are probed, carry an id. Other switches show only as a jump of the stack
 * pointer, which a large local array or a longjmp() causes too: distance makes
 * the guess, and an exit, which matches one frame exactly, corrects it.
 *
 *   enter run    sp 0x7ffe000
 *   enter task   sp 0x7fa0000    a large frame, or another stack? Taken to be inside run
 *   exit  run    sp 0x7ffe000    task is far below, so it is kept as a suspect
 *   exit  task   sp 0x7fa0000    it returns after all: it was a coroutine's
 */
#include "analysis/calls/call_frames.h"

/* The usual limit of a thread's stack. */
#define STACK_SPAN (8UL << 20)

static u64 distance_to_stack(const struct call_stack *stack, u64 sp)
{
	u32 depth = calls_ordinary_depth(entries_of(stack));
	u64 low = depth ? MIN(stack->frames[depth - 1].entry.sp, stack->sp) : stack->sp;
	u64 high = depth ? stack->frames[0].entry.sp : stack->sp;

	return sp < low ? low - sp : sp - MIN(sp, high);
}

/* How far apart two neighbouring frames of one stack are allowed to be, around here. */
static u64 reach(const struct thread_calls *thread, u64 sp)
{
	if (thread->process->has_close_stacks || stack_distance(sp, thread->home_sp) > STACK_SPAN)
		return STACK_GAP;
	return STACK_SPAN;
}

static void discard(struct calls *calls, struct call_stack *stack, u32 flags)
{
	close_frames(calls, stack, 0, flags);
	stack_destroy(stack);
}

static void keep_suspended(struct calls *calls, struct process_calls *process,
			   struct call_stack *stack)
{
	struct call_stack *overwritten;

	if (!stack->depth) {
		if (stack->id)
			g_hash_table_remove(process->by_id, INT_KEY(stack->id));
		stack_destroy(stack);
	} else if (!stack->id) {
		overwritten = g_tree_lookup(process->suspended, INT_KEY(stack->sp));
		if (overwritten)
			discard(calls, overwritten, CALL_UNWOUND);
		g_tree_insert(process->suspended, INT_KEY(stack->sp), stack);
	}
}

static void take_suspended(struct process_calls *process, const struct call_stack *stack)
{
	if (!stack->id)
		g_tree_remove(process->suspended, INT_KEY(stack->sp));
}

/* Leaves the thread with an empty stack. */
static void suspend(struct calls *calls, struct thread_calls *thread, bool for_context)
{
	struct call_stack *stack = thread->stack;

	announce_suspension(calls, stack, 0);
	thread->stack = stack_create(thread, thread->time);
	if (for_context && !stack->id && !thread->own)
		thread->own = stack;
	else
		keep_suspended(calls, thread->process, stack);
}

/* Its frames were filed under callers that are on another stack. */
static void confirm_coroutine(struct calls *calls, struct thread_calls *thread,
			      struct call_stack *stack)
{
	const struct call_node *caller = NULL;

	for (u32 i = 0; i < stack->depth; i++) {
		caller = call_tree_child(calls->tree, caller, stack->frames[i].call.node->symbol);
		stack->frames[i].call.node = caller;
	}
	stack->suspect = false;
	thread->process->has_close_stacks = true;
}

/* The thread's stack is empty, and the suspended one is charged up to the thread's time. */
static void resume(struct calls *calls, struct thread_calls *thread, struct call_stack *stack)
{
	if (stack->suspect)
		confirm_coroutine(calls, thread, stack);
	keep_suspended(calls, thread->process, thread->stack);
	thread->stack = stack;
	stack->thread = thread;
	announce_pushes(calls, stack);
}

/* A context's suspended stack, taken if need be from a thread that seems to be running it still. */
static struct call_stack *claim(struct calls *calls, struct thread_calls *thread, u64 id, u64 time)
{
	struct call_stack *stack;

	if (!id)
		return g_steal_pointer(&thread->own);
	stack = g_hash_table_lookup(thread->process->by_id, INT_KEY(id));
	if (!stack || stack->thread->stack != stack)
		return stack;
	if (stack->depth)
		charge_unknown(calls, stack->thread, time);
	suspend(calls, stack->thread, false);
	return g_hash_table_lookup(thread->process->by_id, INT_KEY(id));
}

static void start_stack(struct thread_calls *thread, u64 id)
{
	thread->stack->id = id;
	if (id)
		g_hash_table_insert(thread->process->by_id, INT_KEY(id), thread->stack);
}

/* The switch happened somewhere between the thread's last event and this one. */
static void switch_unannounced(struct calls *calls, struct thread_calls *thread,
			       struct call_stack *next, const struct call_site *site)
{
	bool was_in_call = thread->stack->depth;

	if (next)
		charge_suspended(next, CALL_SUSPENDED, thread->time);
	if (next && !was_in_call && next->time == thread->time && !next->id) {
		/* A handler or a coroutine has finished, and what it interrupted goes on. */
		resume(calls, thread, next);
		return;
	}
	/* A new coroutine or a handler makes its first call as soon as it starts. */
	if (!next && !site->context && !thread->stack->id)
		charge_thread(calls, thread, site->time);
	else
		charge_unknown(calls, thread, site->time);
	suspend(calls, thread, site->context);
	if (!next) {
		start_stack(thread, site->context);
		return;
	}
	charge_suspended(next, CALL_UNKNOWN, site->time);
	resume(calls, thread, next);
}

/* The suspended stacks whose sp is next at or below this address, and next above it. */
static void neighbours(GTree *suspended, u64 sp, struct call_stack *found[2])
{
	GTreeNode *above = g_tree_upper_bound(suspended, INT_KEY(sp));
	GTreeNode *below = above ? g_tree_node_previous(above) : g_tree_node_last(suspended);

	found[0] = below ? g_tree_node_value(below) : NULL;
	found[1] = above ? g_tree_node_value(above) : NULL;
}

static void find_by_address(struct calls *calls, struct thread_calls *thread,
			    const struct call_site *site)
{
	struct call_stack *near[2], *best = thread->stack;
	u64 least = distance_to_stack(best, site->sp);

	/* Until now, the thread was seen only in a signal handler. */
	if (!best->sp && best->depth && !calls_ordinary_depth(entries_of(best)))
		return;
	if (site->is_exit && calls_match_exit(entries_of(best), site))
		return;
	neighbours(thread->process->suspended, site->sp, near);
	for (int i = 0; i < 2; i++) {
		u64 apart = near[i] ? distance_to_stack(near[i], site->sp) : UINT64_MAX;

		if (!near[i])
			continue;
		if (site->is_exit && calls_match_exit(entries_of(near[i]), site)) {
			take_suspended(thread->process, near[i]);
			switch_unannounced(calls, thread, near[i], site);
			return;
		}
		if (near[i]->suspect && !apart) {
			take_suspended(thread->process, near[i]);
			discard(calls, near[i], CALL_UNWOUND);
		} else if (apart < least && (!near[i]->suspect || (i && apart < STACK_GAP))) {
			least = apart;
			best = near[i];
		}
	}
	if (least > reach(thread, site->sp))
		best = NULL;
	if (best == thread->stack || (!best && !thread->stack->depth))
		return;
	if (best)
		take_suspended(thread->process, best);
	switch_unannounced(calls, thread, best, site);
}

static bool runs_context(const struct thread_calls *thread, u64 context)
{
	return thread->stack->id == context && (context || !thread->own);
}

void find_stack(struct calls *calls, struct thread_calls *thread, const struct call_site *site)
{
	/* A signal handler runs inside whatever it interrupted. */
	if (unlikely(site->flags & WL_CALL_SIGNAL_STACK))
		return;
	if (unlikely(!runs_context(thread, site->context)))
		switch_unannounced(calls, thread, claim(calls, thread, site->context, site->time),
				   site);
	if (unlikely(stack_distance(site->sp, thread->stack->sp) >= SMALL_FRAME) && site->sp &&
	    !site->context) {
		if (!thread->home_sp)
			thread->home_sp = site->sp;
		find_by_address(calls, thread, site);
	}
	thread->stack->sp = site->sp;
}

void switch_stack(struct calls *calls, struct thread_calls *thread, u64 context, u64 time)
{
	struct call_stack *next;

	if (runs_context(thread, context))
		return;
	charge_thread(calls, thread, time);
	next = claim(calls, thread, context, time);
	suspend(calls, thread, context);
	if (next) {
		charge_suspended(next, CALL_SUSPENDED, time);
		resume(calls, thread, next);
	} else {
		start_stack(thread, context);
	}
}

void unwind_to(struct calls *calls, struct thread_calls *thread, u32 keep,
	       const struct call_site *site)
{
	struct call_stack *stack = thread->stack;
	u32 contiguous;

	close_unwatched(calls, thread, keep);
	charge_thread(calls, thread, site->time);
	contiguous = calls_surely_unwound(entries_of(stack), keep, site);
	if (contiguous < stack->depth) {
		struct call_stack *far = split_stack(calls, stack, contiguous);

		far->suspect = true;
		keep_suspended(calls, thread->process, far);
	}
	close_frames(calls, stack, keep, CALL_UNWOUND);
}

static void close_one_suspended(struct calls *calls, struct call_stack *stack, u64 time, u32 flags)
{
	if (!stack->suspect)
		charge_suspended(stack, CALL_SUSPENDED, time);
	discard(calls, stack, stack->suspect ? CALL_UNWOUND : flags);
}

void close_own_stack(struct calls *calls, struct thread_calls *thread, u64 time, u32 flags)
{
	if (thread->own)
		close_one_suspended(calls, g_steal_pointer(&thread->own), time, flags);
}

void close_suspended(struct calls *calls, struct process_calls *process, u64 time, u32 flags)
{
	struct call_stack *stack;
	GHashTableIter iter;

	for (GTreeNode *at = g_tree_node_first(process->suspended); at; at = g_tree_node_next(at))
		close_one_suspended(calls, g_tree_node_value(at), time, flags);
	g_tree_remove_all(process->suspended);

	g_hash_table_iter_init(&iter, process->by_id);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&stack)) {
		if (stack->thread->stack == stack)
			continue;
		g_hash_table_iter_remove(&iter);
		close_one_suspended(calls, stack, time, flags);
	}
}

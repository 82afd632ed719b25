// SPDX-License-Identifier: GPL-2.0-only
/*
 * A position is a thread, a time and an order among the steps of that time.
 * From the entry of parse(), going forward:
 *
 *	main   ... parse( read() scan() ) write() ...
 *	           ^      step   next   finish
 *
 * step goes to the nearest step, next passes over the insides of calls, and finish
 * goes to the end of the innermost call. Each works backward in the same way.
 */
#include "analysis/replay/replay.h"

#include <fnmatch.h>

#include "base/errno_name.h"

void replay_rewind(struct replay *replay, const struct thread *thread)
{
	const struct life *life = states_life(replay->timeline->states, thread);

	replay->at = (struct position){ thread, life ? life->start : replay->timeline->start, 0 };
}

static bool land(struct replay *replay, const struct thread *thread, const struct step *step)
{
	replay->at = (struct position){ thread, step->time, step->order };
	return true;
}

/* The thread's last step at or before the position; zeroes if there is none. */
static struct step latest_step(const struct replay *replay)
{
	const struct position *at = &replay->at;
	struct step step = {};

	series_get(steps_of(replay->steps, at->thread),
		   steps_until(replay->steps, at->thread, at->time, at->order) - 1, &step);
	return step;
}

/* The index of the thread's nearest step that way. Below 0 it wraps, and so names no step. */
static u64 neighbour(const struct replay *replay, const struct thread *thread,
		     enum replay_direction direction)
{
	const struct position *at = &replay->at;

	if (direction == FORWARD)
		return steps_until(replay->steps, thread, at->time, at->order);
	return steps_until(replay->steps, thread, at->time, at->order - !!at->order) - 1;
}

static bool move_to_depth(struct replay *replay, enum replay_direction direction, u32 deepest)
{
	const struct thread *thread = replay->at.thread;
	struct series *steps = steps_of(replay->steps, thread);
	struct step step;

	for (u64 i = neighbour(replay, thread, direction); series_get(steps, i, &step);
	     i += direction)
		if (step.depth <= deepest)
			return land(replay, thread, &step);
	return false;
}

bool replay_step(struct replay *replay, enum replay_direction direction)
{
	return move_to_depth(replay, direction, UINT32_MAX);
}

bool replay_next(struct replay *replay, enum replay_direction direction)
{
	return move_to_depth(replay, direction, latest_step(replay).depth);
}

bool replay_finish(struct replay *replay, enum replay_direction direction)
{
	struct step step = latest_step(replay);
	u64 entry = step.frame;

	if (!step.depth)
		return false;
	if (direction == FORWARD)
		return move_to_depth(replay, FORWARD, step.depth - 1);
	if (step.kind == STEP_CALL && step.order == replay->at.order)
		entry = step.link;
	return series_get(steps_of(replay->steps, replay->at.thread), entry - 1, &step) &&
	       land(replay, replay->at.thread, &step);
}

static bool names_symbol(const char *glob, const struct symbol *symbol)
{
	return symbol_has_name(symbol, glob) || !fnmatch(glob, symbol->name, 0);
}

static bool stops_at_syscall(const struct replay *replay, const struct breakpoint *breakpoint,
			     const struct thread *thread, const struct step *step)
{
	struct syscall_span span;

	if (!steps_syscall(replay->steps, thread, step, &span))
		return false;
	if (breakpoint->kind == BREAK_ERROR) {
		if (!syscall_span_failed(&span))
			return false;
		if (!fnmatch(breakpoint->glob, errno_name(span.ret), 0))
			return true;
	}
	return !fnmatch(breakpoint->glob,
			catalog_name(replay->timeline->catalog, thread->host, WL_EV_SYSCALL_NAME,
				     span.id),
			0);
}

static bool stops_at(const struct replay *replay, const struct breakpoint *breakpoint,
		     const struct thread *thread, const struct step *step)
{
	enum step_kind kind = breakpoint->kind == BREAK_PROBE ? STEP_PROBE : STEP_CALL;

	if (breakpoint->kind == BREAK_SYSCALL || breakpoint->kind == BREAK_ERROR)
		return stops_at_syscall(replay, breakpoint, thread, step);
	return step->kind == kind && !(step->flags & STEP_CUT) &&
	       names_symbol(breakpoint->glob, steps_symbol(replay->steps, step));
}

static bool is_nearer(const struct step *step, const struct position *than,
		      enum replay_direction direction)
{
	if (!than->thread)
		return true;
	if (step->time != than->time)
		return (step->time < than->time) == (direction == FORWARD);
	return (step->order < than->order) == (direction == FORWARD);
}

bool replay_continue(struct replay *replay, enum replay_direction direction,
		     const struct breakpoint *breakpoints, size_t count)
{
	struct position nearest = {};
	struct step step;

	for (guint t = 0; t < replay->threads->len; t++) {
		const struct thread *thread = replay->threads->pdata[t];
		struct series *steps = steps_of(replay->steps, thread);

		for (u64 i = neighbour(replay, thread, direction);
		     series_get(steps, i, &step) && is_nearer(&step, &nearest, direction);
		     i += direction)
			for (size_t b = 0; b < count; b++)
				if (stops_at(replay, &breakpoints[b], thread, &step))
					nearest =
						(struct position){ thread, step.time, step.order };
	}
	if (nearest.thread)
		replay->at = nearest;
	return nearest.thread;
}

bool replay_current(const struct replay *replay, struct step *step)
{
	*step = latest_step(replay);
	return step->order && step->order == replay->at.order;
}

bool replay_sleep(const struct replay *replay, struct interval *sleep)
{
	struct series *states = timeline_states(replay->timeline, replay->at.thread);
	u64 until = replay->at.time;
	struct syscall_span span;
	struct step step;

	if (replay_current(replay, &step) &&
	    steps_syscall(replay->steps, replay->at.thread, &step, &span))
		until = MAX(until, span.end - !!span.end);
	for (u64 i = series_count_until(states, until) - 1; series_get(states, i, sleep); i--)
		if (state_is_sleep(sleep->state))
			return true;
	return false;
}

GArray *replay_backtrace(const struct replay *replay)
{
	GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct step));
	struct series *steps = steps_of(replay->steps, replay->at.thread);
	struct step step = latest_step(replay);

	for (u64 entry = step.frame; series_get(steps, entry - 1, &step); entry = step.link)
		g_array_append_val(calls, step);
	return calls;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* A debugger's movements over a recording, in both directions. */
#ifndef ANALYSIS_REPLAY_REPLAY_H
#define ANALYSIS_REPLAY_REPLAY_H

#include "analysis/replay/moment.h"
#include "analysis/replay/steps.h"

enum replay_direction {
	BACKWARD = -1,
	FORWARD = 1
};

/* In place of a step's order: after every step of that time. */
#define BETWEEN_STEPS UINT64_MAX

struct position {
	const struct thread *thread;
	u64 time;
	u64 order; /* a step's; 0 is before every step of that time */
};

enum breakpoint_kind {
	BREAK_FUNCTION,
	BREAK_SYSCALL,
	BREAK_ERROR,
	BREAK_PROBE
};

struct breakpoint {
	enum breakpoint_kind kind;
	char *glob; /* for BREAK_ERROR, of the syscall's name or the error's */
};

/* The caller fills it, from a loaded timeline. */
struct replay {
	struct timeline *timeline;
	struct moments *moments;
	struct steps *steps;
	GPtrArray *threads; /* those in which breakpoints stop */
	struct position at; /* set first by replay_rewind() */
};

/* Goes to the start of the thread's life. */
void replay_rewind(struct replay *replay, const struct thread *thread);

/* Each of these returns false, and stays where it is, if there is nowhere to go. */
bool replay_step(struct replay *replay, enum replay_direction direction);
/* Passes over the insides of calls. */
bool replay_next(struct replay *replay, enum replay_direction direction);
/* To the return of the innermost call, or back to its entry. */
bool replay_finish(struct replay *replay, enum replay_direction direction);
/* To the nearest step, in any thread, that one of the breakpoints matches. */
bool replay_continue(struct replay *replay, enum replay_direction direction,
		     const struct breakpoint *breakpoints, size_t count);

/*
 * The sleep that matters here: the last one of the syscall that the replay stands on, or else
 * the one in progress or the latest before it.
 */
bool replay_sleep(const struct replay *replay, struct interval *sleep);

/* The step that it stands on; false between steps. */
bool replay_current(const struct replay *replay, struct step *step);
/* The STEP_CALL of each open call, innermost first. The caller frees the array. */
GArray *replay_backtrace(const struct replay *replay);

#endif

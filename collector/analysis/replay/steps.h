/* SPDX-License-Identifier: GPL-2.0-only */
/* The places at which a replay can stop, thread by thread. They spill like the timeline. */
#ifndef ANALYSIS_REPLAY_STEPS_H
#define ANALYSIS_REPLAY_STEPS_H

#include "analysis/calls/calls.h"
#include "analysis/timeline.h"

#define STEP_MAX_WORDS 6

enum step_kind {
	STEP_CALL,
	STEP_RETURN,
	STEP_SYSCALL,
	STEP_PROBE,
	STEP_FORK,
	STEP_EXEC,
	STEP_EXIT,
};

#define STEP_UNWOUND 0x1 /* left without returning */
#define STEP_CUT 0x2 /* no event says so: inherited, suspended, resumed or cut off */
#define STEP_SPAN_BEGIN 0x4 /* of a probe */
#define STEP_SPAN_END 0x8

struct step {
	u64 time;
	u64 order; /* tells steps of one time apart, across threads; from 1 */
	/* These count a thread's steps from 1, and are 0 for none. */
	u64 frame; /* the STEP_CALL of the innermost call that is open after this step */
	u64 link; /* a call: its caller's STEP_CALL; a return: its own */
	u64 subject; /* the index of a symbol, syscall or child thread; an exit's status */
	u32 kind; /* enum step_kind */
	u32 flags; /* STEP_* */
	u32 depth; /* how many calls are open after it */
	u32 text; /* for steps_text() */
	u32 nr_words; /* a call's arguments, or the value that it returned */
	u32 reserved;
	u64 words[STEP_MAX_WORDS];
};

struct steps;

/* Before the timeline, which keeps KEEP_SYSCALLS, is loaded. */
struct steps *steps_create(struct timeline *timeline, struct calls *calls);
void steps_destroy(struct steps *steps);

/* In order; NULL if there are none. */
struct series *steps_of(const struct steps *steps, const struct thread *thread);
/* How many of the thread's steps come at or before this place. */
u64 steps_until(const struct steps *steps, const struct thread *thread, u64 time, u64 order);

/* A probe's arguments, or an exec's command line. */
const char *steps_text(const struct steps *steps, const struct step *step);
/* Of a call, return or probe. */
const struct symbol *steps_symbol(const struct steps *steps, const struct step *step);
/* False unless the step is a syscall. */
bool steps_syscall(const struct steps *steps, const struct thread *thread, const struct step *step,
		   struct syscall_span *span);

#endif

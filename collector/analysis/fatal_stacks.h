/* SPDX-License-Identifier: GPL-2.0-only */
/* Where each process was when a signal ended it. */
#ifndef ANALYSIS_FATAL_STACKS_H
#define ANALYSIS_FATAL_STACKS_H

#include "analysis/timeline.h"

struct fatal_stack {
	const struct thread *thread;
	const struct stack *stack;
	u32 signal; /* as the thread got it: SIGKILL for most that dump no core */
};

struct fatal_stacks;

/* Before the timeline is loaded. */
struct fatal_stacks *fatal_stacks_create(struct timeline *timeline);
void fatal_stacks_destroy(struct fatal_stacks *stacks);

/* NULL unless the process died of a signal, and its stack was taken. */
const struct fatal_stack *fatal_stack_of(const struct fatal_stacks *stacks,
					 const struct process *process);

#endif

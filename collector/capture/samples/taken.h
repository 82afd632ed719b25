/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts together the records in which the kernel gives one thread's stacks. */
#ifndef CAPTURE_SAMPLES_TAKEN_H
#define CAPTURE_SAMPLES_TAKEN_H

#include <wakeline/sampling.h>

#include "symbols/unwind.h"
#include "trace/event.h"

/* A thread at one instant. */
struct taken_stacks {
	u32 pid; /* left to the caller */
	u32 tid;
	u64 time;
	enum wl_occasion occasion;

	u32 kernel_depth;
	u64 kernel[WL_MAX_KERNEL_DEPTH]; /* innermost first */

	bool has_user_stack; /* if not, the rest means nothing */
	bool has_moved_on; /* the user stack had changed before it was read: only ip and sp hold */
	u64 registers[WL_NR_REGISTERS];
	u64 stack_end; /* 0 if it is not known */
	u64 thread_pointer;
	struct stack_copy copies[2]; /* as in struct unwind_state */
};

struct stack_parts;

struct stack_parts *stack_parts_create(void);
void stack_parts_destroy(struct stack_parts *parts);

/* Takes a kernel_stack, a stack_page or a sched_process_exec. */
void stack_parts_add(struct stack_parts *parts, const struct event *ev);
/* Takes the stacks_taken that ends them. NULL if there is nothing; else valid until the next call. */
struct taken_stacks *stack_parts_finish(struct stack_parts *parts, const struct event *ev);
/* Drops the parts from before this time, whose end never came. */
void stack_parts_expire(struct stack_parts *parts, u64 time);

#endif

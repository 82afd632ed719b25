/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns a process's return addresses and stack memory into a stack id. Only
 * the frames' symbols reach the file. For the thread that drains.
 */
#ifndef CAPTURE_STACKS_H
#define CAPTURE_STACKS_H

#include "symbols/unwind.h"

#define MAX_STACK_DEPTH 128

struct capture;
struct stacks;

struct stack_request {
	u32 pid;
	u64 time;
	const u64 *return_addresses; /* frames that are known already, innermost first */
	u32 depth;
	struct unwind_state *rest; /* where to go on from, or NULL */
	bool skip_first; /* the frame that rest is in is of no interest */
	/* Optional: each return address of the rest, with NULL if no code is there. */
	void (*learn)(void *context, u64 return_address, const struct unwind_rule *rule);
	void *context;
};

struct stacks *capture_stacks(struct capture *capture);

/* The stack's definition has been emitted. 0 if it has no frame. */
u32 stacks_id(struct stacks *stacks, const struct stack_request *request);

/* NULL if the image's table has none. It lives as long as the capture. */
const struct unwind_rule *stacks_rule(struct stacks *stacks, struct image *image, u64 address);

#endif

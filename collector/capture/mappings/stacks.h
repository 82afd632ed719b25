/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns a process's return addresses and stack memory into a stack id. Only
 * the frames' symbols reach the file. For the thread that drains.
 */
#ifndef CAPTURE_MAPPINGS_STACKS_H
#define CAPTURE_MAPPINGS_STACKS_H

#include "symbols/unwind.h"

#define MAX_STACK_DEPTH 128 /* of allocations, and of --stacks */
#define MAX_SAMPLED_DEPTH 2048

struct capture;
struct stacks;

/* Symbol ids, innermost first. It is large: set only depth and truncated at first. */
struct frames {
	u32 depth;
	bool truncated;
	u64 symbols[MAX_SAMPLED_DEPTH];
};

static inline void frames_add(struct frames *frames, u32 symbol)
{
	if (frames->depth < MAX_SAMPLED_DEPTH)
		frames->symbols[frames->depth++] = symbol;
	else
		frames->truncated = true;
}

struct stack_request {
	u32 pid;
	u64 time;
	const u64 *return_addresses; /* frames that are known already, innermost first */
	u32 depth;
	struct unwind_state *rest; /* where to go on from, if anywhere */
	bool is_cut; /* with no rest: the thread has more frames than these */
	/* Optional: each return address of the rest, with NULL if no code is there. */
	void (*learn)(void *context, u64 return_address, const struct unwind_rule *rule);
	void *context;
};

struct stacks *capture_stacks(struct capture *capture);

/* For a copy that the kernel made on a sigaltstack: adds the stack that the signal interrupted. */
void stacks_add_interrupted(struct stacks *stacks, u32 tid, struct unwind_state *state);

/* The stack's definition has been emitted. 0 if it has no frame. */
u32 stacks_id(struct stacks *stacks, const struct stack_request *request);

/* The same for frames that are named already. */
u32 stacks_define(struct stacks *stacks, const struct frames *frames);

/* Changes whenever an address of some process may have got another meaning: for caches. */
u64 stacks_generation(struct stacks *stacks, u64 time);

/* In inlined code, the u32 symbols that stand for an address, innermost first. Else NULL. */
const GArray *stacks_inlined(struct stacks *stacks, struct image *image, u64 address);

/* At a return address, or an interrupted one; NULL if there is none. It lives as long as the capture. */
const struct unwind_rule *stacks_rule(struct stacks *stacks, struct image *image, u64 ip,
				      bool after_call);

#endif

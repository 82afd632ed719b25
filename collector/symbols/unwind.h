/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From a frame to its caller, on a copy of the stack. libdw reads .eh_frame and
 * works out the rule for an address; a rule is kept, and applying it is cheap.
 */
#ifndef SYMBOLS_UNWIND_H
#define SYMBOLS_UNWIND_H

#include <arch/unwind.h>

#include "symbols/image.h"

struct unwind_state {
	u64 registers[NR_UNWIND_REGISTERS];
	u32 known; /* a bit for each */
	bool interrupted; /* the ip is the next instruction's, not a return address */
	u64 link; /* where that innermost frame returns to, if a register says; else 0 */

	const u8 *stack;
	u64 stack_address;
	size_t stack_size;
};

/* What most frames need: one register, and two offsets. */
struct plain_rule {
	u8 base; /* UNWIND_SP or UNWIND_BP */
	u32 cfa_offset; /* the return address lies just below that */
	u32 bp_below_cfa; /* 0 if the register is unchanged */
};

struct unwind_rule;

/* NULL if the table has nothing for this address. Free it with unwind_rule_destroy(). */
struct unwind_rule *unwind_rule_create(struct image *image, u64 address);
void unwind_rule_destroy(struct unwind_rule *rule);
/* For code without a table, such as a JIT compiler's or Go's. */
const struct unwind_rule *unwind_rule_frame_pointer(void);

bool unwind_rule_is_outermost(const struct unwind_rule *rule);
bool unwind_rule_is_plain(const struct unwind_rule *rule, struct plain_rule *plain);

/* At an interrupted instruction, from the kernel's order of registers. */
void unwind_start(struct unwind_state *state, const u64 registers[WL_NR_REGISTERS],
		  const void *stack, size_t size);
/* At a return address. */
void unwind_resume(struct unwind_state *state, u64 ip, u64 sp, u64 bp, const void *stack,
		   size_t size);
/* False if there is no caller, or the copy does not reach it. */
bool unwind_step(struct unwind_state *state, const struct unwind_rule *rule);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* An unwind rule for code that has no table, from its instructions. See arch/NAME/code_rule.c. */
#ifndef SYMBOLS_CODE_RULE_H
#define SYMBOLS_CODE_RULE_H

#include "symbols/unwind.h"

/*
 * address is the next instruction that the frame will run. False if no way from there to a
 * return was found.
 */
bool arch_rule_from_code(struct image *image, u64 address, bool after_call,
			 struct plain_rule *rule);

/* Whether a signal handler returns to this code, and where the interrupted registers are then. */
bool arch_signal_return(struct image *image, u64 address, struct saved_context *context);

#endif

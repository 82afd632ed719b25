/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies of the current task's user registers and stack, which the collector unwinds. */
#ifndef MODULE_STACK_H
#define MODULE_STACK_H

#include "session.h"

/* The size of a copy that has at most limit bytes of stack. Neither function sleeps. */
u32 stack_copy_size(const struct pt_regs *regs, u32 limit);
void stack_copy(void *to, const struct pt_regs *regs, u32 size);

/* If sp is on the thread's sigaltstack, the record of the stack that the signal interrupted. */
void write_interrupted_stack(struct session *s, u64 sp, u32 tid);

/* The record of a task that is going to sleep. */
void write_sleep_stack(struct session *s, u32 tid);

#define REGISTERS_SIZE (WL_NR_REGISTERS * sizeof(u64))

#endif

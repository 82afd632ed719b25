/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From a handler on a sigaltstack to the stack that its signal interrupted. The kernel
 * saved the registers in a struct ucontext near the top, behind a copy of the bounds:
 *
 *	start + size ->	floating-point state, of a size that depends on the processor
 *			struct ucontext: ... start, flags, size ... the interrupted sp
 *	sp ->		the handler's frames
 *
 * A false match gives no false frame: the collector unwinds through the real context, and
 * then only finds that it has no copy of the place which that names.
 */
#ifndef WAKELINE_HOOKS_SIGNAL_STACK_H
#define WAKELINE_HOOKS_SIGNAL_STACK_H

#include <arch/registers.h>
#include <wakeline/hooks/task.h>

#define CONTEXT_STACK_START 16
#define CONTEXT_STACK_SIZE 32
#define CONTEXT_ALIGNMENT 16
#define MAX_SIGNAL_FRAME 16384
#define SEARCH_STEP 512
#define GUARD_PAGE 4096

/* Looks at one step's places from this one downwards. The verifier follows every round of a loop. */
u64 find_signal_context(u64 place, u64 start, u64 size);
noinline u64 find_signal_context(u64 place, u64 start, u64 size)
{
	u64 word;

	for (int i = 0; i < SEARCH_STEP / CONTEXT_ALIGNMENT; i++, place -= CONTEXT_ALIGNMENT) {
		if (read_user(&word, place + CONTEXT_STACK_START, sizeof(word)))
			return 0;
		if (word == start && !read_user(&word, place + CONTEXT_STACK_SIZE, sizeof(word)) &&
		    word == size)
			return place;
	}
	return 0;
}

/* Where the frames of the interrupted code begin; 0 if that is not known. */
static __always_inline u64 find_interrupted_frames(u64 sp, u64 start, u64 size)
{
	u64 place = (start + size - WL_CONTEXT_SP) & -CONTEXT_ALIGNMENT, context = 0, word;

	for (int i = 0; i < MAX_SIGNAL_FRAME / SEARCH_STEP && !context && place > sp; i++) {
		context = find_signal_context(place, start, size);
		place -= SEARCH_STEP;
	}
	if (!context || read_user(&word, context + WL_CONTEXT_SP, sizeof(word)))
		return 0;
	sp = word;
	/* After a stack overflow, it is in the guard page. */
	if (read_user(&word, sp, 1))
		sp = (sp + GUARD_PAGE) & -GUARD_PAGE;
	return read_user(&word, sp, 1) ? 0 : sp;
}

#endif

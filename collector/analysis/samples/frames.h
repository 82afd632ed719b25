/* SPDX-License-Identifier: GPL-2.0-only */
/* Which of a user stack's frames mean something to whoever wrote the program. */
#ifndef ANALYSIS_SAMPLES_FRAMES_H
#define ANALYSIS_SAMPLES_FRAMES_H

#include "trace/catalog.h"

/* The higher, the more its name says of what the program is doing. */
enum frame_rank {
	RANK_UNNAMED,
	RANK_PLUMBING, /* the C library, and the parts of a runtime that only pass a call on */
	RANK_NATIVE,
	RANK_MANAGED_LIBRARY, /* Python, Java or JavaScript that comes with the runtime */
	RANK_MANAGED,
};

enum frame_rank frame_rank(const struct symbol *frame);

/* The binary that interprets the stack's Python frames; NULL if it has none. */
const struct binary *stack_interpreter(const struct stack *stack);

/* Whose own time a sample is: the innermost frame's, unless that is only interpreting Python. */
const struct symbol *frame_running(const struct stack *stack);
/* The one by which the stack is best known; NULL if none has a name worth showing. */
const struct symbol *frame_known_as(const struct stack *stack);
/* The next one outwards that is another function, and says as much; NULL if there is none. */
const struct symbol *frame_caller(const struct stack *stack, const struct symbol *frame);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* One call stack, as text and as JSON. */
#ifndef OUTPUT_CALLS_STACK_FRAMES_H
#define OUTPUT_CALLS_STACK_FRAMES_H

#include "output/format/json.h"
#include "trace/catalog.h"

/* A line for each of the innermost frames, then how many are left. */
void stack_frames_print(const struct stack *stack, u32 most);
/* The members "frames" and "locations". stack may be NULL. */
void stack_frames_json(struct json *json, const struct stack *stack);

#endif

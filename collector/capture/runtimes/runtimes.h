/* SPDX-License-Identifier: GPL-2.0-only */
/* What the unwinder needs to know of the language runtimes in a process. */
#ifndef CAPTURE_RUNTIMES_RUNTIMES_H
#define CAPTURE_RUNTIMES_RUNTIMES_H

#include "capture/runtimes/python_frames.h"

struct runtimes;

struct runtimes *capture_runtimes(struct capture *capture);

/* A stack has a frame in this file. With -a, that is how most processes' runtimes are found. */
void runtimes_meet(struct runtimes *runtimes, u32 pid, struct image *image, u64 bias);
/* A stack has a frame in generated code. Returns whether the frame pointer leads to its caller. */
bool runtimes_meet_jit(struct runtimes *runtimes, u32 pid, u64 time);

/* The thread's Python frames at that instant, or NULL. */
const struct python_stack *runtimes_python_stack(struct runtimes *runtimes,
						 const struct taken_stacks *taken);
/* As python_frames_symbol(). */
u32 runtimes_python_symbol(struct runtimes *runtimes, const struct wl_python_frame *frame);

#endif

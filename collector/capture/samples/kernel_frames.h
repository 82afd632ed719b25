/* SPDX-License-Identifier: GPL-2.0-only */
/* Kernel stacks, as names. Their addresses go no further than this. */
#ifndef CAPTURE_SAMPLES_KERNEL_FRAMES_H
#define CAPTURE_SAMPLES_KERNEL_FRAMES_H

#include "capture/capture.h"
#include "capture/samples/taken.h"

struct kernel_frames;

struct kernel_frames *kernel_frames_create(struct capture *capture);
void kernel_frames_destroy(struct kernel_frames *kernel);

/* The stack's definition has been emitted. 0 if it has no frame. */
u32 kernel_frames_stack(struct kernel_frames *kernel, const struct taken_stacks *taken);

#endif

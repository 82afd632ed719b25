/* SPDX-License-Identifier: GPL-2.0-only */
/* From a copy of a thread's user stack to the id of its frames. */
#ifndef CAPTURE_SAMPLES_USER_FRAMES_H
#define CAPTURE_SAMPLES_USER_FRAMES_H

#include "capture/capture.h"
#include "capture/samples/taken.h"

/* A frame that the unwinder found. Its locals lie from its sp up to the next frame's. */
struct native_frame {
	u64 address; /* of an instruction; for a return address, the byte before */
	u64 sp;
	struct image *image; /* NULL if the code is in no file */
	u64 bias;
	u32 symbol;
	const GArray *inlined; /* if it is in inlined code, the u32 symbols to use instead */
};

struct user_frames;

struct user_frames *user_frames_create(struct capture *capture);
void user_frames_destroy(struct user_frames *user);

/* The stack's definition has been emitted. 0 if it has no frame. */
u32 user_frames_stack(struct user_frames *user, const struct taken_stacks *taken);

#endif

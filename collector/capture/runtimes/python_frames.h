/* SPDX-License-Identifier: GPL-2.0-only */
/* From the kernel's records of Python frames to their symbols. */
#ifndef CAPTURE_RUNTIMES_PYTHON_FRAMES_H
#define CAPTURE_RUNTIMES_PYTHON_FRAMES_H

#include <wakeline/runtimes.h>

#include "capture/mappings/mappings.h"
#include "capture/samples/taken.h"

struct python_stack {
	GArray *frames; /* struct wl_python_frame */
	enum wl_python_ending ending;
};

struct python_frames;

struct python_frames *python_frames_create(struct mappings *mappings);
void python_frames_destroy(struct python_frames *python);

/* Takes a python_stack or a python_code. */
void python_frames_add(struct python_frames *python, const struct event *ev);
/* The frames that the kernel read at that instant, or NULL. Valid until the next call of any kind. */
const struct python_stack *python_frames_take(struct python_frames *python,
					      const struct taken_stacks *taken);
/* The same for a thread that sleeps on, whose frames are read now. */
const struct python_stack *python_frames_read(struct python_frames *python,
					      const struct taken_stacks *taken,
					      const struct wl_python *layout);

/* Its definition has been emitted. 0 for a frame that is the interpreter's own. */
u32 python_frames_symbol(struct python_frames *python, const struct wl_python_frame *frame);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes what exists already, so that a late attach reads like a recording from the launch. */
#ifndef CAPTURE_SCOPE_RUNDOWN_H
#define CAPTURE_SCOPE_RUNDOWN_H

#include "capture/capture.h"

/* Its command line, and each thread's name, state and unfinished syscall. */
void rundown_threads(struct capture *capture, u32 pid);
/* The command that is about to run. */
void rundown_command(struct capture *capture);
void rundown_process_list(struct capture *capture, bool at_end);

void rundown_descriptors(struct capture *capture, u32 pid);
/* The id of what a descriptor refers to, or 0 if /proc cannot tell. */
u64 rundown_object_id(u32 pid, u32 fd);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Recording from inside the command, through the preloaded library. */
#ifndef CAPTURE_INPROCESS_INPROCESS_H
#define CAPTURE_INPROCESS_INPROCESS_H

#include "capture/capture.h"

struct heap_log;

/* Why the dynamic loader will not put the library into this file's process, or NULL. */
const char *inprocess_obstacle(const struct command *command);

/* In plan(): the command's allocations go to this log. program may be NULL, for all. */
int inprocess_want_heap(struct capture *capture, struct heap_log *log, const char *program);

/* Whether the process is the command or descends from it, and the library is in use. */
bool inprocess_covers(struct capture *capture, u32 pid);

/* Uprobes watch its heap, so it is no loss if it does not load the library. */
void inprocess_heap_is_probed(struct capture *capture, u32 pid);

#endif

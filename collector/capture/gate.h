/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Holds a process as it opens or executes a file, with fanotify. Unlike a
 * stopped process it goes on by itself if the collector dies.
 */
#ifndef CAPTURE_GATE_H
#define CAPTURE_GATE_H

#include "base/base.h"

struct gate;

/*
 * arrived() runs in the gate's own thread, never for the collector itself. fd is
 * the file. The process waits until gate_release(), from any thread.
 */
int gate_create(void (*arrived)(void *context, struct gate *gate, u32 pid, int fd), void *context,
		struct gate **result);
void gate_destroy(struct gate *gate);
void gate_release(struct gate *gate, int fd);

/* Whoever opens or executes this file; or no longer. */
int gate_hold_opens(struct gate *gate, int fd);
void gate_forget(struct gate *gate, int fd);
/* Whoever executes a file in this directory, or anywhere in its file system. */
int gate_hold_execs(struct gate *gate, const char *directory, bool whole_file_system);

#endif

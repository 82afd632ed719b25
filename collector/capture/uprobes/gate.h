/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Holds a process as it opens or executes a file, with fanotify. The gate fails
 * open: whatever becomes of the collector, the process goes on, and is never refused.
 */
#ifndef CAPTURE_UPROBES_GATE_H
#define CAPTURE_UPROBES_GATE_H

#include "base/base.h"

struct gate;

struct gate_request {
	u64 id;
	u32 pid;
	int fd; /* the file */
	bool is_exec;
};

/*
 * Runs in the gate's own thread and must not wait. False lets the process go at
 * once. After true it waits for gate_release(), from any thread, or for a time limit.
 */
typedef bool (*gate_fn)(void *context, const struct gate_request *request);

int gate_create(gate_fn arrived, void *context, struct gate **result);
/* Lets everybody go. arrived() is not called again, but gate_release() may still be. */
void gate_shut_down(struct gate *gate);
void gate_destroy(struct gate *gate);
void gate_release(struct gate *gate, const struct gate_request *request);
/* How many processes have gone on without the collector's word. */
u64 gate_missed(const struct gate *gate);

/* Whoever executes this file, and with opens also whoever opens it; or nobody any longer. */
int gate_hold_file(struct gate *gate, int fd, bool opens);
void gate_forget_file(struct gate *gate, int fd);
/* Whoever executes a file in this directory, or anywhere in its file system. */
int gate_hold_execs(struct gate *gate, const char *directory, bool whole_file_system);

#endif

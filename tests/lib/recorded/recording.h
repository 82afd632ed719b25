/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests of recording: a program that does as it is told, and questions to a trace. */
#ifndef TESTS_RECORDING_H
#define TESTS_RECORDING_H

#include "helpers.h"

struct puppet {
	struct child *child;
	const char *pid;
	int commands;
};

/* path is a copy of the puppet workload, or NULL for the workload itself. */
struct puppet *puppet_start(const char *path);
/* A command that ends up executing a puppet. */
struct puppet *puppet_adopt(struct child *child);
/* Waits until it is done. Returns all of its output so far. */
char *puppet_do(struct puppet *puppet, const char *command);

/* Sessions are registered in the scratch directory from here on. */
void use_private_sessions(void);

/* To be read event by event, with trace/trace.h. */
struct trace *open_trace(const char *path);
/* The calls of one syscall in a trace, by all threads. */
int64_t syscall_count(const char *trace, const char *name);
/* The events with this name, as dump --json gives them. */
json_t *events_named(const char *trace, const char *name);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Helper processes. Whatever other programs wait for must go on when the
 * collector is stopped or killed, which a thread would not. A helper is this
 * same binary under another name, in a session of its own, with one socket to
 * the collector.
 */
#ifndef CAPTURE_UPROBES_HELPER_H
#define CAPTURE_UPROBES_HELPER_H

#include "base/base.h"

struct helper_program {
	const char *name; /* as ps shows it */
	void (*run)(int socket, pid_t collector);
};

DECLARE_REGISTRY(helpers, struct helper_program);
#define REGISTER_HELPER(name) REGISTER(helpers, struct helper_program, name)

struct helper {
	pid_t pid;
	int socket;
};

/* Each helper defines its own types. */
struct helper_message {
	u32 type;
	u32 pid;
	u64 value;
};

/* For main(): if this process was started as a helper, runs that and returns true. */
bool helper_run_if_named(const char *argv0);

/* Returns once the helper is running. */
int helper_start(const struct helper_program *program, struct helper *helper);
/* Closes the socket and waits for the helper's exit. */
void helper_wait(struct helper *helper);

/* fd goes along unless it is -1. flags are send()'s. */
bool helper_send(int socket, struct helper_message message, int fd, int flags);
/* False if the other side has gone. *fd is -1 if none came, or there was no room for it. */
bool helper_receive(int socket, struct helper_message *message, int *fd);

#endif

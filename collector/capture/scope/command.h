/* SPDX-License-Identifier: GPL-2.0-only */
/* The command of a recording: found, forked and held, then let go. */
#ifndef CAPTURE_SCOPE_COMMAND_H
#define CAPTURE_SCOPE_COMMAND_H

#include <signal.h>
#include <sys/resource.h>

#include "capture/capture.h"

void command_init(struct command *command);
/* Fills in path, account and environment. user may be NULL. */
int command_prepare(struct command *command, char **argv, const char *user);
void command_release(struct command *command);

/* What the collector changes for itself, as it was before: the command gets it back. */
struct inheritance {
	sigset_t blocked;
	bool ignores_children;
	struct rlimit files;
};

/* Forks a child that waits for command_execute(), and exits if that never comes. */
int command_fork(struct command *command, const struct inheritance *inheritance);
/* Lets the child execute, and fails if it could not. */
int command_execute(const struct command *command);
/* Sets its status, if it has exited. */
void command_reap(struct command *command);

/* The status for a shell: the exit code, or 128 + the signal. */
int shell_status(int wait_status);

#endif

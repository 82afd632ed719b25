/* SPDX-License-Identifier: GPL-2.0-only */
/* The command of a recording: found, forked and held, then let go. */
#ifndef CAPTURE_COMMAND_H
#define CAPTURE_COMMAND_H

#include <signal.h>

#include "capture/capture.h"

/* Fills in path, account and environment. user may be NULL. */
int command_prepare(struct command *command, char **argv, const char *user);
void command_release(struct command *command);

/*
 * Forks a child that waits on *gate, and exits if that is closed. It gets
 * these signal settings, which are those that the collector was started with.
 */
int command_fork(struct command *command, const sigset_t *mask, bool ignores_children, int *gate);
/* Lets the child execute, and fails if it could not. */
int command_execute(const struct command *command, int gate);

/* The status for a shell: the exit code, or 128 + the signal. */
int shell_status(int wait_status);

#endif

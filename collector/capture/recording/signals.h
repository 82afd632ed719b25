/* SPDX-License-Identifier: GPL-2.0-only */
/* The collector's signals. They arrive on a descriptor, so that no handler interrupts a pass. */
#ifndef CAPTURE_RECORDING_SIGNALS_H
#define CAPTURE_RECORDING_SIGNALS_H

#include "capture/scope/command.h"

struct signals {
	struct capture *capture; /* NULL until they are taken */
	int fd;
	bool ask_to_stop;
	bool from_terminal; /* so the command got that signal too */
};

/* Puts the settings that it replaces in inheritance. */
int signals_take(struct signals *signals, struct capture *capture, struct inheritance *inheritance);
void signals_release(struct signals *signals);

/* Sleeps until the command has exited, or a new signal says not to wait for it. */
void signals_await_command(struct signals *signals);

#endif

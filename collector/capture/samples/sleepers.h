/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the user stack of a thread that is asleep, without stopping or waking it. */
#ifndef CAPTURE_SAMPLES_SLEEPERS_H
#define CAPTURE_SAMPLES_SLEEPERS_H

#include "capture/samples/taken.h"

/* Sets the first copy, in room for WL_MAX_OWN_STACK bytes. Without the right to, it stays empty. */
void sleeper_read_stack(struct taken_stacks *taken, u8 *room);

/* Whether it is still in the sleep with this number, so that what was read of it is true. */
bool sleeper_has_not_woken(u32 tid, u64 sleeps);

#endif

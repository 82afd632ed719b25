/* SPDX-License-Identifier: GPL-2.0-only */
/* The probes in the scheduler of one Go program, and what their hits mean. */
#ifndef CAPTURE_GOROUTINES_SCHEDULER_H
#define CAPTURE_GOROUTINES_SCHEDULER_H

#include "capture/uprobes/uprobes.h"

struct go_scheduler;

/* An error's message says why the program cannot be followed. */
int go_scheduler_create(struct image *image, struct go_scheduler **result);
void go_scheduler_destroy(struct go_scheduler *scheduler);

const struct uprobe_site *go_scheduler_sites(const struct go_scheduler *scheduler, u32 *count);

/*
 * Sets the event's type and fields, with the address of the goroutine's record in place of its
 * number. False if the hit means nothing.
 */
bool go_scheduler_event(struct go_scheduler *scheduler, const struct uprobe_hit *hit,
			struct event *ev);

#endif

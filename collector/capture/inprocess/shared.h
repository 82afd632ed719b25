/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the collector gives a command that runs with the preloaded library: the
 * shared region, and the library itself as a file.
 */
#ifndef CAPTURE_INPROCESS_SHARED_H
#define CAPTURE_INPROCESS_SHARED_H

#include "capture/capture.h"
#include "preload/region.h"

struct shared {
	struct shared_region *region;
	u64 largest_ring;
	int doorbell_fd; /* an eventfd, readable when a writer has rung */

	/* private */
	int id;
	u64 token;
	char *directory; /* of the library */
	GThread *listener;
	int stopping;
};

/* Also puts both into the command's environment. */
int shared_create(struct command *command, u64 largest_ring, struct shared **result);
void shared_destroy(struct shared *shared);

/* Before the command runs. */
int shared_open(struct shared *shared, const struct region_settings *settings, bool with_heap);
/* Tells processes that live on to stop writing, and gives the rings' memory back. */
void shared_close(struct shared *shared);

#endif

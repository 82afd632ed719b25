/* SPDX-License-Identifier: GPL-2.0-only */
/* What a thread was waiting in and for, by name. */
#ifndef ANALYSIS_WAITS_H
#define ANALYSIS_WAITS_H

#include "analysis/disks.h"
#include "analysis/path.h"

enum wait_kind {
	WAIT_OTHER,
	WAIT_FILE,
	WAIT_PAGE_FAULT,
	WAIT_CHANNEL, /* a pipe or a socket */
	WAIT_FUTEX,
	WAIT_CHILD,
};

/* Each text is NULL if unknown. Texts are interned, so equal ones are one pointer. */
struct wait {
	enum wait_kind kind;
	const char *function; /* the innermost of the program's own, where that can be told */
	const char *syscall;
	const char *object; /* a path, "tcp A > B", "pipe:7", "futex cache", "child cc1/12" */
};

/* " in function > syscall(object)", or as much of it as is known. */
void wait_append(GString *text, const struct wait *wait);

/* A segment's own thread: only a function, unless it is asleep. */
void segment_wait(struct paths *paths, const struct segment *segment, struct wait *wait);
/* Its waiter's wait; false if it has no waiter. */
bool segment_waiter_wait(struct paths *paths, const struct segment *segment, struct wait *wait);

/* The name of the interrupt that ended the segment's sleep; NULL if none is known. */
const char *segment_interrupt(struct paths *paths, const struct segment *segment);

/* Parts of a disk segment. What is left of it passed before the request was made. */
struct disk_wait {
	const char *device;
	u64 queued_ns;
	u64 service_ns;
	struct disk_share ahead[DISK_AHEAD_THREADS]; /* without their bytes */
};

/* False if no request is known to have ended the segment's sleep. */
bool segment_disk_wait(struct paths *paths, const struct segment *segment, struct disk_wait *wait);

#endif

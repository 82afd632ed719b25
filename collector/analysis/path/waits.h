/* SPDX-License-Identifier: GPL-2.0-only */
/* What a thread was waiting in and for, by name. */
#ifndef ANALYSIS_PATH_WAITS_H
#define ANALYSIS_PATH_WAITS_H

#include "analysis/io/disks.h"
#include "analysis/path/path.h"

enum wait_kind {
	WAIT_OTHER,
	WAIT_FILE,
	WAIT_PAGE_FAULT,
	WAIT_CHANNEL, /* a pipe or a socket */
	WAIT_FUTEX,
	WAIT_CHILD,
	WAIT_JOIN, /* for a thread of its own process to end */
	WAIT_PARKED, /* a goroutine's; its address is an enum wl_go_why */
	NR_WAIT_KINDS
};

/* What is waited for. Members that the kind does not use, or that are unknown, are zero. */
struct wait_object {
	enum wait_kind kind;
	const char *name; /* of a file or a channel, as the trace gives it */
	const struct thread *thread; /* the child, or the one that is joined */
	const struct process *process; /* whose futex it is */
	u64 address;
};

/* Each name is NULL if unknown. Names are interned, so equal ones are one pointer. */
struct wait {
	const char *function; /* the innermost of the program's own, where that can be told */
	const char *syscall;
	struct wait_object object;
	const struct full_stack *stack; /* it tells no two waits apart */
};

static inline bool wait_objects_equal(const struct wait_object *a, const struct wait_object *b)
{
	return a->name == b->name && a->address == b->address && a->thread == b->thread &&
	       a->process == b->process &&
	       (a->kind == WAIT_PAGE_FAULT) == (b->kind == WAIT_PAGE_FAULT);
}

/* The segment's thread or, for a goroutine, the thread that it was on or had last been on. */
const struct thread *segment_carrier(struct paths *paths, const struct segment *segment);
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

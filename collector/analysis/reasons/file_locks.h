/* SPDX-License-Identifier: GPL-2.0-only */
/* Who tried for a lock on a file in vain, and who let go of it. graph/locks.c makes links of it. */
#ifndef ANALYSIS_REASONS_FILE_LOCKS_H
#define ANALYSIS_REASONS_FILE_LOCKS_H

#include "analysis/reasons/reasons.h"

/* The variants of the evidence, whose name is the file's. With no holder, values[0] may be its pid. */
enum file_lock_wait {
	FILE_LOCK_BLOCKS,
	FILE_LOCK_POLLS,
};

/* A try that failed, or else the actor's first use of the same file after it has slept. */
struct lock_try {
	u64 time;
	u32 object;
	u32 failed;
	u32 hold; /* as in the event; 0 if unknown */
	u32 holder_pid;
	u32 holder; /* a thread's index, or NO_INDEX */
	u32 holder_is_process; /* it only stands for that: which thread took the lock is unknown */
};

struct lock_release {
	u64 time;
	u32 actor;
	u32 reserved;
};

struct file_locks;

/* Joins the timeline's pass. */
struct file_locks *file_locks_create(struct timeline *timeline, struct reasons *reasons);
void file_locks_destroy(struct file_locks *locks);

/* NULL if there are none. */
struct series *file_locks_tries(const struct file_locks *locks, u32 actor);
/* The end of the hold that this try had met; false if the trace does not have it. */
bool file_locks_release(const struct file_locks *locks, u16 host, const struct lock_try *try,
			struct lock_release *release);

/* Whether it is a flock() or an fcntl() that sleeps until it has a lock. */
bool syscall_awaits_file_lock(const struct syscall_traits *traits, const struct syscall_span *span);

#endif

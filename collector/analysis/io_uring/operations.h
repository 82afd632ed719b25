/* SPDX-License-Identifier: GPL-2.0-only */
/* io_uring's operations, as the syscalls that an event loop would have made in their place. */
#ifndef ANALYSIS_IO_URING_OPERATIONS_H
#define ANALYSIS_IO_URING_OPERATIONS_H

#include "analysis/timeline.h"

struct uring_poll {
	struct syscall_span span; /* ret is 0 if a timer ran out */
	bool slept;
};

/* The thread is the program's own, even where one of the kernel's did the work for it. */
struct uring_listener {
	/*
	 * kind is SYSCALL_WRITE, SYSCALL_CLOSE, SYSCALL_CONNECT, or SYSCALL_OTHER for a time-out or
	 * other work on a file. Only the start is known. If another thread submits it while
	 * this one waits, waiting_since is when that began, and else 0.
	 */
	void (*began)(void *context, const struct thread *thread, enum syscall_kind kind,
		      const struct syscall_span *span, u64 waiting_since);
	/* Follows each of those, before anything else that the thread does. */
	void (*issued)(void *context, const struct thread *thread, const struct syscall_span *span);
	/* The result of one that was issued with SYSCALL_GOES_ON. */
	void (*written)(void *context, const struct thread *thread,
			const struct syscall_span *span);

	void (*polled)(void *context, const struct thread *thread, const struct uring_poll *poll);
	/* kind is SYSCALL_ACCEPT, SYSCALL_READ, or SYSCALL_RECEIVE for one that only peeks. */
	void (*received)(void *context, const struct thread *thread, enum syscall_kind kind,
			 const struct syscall_span *span);
	/* Whether a write to this object may be due to completions that it has not been told of. */
	bool (*needs_news)(void *context, const struct thread *thread, u32 object);
	void *context;
};

struct uring_operations;

/* Before the listener asks the timeline for syscalls: operations end before those do. */
struct uring_operations *uring_operations_create(struct timeline *timeline,
						 const struct uring_listener *listener);
/* And this after: what completed during an epoll_wait() is read once that is over. */
void uring_operations_follow_polls(struct uring_operations *ops);
void uring_operations_destroy(struct uring_operations *ops);

#endif

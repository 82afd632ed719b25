/* SPDX-License-Identifier: GPL-2.0-only */
/* Who wrote what each thread read, and which of its reads led to each of its writes. */
#ifndef ANALYSIS_MESSAGES_H
#define ANALYSIS_MESSAGES_H

#include "analysis/lanes.h"
#include "analysis/syscall_kinds.h"
#include "analysis/timeline.h"

/*
 * The thread turned to this data from another request, or from being idle. What
 * it did before the data arrived has no bearing on what it did with it.
 */
#define RECEIPT_TURN 0x1
#define RECEIPT_BLOCKED 0x2 /* it slept in the read itself */

/* A read that was a turn, or that the thread had slept for. Others are not kept. */
struct receipt {
	u64 time; /* of its return */
	struct message message;
	u32 object;
	u32 flags; /* RECEIPT_* */
};

/* A write that has a cause. */
struct dispatch {
	u64 start;
	u64 end;
	struct receipt_ref cause;
	u32 flags; /* MESSAGE_* */
	u32 reserved;
};

/* From the read of a request on a socket to the start of its reply. */
struct reply {
	const struct thread *thread; /* that wrote it; NULL if there was none */
	const struct object *socket;
	u64 asked;
	u64 answered;
	u64 nr_replies; /* in all */
};

struct messages;

/* Before the timeline is loaded. */
struct messages *messages_create(struct timeline *timeline, struct syscall_kinds *kinds);
void messages_destroy(struct messages *messages);

const struct reply *messages_slowest_reply(const struct messages *messages);

/* By thread index; NULL if there are none. */
struct series *messages_receipts(const struct messages *messages, u32 thread);
struct series *messages_dispatches(const struct messages *messages, u32 thread);
/* In traces whose syscalls name no objects: a receipt for each packet that woke the thread. */
struct series *messages_packet_wakeups(const struct messages *messages, u32 thread);

#endif

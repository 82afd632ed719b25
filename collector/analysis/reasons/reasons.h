/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Why time went as it did, where a state does not say. A reason comes with its evidence,
 * and reaches a path in one of two ways:
 *
 *	a stall     A  ====|== page fault ==|====      a span of one thread's own time
 *
 *	a link      A  ====|................|====      a whole wait, and so also all that
 *	            B  ======= holds it ====|          the path follows it to
 *
 * Stalls are noted while the trace is read. A link gets its evidence from a provider
 * in analysis/graph/. Where both apply, the stall is the nearer cause, and is shown.
 *
 * The graph is dear, so the threads' totals ask it only about a trace that has a clue:
 * something, cheap to notice, without which no link has a reason.
 */
#ifndef ANALYSIS_REASONS_REASONS_H
#define ANALYSIS_REASONS_REASONS_H

#include "analysis/timeline.h"

enum reason {
	REASON_NONE,
	REASON_RUNTIME, /* inside a language's runtime, or an event loop, where it cannot be seen */
	REASON_THROTTLED,
	REASON_STEAL,
	REASON_RECLAIM,
	REASON_SWAP,
	REASON_PAGE_FAULT,
	REASON_WRITEBACK,
	REASON_KERNEL_LOCK,
	REASON_FILE_LOCK,
	REASON_RETRANSMIT,
	REASON_DELAYED_ACK,
	REASON_ACCEPT_QUEUE,
	REASON_NO_REPLY,
	REASON_FULL_WINDOW,
	REASON_GC,
	REASON_GIL,
	NR_REASONS
};

extern const char *const reason_names[NR_REASONS];

/* Members that a reason does not use are zero. */
struct evidence {
	u32 reason; /* enum reason */
	u32 variant; /* of an enum that the reason has for itself */
	const char *name; /* of a cgroup, a file, a lock or a peer; interned in the catalog */
	const struct thread *holder;
	u64 values[2]; /* the reason's own, such as a quota and its period */
};

struct stall {
	u64 start;
	u64 end;
	u32 evidence; /* an id */
	u32 occurrences; /* of faults, retransmissions and the like; they count at its end */
};

struct gc_pauses;
struct reasons;

/* Joins the timeline's pass. */
struct reasons *reasons_create(struct timeline *timeline);
void reasons_destroy(struct reasons *reasons);

/* What is found while reading, but is no stall of one thread's. */
const struct network *reasons_network(const struct reasons *reasons);
const struct file_locks *reasons_file_locks(const struct reasons *reasons);

/* Equal evidence has one id. That of a reason with nothing more to say is the reason itself. */
u32 evidence_id(struct reasons *reasons, const struct evidence *evidence);
/* It lives as long as reasons. */
const struct evidence *evidence_by_id(const struct reasons *reasons, u32 id);

/* A thread's stalls come in the order of their ends. What an earlier one has covered stays its. */
void reasons_add_stall(struct reasons *reasons, const struct thread *thread, struct stall stall);
/* A long stall, which gets the time that those added meanwhile leave, bar faults and steal. */
void reasons_open_stall(struct reasons *reasons, const struct thread *thread, u64 time,
			u32 evidence);
void reasons_close_stall(struct reasons *reasons, const struct thread *thread, u64 time);
const struct gc_pauses *reasons_gc_pauses(const struct reasons *reasons);
/*
 * The last stall that overlaps this span, uncut; false if there is none. A goroutine has
 * those of its threads too, cut to the time that it was on them.
 */
bool reasons_last_stall(const struct reasons *reasons, const struct thread *thread, u64 from,
			u64 to, struct stall *stall);
/* The same of the times at which a CPU quota held any of the process's threads. */
bool reasons_last_throttle(const struct reasons *reasons, const struct process *process, u64 from,
			   u64 to, struct stall *stall);

/* For a listener that reasons_create() has added: it has seen a clue. */
void reasons_expect_links(struct reasons *reasons);
bool reasons_may_be_on_links(const struct reasons *reasons);

#endif

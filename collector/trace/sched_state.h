/* SPDX-License-Identifier: GPL-2.0-only */
/* Where threads and CPUs stand with the scheduler. trace/sched_rules.h keeps these up to date. */
#ifndef TRACE_SCHED_STATE_H
#define TRACE_SCHED_STATE_H

#include "trace/event.h"
#include "trace/gaps.h"

enum phase {
	PHASE_UNSEEN,
	PHASE_UNKNOWN,
	PHASE_ON_CPU,
	PHASE_QUEUED,
	PHASE_ASLEEP,
	PHASE_GONE
};

/* A thread whose history is recorded. Embedded in the owner's own record of it. */
struct sched_thread {
	u8 phase; /* enum phase */
	u8 sleep; /* enum wl_task_state, while it is asleep */
	u8 flags; /* THREAD_* of trace/event.h */
	u16 cpu;
	u64 since; /* its time is closed up to here */
	u64 last_seen; /* on its CPU */
};

struct sched_cpu {
	const void *holder; /* the owner's name for any thread, traced or not; NULL if unknown */
	struct sched_thread *traced; /* NULL unless the holder is traced */
	u64 gap_end;
	/* For the owner. */
	u64 since;
	u64 last_wanted; /* when a thread last joined its queue */
	const void *receiver; /* of the last packet */
};

struct sched_host {
	bool scheduled; /* its switches are being recorded */
	bool names_groups; /* a property says which groups are */
	u64 gap_end; /* of the last gap on all CPUs */
	u32 nr_cpus;
	struct sched_cpu *cpus;
	struct gaps gaps;
	u64 missed_switches;
};

static inline bool sched_is_waiting(const struct sched_thread *t)
{
	return t->phase == PHASE_ASLEEP || t->phase == PHASE_QUEUED;
}

/* What sched_take_state() needs to put a thread where this one is now. */
static inline struct wl_thread_state sched_give_state(const struct sched_host *host,
						      const struct sched_thread *t, u64 now)
{
	struct wl_thread_state found = { .state = WL_STATE_RUNNING, .on_cpu = t->cpu };

	if (sched_is_waiting(t)) {
		found.state = t->phase == PHASE_QUEUED ? WL_STATE_RUNNABLE : t->sleep;
	} else if (t->phase != PHASE_ON_CPU) {
		/* Releases that know no flags take no notice of this state. */
		found.state = WL_STATE_DEAD;
		found.flags = THREAD_UNKNOWN;
	}
	if (t->phase == PHASE_ON_CPU && t->last_seen < host->cpus[t->cpu].gap_end)
		found.flags |= THREAD_IN_DOUBT;
	if (t->phase == PHASE_QUEUED)
		found.queued_ns = now - MIN(now, t->since);
	found.flags |= t->flags | (host->scheduled ? THREAD_SCHEDULED : 0);
	return found;
}

/* Whether a loss covers a span of time, rather than single events at unknown times. */
static inline bool sched_loss_is_gap(u64 cause)
{
	return cause != WL_LOSS_RECURSION && cause != WL_LOSS_CONTENDED;
}

#endif

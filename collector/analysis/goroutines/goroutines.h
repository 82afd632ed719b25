/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Goroutines as actors. Each has a struct thread, with states, a life and syscalls of its own,
 * so the graph and the analyses below it need know nothing of Go. The threads that carry them
 * keep theirs too: whoever lists threads leaves out those whose goroutine is not 0.
 */
#ifndef ANALYSIS_GOROUTINES_GOROUTINES_H
#define ANALYSIS_GOROUTINES_GOROUTINES_H

#include <wakeline/goroutines.h>

#include "analysis/timeline.h"

/*
 * The request of an INTERVAL_PARKED is an enum wl_go_why, or one of these. A sleep that the
 * netpoller ends has no INTERVAL_WOKEN. It lasts until its data arrives or, where that is not
 * known, until the goroutine runs.
 */
#define PARKED_UNSEEN WL_NR_GO_STOPS /* it parked before the trace, or in a gap */
#define PARKED_UNFOLLOWED (WL_NR_GO_STOPS + 1) /* there were no probes: it may have run */

struct goroutine_observer {
	/* waker is NULL unless a goroutine did it. */
	void (*woken)(void *context, const struct thread *waker, const struct thread *sleeper,
		      u64 asleep_since, u64 time);
	/* It has nothing to do with the one that had its struct thread before. parent may be NULL. */
	void (*created)(void *context, const struct thread *parent, const struct thread *goroutine,
			u64 unused_since, u64 time);
	/* For a syscall that would have blocked: since when it would not; 0 if that is unknown. */
	u64 (*data_arrived_at)(void *context, const struct thread *goroutine,
			       const struct syscall_span *span);
	void *context;
};

/* Before the timeline is loaded, which then owns them. */
void goroutines_watch(struct timeline *timeline, const struct goroutine_observer *observer);

/* While loading: the goroutine that the thread is running, or else the thread. */
const struct thread *goroutines_current(const struct timeline *timeline,
					const struct thread *thread);

/* Whether the process ran a Go program at this time. */
bool goroutines_in_process(const struct timeline *timeline, const struct process *process,
			   u64 time);

/* The rest is for after loading. */

/* For a process's first thread: its main goroutine, if that was followed until this time. */
const struct thread *goroutine_standing_for(const struct timeline *timeline,
					    const struct thread *thread, u64 time);
/* The goroutine that had made the process exit by this time; else NULL. */
const struct thread *goroutine_exiting(const struct timeline *timeline,
				       const struct process *process, u64 time);
/* The goroutine that the thread was running at this time; else NULL. */
const struct thread *goroutine_on(const struct timeline *timeline, const struct thread *thread,
				  u64 time);

/* A goroutine's time on one thread. */
struct stint {
	u64 start;
	u64 end;
	u32 other; /* the thread; in a thread's own series, the goroutine */
	u32 reserved;
};

/* The last that began by this time; false if there is none. */
bool goroutine_last_stint(const struct timeline *timeline, const struct thread *goroutine, u64 time,
			  struct stint *stint);
/*
 * For whoever shows only real threads: the one that the goroutine was on, or had last been on,
 * or else its process's first. Anything but a goroutine, NULL too, is returned as it is.
 */
const struct thread *goroutine_carrier(const struct timeline *timeline, const struct thread *actor,
				       u64 time);

/* For the timeline */

/* After the states have been finished. */
void goroutines_finish(struct goroutines *goroutines, u64 end);
void goroutines_destroy(struct goroutines *goroutines);
/* An interval of a real thread is over. */
void goroutines_mirror(struct goroutines *goroutines, const struct thread *thread,
		       const struct interval *interval);
/* The event as the listeners to actors get it; NULL if they do not. Valid until the next call. */
const struct event *goroutines_recast(struct goroutines *goroutines, const struct event *ev);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Critical paths: what a thread's time was really spent on.
 *
 *	timeline = timeline_create(trace, PATH_KEEP);
 *	paths = paths_create(timeline, call_store);
 *	err = timeline_load(timeline);
 *	path = path_create(paths, &query);
 */
#ifndef ANALYSIS_PATH_H
#define ANALYSIS_PATH_H

#include "analysis/call_store.h"
#include "analysis/thread_filter.h"
#include "analysis/timeline.h"

#define PATH_KEEP (KEEP_STATES | KEEP_CPUS | KEEP_SLEEPING_SYSCALLS)

#define SEGMENT_INFERRED 0x1 /* the path came here by a link that no event states */
#define SEGMENT_IN_TRANSIT 0x2 /* data on its way from the counterpart to the thread */
#define SEGMENT_PARKED 0x4 /* an event loop had put the request aside */

/* Threads, objects and call nodes are indexes, or NO_INDEX. */
struct segment {
	u64 start;
	u64 end;
	u64 asleep_at; /* a time within the thread's sleep, for a state that is one */
	u64 waiter_at; /* when the waiter last waited for this */
	u32 thread;
	u32 state; /* enum state */
	u32 flags; /* SEGMENT_* */
	u32 cpu; /* for running and runnable */
	u32 node; /* the thread's innermost call */
	u32 object; /* where the thread's syscall does not say */
	/* Who held the CPU, woke it from outside the recording, or sent the data. */
	u32 counterpart;
	/* The nearest user thread whose wait this segment explains. */
	u32 waiter;
	u32 waiter_object;
	u32 reserved;
};

struct path_query {
	const struct thread *thread;
	u64 from;
	u64 to;
	bool wakeups_only;
	bool of_reply; /* it ends with a write: leave out what the thread did for other requests */
};

#define ROUTE_THREADS 8

/* The threads through which a walk reached its longest segment, the query's own first. */
struct route {
	u64 ns; /* of that segment */
	u32 length; /* beyond ROUTE_THREADS, those in the middle are left out */
	const struct thread *threads[ROUTE_THREADS];
};

struct paths;

/*
 * Before the timeline is loaded, which must keep at least PATH_KEEP. calls names
 * the functions, and may be NULL. Both must outlive the result.
 */
struct paths *paths_create(struct timeline *timeline, struct call_store *calls);
void paths_destroy(struct paths *paths);
struct timeline *paths_timeline(const struct paths *paths);
/* Of merged traces: the most by which a host's times may be off. */
u64 paths_clock_error(const struct paths *paths);

/* From the thread's first wake-up or event to its last switch-out. False if it is not traced. */
bool path_query_for_thread(const struct paths *paths, const struct thread *thread,
			   struct path_query *query);

/* Each gives NULL if there is none. The recorded command's first thread: */
const struct thread *paths_command_thread(const struct paths *paths);
/* The one whose path is longest; a kernel thread only if there is no other: */
const struct thread *paths_longest_thread(const struct paths *paths,
					  const struct thread_filter *filter);
/* The first of those two: */
const struct thread *paths_default_thread(const struct paths *paths);

/*
 * Visits the segments, which tile the query's span, from the LAST to the first,
 * and keeps none. Returns how many links were inferred.
 */
u64 path_walk(struct paths *paths, const struct path_query *query,
	      void (*visit)(void *context, const struct segment *segment), void *context);

/* A walk's result, kept. It spills to disk like the timeline. */
struct path {
	struct path_query query;
	u64 nr_segments;
	u64 inferred_links;

	/* private */
	struct spool *spool;
	struct series *reversed;
};

struct path *path_create(struct paths *paths, const struct path_query *query);
void path_destroy(struct path *path);
/* In time order; false past the last. */
bool path_segment(const struct path *path, u64 index, struct segment *segment);
/* The index of the first segment that ends after this time. */
u64 path_seek(const struct path *path, u64 time);

#endif

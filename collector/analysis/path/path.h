/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Critical paths: what a thread's time was really spent on. A path is a walk of
 * the dependency graph, backwards from the end of a span to its start.
 *
 *	timeline = timeline_create(trace, PATH_KEEP);
 *	paths = paths_create(graph_create(timeline), call_store);
 *	err = timeline_load(timeline);
 *	path = path_create(paths, &query);
 */
#ifndef ANALYSIS_PATH_PATH_H
#define ANALYSIS_PATH_PATH_H

#include "analysis/calls/call_store.h"
#include "analysis/graph/graph.h"
#include "analysis/samples/samples.h"

#define PATH_KEEP (GRAPH_KEEP | KEEP_CPUS)

#define SEGMENT_INFERRED 0x1 /* the path came here by a link that no event states */
#define SEGMENT_IN_TRANSIT 0x2 /* data on its way from the counterpart to the thread */
#define SEGMENT_DEFERRED 0x4 /* an event loop had put the request aside */
#define SEGMENT_SENDING 0x10 /* the rest of a reply was leaving its socket */
#define SEGMENT_UNFOLLOWED 0x100 /* it is some goroutine's, whatever the thread was doing */
#define SEGMENT_QUEUED 0x8 /* the request was waiting its turn, while this went on */

/* Threads, objects and call nodes are indexes, or NO_INDEX. A thread may be a goroutine. */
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
	u32 for_request; /* the other request that this was done for; 0 if none is known */
	u32 evidence; /* an id; see segment_evidence() */
	u32 occurrences; /* of what the evidence names, if they were counted in this segment */
	/*
	 * The enum link_kind behind the path's latest move from one thread to another,
	 * and whether that move was at this segment's start. Unless it was, a walk
	 * cannot know the link yet: only path_segment() gives it.
	 */
	u16 link;
	u16 moved;
};

struct path_query {
	const struct thread *thread;
	u64 from;
	u64 to;
	bool wakeups_only;
	u64 called_at; /* of a call: its entry, which tells whose it is if goroutines share the thread */
	bool of_reply; /* it is a request's: leave out what the thread did for others */
	bool is_cut; /* it ends at an arbitrary instant, so a wait may go on beyond it */
	/* For sums: do not tell apart the requests that it queued behind, or even what they did. */
	bool merges_turns;
	bool skips_queues;
	const struct request *request; /* of a reply; without it, only its last write is known */
};

#define ROUTE_THREADS 8

/* The threads through which a walk reached its longest segment, the query's own first. */
struct route {
	u64 ns; /* of that segment */
	u32 length; /* beyond ROUTE_THREADS, those in the middle are left out */
	const struct thread *threads[ROUTE_THREADS];
};

/* A timer ran out, and one thread killed another. */
struct deadline {
	const struct thread *killer; /* NULL if the path passes no deadline */
	const struct thread *victim;
	u64 since; /* the wait that it ended, as far as that is on the path */
	u64 until;
	u64 time;
	bool is_followed; /* the path shows what the victim was stuck on, and not the timer */
};

/* What walks find besides their segments. Each adds to it. */
struct walk_totals {
	u64 inferred_links;
	u64 steps;
	struct route route;
	struct deadline deadline; /* the one that ended the longest wait */
};

struct paths;
struct place_observer;

/*
 * Before the graph's timeline is loaded, which must keep at least PATH_KEEP. calls
 * names the functions, and may be NULL. Both must outlive the result.
 */
struct paths *paths_create(struct graph *graph, struct call_store *calls);
void paths_destroy(struct paths *paths);
struct timeline *paths_timeline(const struct paths *paths);
struct graph *paths_graph(const struct paths *paths);
struct samples *paths_samples(const struct paths *paths);
/* These are NULL if the functions are not known. */
struct call_store *paths_calls(const struct paths *paths);
const struct call_tree *paths_call_tree(const struct paths *paths);
/* From now on each summary also has a profile; per_thread is as for profile_create(). */
void paths_keep_profiles(struct paths *paths, bool per_thread);
/* From now on; NULL for none. See struct place_observer. */
void paths_observe(struct paths *paths, const struct place_observer *observer);
/* Requests are numbered from the start of what was read, which a window moves. */
bool paths_know_request_ids(const struct paths *paths);
/* Of merged traces: the most by which a host's times may be off. */
u64 paths_clock_error(const struct paths *paths);

/* Its reason is REASON_NONE if it has none. */
const struct evidence *segment_evidence(const struct paths *paths, const struct segment *segment);

/* The samples that were taken in it. */
void segment_each_sample(struct paths *paths, const struct segment *segment, cpu_sample_fn visit,
			 void *context);

typedef void (*segment_fn)(void *context, const struct segment *segment);

/* Visits the segments, which tile the query's span, from the LAST to the first, and keeps none. */
void path_walk(struct paths *paths, const struct path_query *query, struct walk_totals *totals,
	       segment_fn visit, void *context);

/*
 * Visits the segments of many paths, in no set order. One that several of them
 * share comes once, with their number. They must agree on wakeups_only. It gives no route.
 */
void paths_walk_together(struct paths *paths, const struct path_query *queries, size_t count,
			 struct walk_totals *totals,
			 void (*visit)(void *context, const struct segment *segment, u64 paths),
			 void *context);

/* A walk's result, kept. It spills to disk like the timeline. */
struct path {
	struct path_query query;
	u64 nr_segments;

	/* private */
	struct spool *spool;
	struct series *reversed;
	struct series *moves;
};

struct path *path_create(struct paths *paths, const struct path_query *query);
void path_destroy(struct path *path);
/* In time order; false past the last. */
bool path_segment(const struct path *path, u64 index, struct segment *segment);
/* The index of the first segment that ends after this time. */
u64 path_seek(const struct path *path, u64 time);

#endif

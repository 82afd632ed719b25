/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the parts of the critical path. */
#ifndef ANALYSIS_PATH_PRIVATE_H
#define ANALYSIS_PATH_PRIVATE_H

#include "analysis/messages.h"
#include "analysis/path.h"

struct paths {
	struct timeline *timeline;
	struct call_store *calls; /* may be NULL */
	struct syscall_kinds kinds;
	struct messages *messages;
	struct series *requests[MAX_HOSTS]; /* finished disk requests */
	struct disks *disks;
	GHashTable *futex_names;
	GHashTable *living_children; /* by their parent; NULL until it is needed */
};

/* The syscall that a thread was in; SYSCALL_UNCLASSIFIED, and no span, if none. */
enum syscall_kind paths_syscall_at(struct paths *paths, const struct thread *thread, u64 time,
				   struct syscall_span *span);

/* Whether the thread that ended the sleep did so on its way out. */
bool paths_ended_by_exit(struct paths *paths, const struct interval *sleep);
/* The read that a sleep was for: the next, unless the thread slept again first. */
bool paths_receipt_after(struct paths *paths, const struct thread *thread,
			 const struct interval *sleep, struct receipt *receipt);

/* As path_walk(). The route is replaced by one to a longer segment. */
u64 path_walk_with_route(struct paths *paths, const struct path_query *query, struct route *route,
			 void (*visit)(void *context, const struct segment *segment),
			 void *context);

/* Joins the timeline's pass, to keep the disk requests. */
void paths_watch_disks(struct paths *paths);

/* Takes a walk's segments, last first, and passes them on by function and by holder of the CPU. */
struct segment_sink {
	struct paths *paths;
	u64 end; /* what lies beyond is dropped */
	void (*visit)(void *context, const struct segment *segment);
	void *context;
	struct segment held; /* kept back, since the one before may be alike */
};

void segment_sink_add(struct segment_sink *sink, struct segment *segment);
void segment_sink_finish(struct segment_sink *sink);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the parts of the critical path. */
#ifndef ANALYSIS_PATH_PATH_PRIVATE_H
#define ANALYSIS_PATH_PATH_PRIVATE_H

#include "analysis/path/path.h"

struct paths {
	struct graph *graph;
	struct timeline *timeline;
	struct reasons *reasons;
	struct samples *samples;
	const struct place_observer *observer;
	bool keeps_profiles;
	bool profiles_per_thread;
	struct call_store *calls; /* may be NULL */
	struct series *requests[MAX_HOSTS]; /* finished disk requests */
	struct disks *disks;
};

/* Joins the timeline's pass, to keep the disk requests. */
void paths_watch_disks(struct paths *paths);

/* Takes a walk's segments, last first, and passes them on by stall, function and holder of the CPU. */
struct segment_sink {
	struct paths *paths;
	u64 end; /* what lies beyond is dropped */
	segment_fn visit;
	void *context;
	struct segment held; /* kept back, since the one before may be alike */
	enum link_kind move; /* the first since the held one */
};

void segment_sink_add(struct segment_sink *sink, struct segment *segment);
/* thread is the one whose path it is. */
void segment_sink_finish(struct segment_sink *sink, u32 thread);

/* The walk goes to another actor, by this kind of link or back from one. */
static inline void segment_sink_move(struct segment_sink *sink, enum link_kind kind)
{
	sink->move = sink->move ?: kind;
}

#endif

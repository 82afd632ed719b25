/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What passed between processes with no need to wait: bytes through pipes, and children's exit
 * statuses. A path can do without these, but at other speeds each could become a wait.
 */
#ifndef ANALYSIS_PREDICTION_EXCHANGES_H
#define ANALYSIS_PREDICTION_EXCHANGES_H

#include "analysis/timeline.h"

struct pipe_transfer {
	u64 start;
	u64 end;
	u64 total; /* bytes that way through its pipe, up to and with this one */
	u64 thread;
};

struct pipe_log {
	struct series *writes;
	struct series *reads;
	u64 written;
	u64 read;
};

struct reaping {
	u64 time;
	u32 parent; /* threads; the child is its process's first */
	u32 child;
};

struct exchanges {
	struct timeline *timeline;
	struct slots pipes; /* struct pipe_log, by object */
	struct series *reapings;

	/* private */
	GHashTable *children; /* the latest thread that was forked with each id */
};

/* Joins the timeline's pass. */
struct exchanges *exchanges_create(struct timeline *timeline);
void exchanges_destroy(struct exchanges *exchanges);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* One row of the timeline: slices that follow each other in time and never overlap. */
#ifndef VIEWER_LANE_H
#define VIEWER_LANE_H

#include "viewer/params.h"
#include "viewer/totals.h"

/* A lane is named KIND.NUMBER.NUMBER; the comments say what the numbers are. */
enum lane_kind {
	LANE_STATES, /* a thread */
	LANE_SYSCALLS, /* a thread */
	LANE_CALLS, /* a thread and a row */
	LANE_CPU, /* a host and a CPU */
	LANE_INTERRUPTS, /* a host and a CPU */
	LANE_PATH,
	/* These have a value in each column instead of slices. */
	LANE_LOAD, /* a host */
	LANE_METER, /* a meter */
	LANE_HEAP, /* a thread */
	NR_LANE_KINDS
};

/* The parts of a CPU's time. */
enum {
	CPU_RECORDED,
	CPU_OTHERS,
	CPU_IDLE,
	NR_CPU_PARTS
};

/* A slice's style is its part, which in most lanes is a state, plus these. */
#define SLICE_MERGED 0x10 /* stands for all that are too short to draw in its columns */
#define SLICE_FAILED 0x20
#define SLICE_INFERRED 0x40

struct slice {
	u64 start;
	u64 end;
	const char *name; /* lives as long as the model */
	u32 style;
	const struct thread *thread; /* may be NULL */
	union {
		struct stored_call call;
		struct syscall_span syscall;
		struct segment segment;
	};
};

struct lane {
	struct model *model;
	enum lane_kind kind;
	u32 numbers[2];
	const struct thread *thread;
	struct series *series;
	const struct explanation *path;
};

/* The model is locked. The params names the path. */
int lane_open(struct lane *lane, struct model *model, const struct params *params,
	      const char *name);

/* The first slice that ends after this time. */
bool lane_next(const struct lane *lane, u64 time, struct slice *slice);
/* The last slice that starts before this time. */
bool lane_previous(const struct lane *lane, u64 time, struct slice *slice);

/* What its time divides into; NULL if it has no such parts, or is empty. It stays the model's. */
struct totals *lane_totals(const struct lane *lane);

#endif

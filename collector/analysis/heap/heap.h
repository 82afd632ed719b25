/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is allocated, by whom, and whether it grows. Memory is taken for live
 * blocks, sites and threads, never for each allocation.
 *
 *	heap = heap_create(trace, &options);
 *	err = heap_load(heap);		or heap_listen(heap, timeline)
 *
 * The heap at an instant depends on all that came before, so the trace's window
 * must start at 0. Its end is the instant that the results describe. Blocks of a
 * process that has exited count as live: they were never freed.
 */
#ifndef ANALYSIS_HEAP_HEAP_H
#define ANALYSIS_HEAP_HEAP_H

#include "analysis/stats/gauge.h"
#include "analysis/thread_filter.h"
#include "trace/trace.h"

struct timeline;

/* With sampling, these are estimates. */
struct heap_amount {
	u64 count;
	u64 bytes;
};

enum heap_trend {
	HEAP_STEADY,
	HEAP_GROWING,
	HEAP_INCOMPLETE, /* it seems to grow, but its frees may be among the lost events */
};

enum heap_source {
	HEAP_FROM_ALLOCATOR,
	HEAP_FROM_MMAP,
	HEAP_FROM_BRK,
};

/* One call stack of one process. */
struct heap_site {
	u32 index; /* in order of appearance, whatever the order of heap.sites */
	const struct process *process;
	const struct stack *stack; /* NULL if the trace has none */
	enum heap_source source;
	struct heap_amount live;
	struct heap_amount at_since; /* what was live at options.since */
	struct heap_amount allocated; /* from options.since on */

	/* Set at the end. */
	enum heap_trend trend;
	s64 bytes_per_second; /* over the later half of the process's activity */

	/* private */
	struct gauge *history;
	u64 gain; /* bytes, over that same half */
};

/* Blocks count for the thread that allocated them, whichever frees them. */
struct heap_thread {
	const struct thread *thread;
	struct heap_amount live;
	struct heap_amount allocated;
	u64 peak_bytes;
	struct gauge *history; /* of live bytes, on heap.scale */
};

/* A process that has grown by much more than its blocks and mappings explain. */
struct heap_untracked {
	const struct process *process;
	u64 bytes; /* at least */
	bool growing;
};

/* What is left of a mapping after a partial unmap is one or two blocks. */
struct heap_block {
	u64 address;
	u64 bytes;
	u64 time;
	struct heap_amount stands_for; /* itself, unless it is a sample */
	struct heap_site *site;
	struct heap_thread *owner;
};

struct heap_options {
	u64 since; /* peaks, histories, growth and allocated cover the time from here on */
	struct thread_filter filter; /* only these threads' allocations count */
	/* Optional: each block as it comes and goes, after the totals have changed. */
	void (*changed)(void *context, u64 time, const struct heap_block *block, bool allocated);
	void *context;
};

struct heap_private;

struct heap {
	/* After the end: growing ones first, by what they gained; then by live bytes. */
	GPtrArray *sites; /* struct heap_site */
	GPtrArray *threads; /* struct heap_thread, in order of appearance */
	GArray *untracked; /* struct heap_untracked; not in the amounts below */
	struct heap_amount live;
	struct heap_amount at_since;
	struct heap_amount allocated;
	u64 peak_bytes;
	u64 peak_time;
	struct gauge_scale scale; /* nanoseconds from options.since; at most 128 steps */
	struct gauge *history; /* of live bytes */

	u64 unknown_frees; /* of blocks from before the recording or a fork */
	bool estimated; /* some blocks are samples */
	bool attached_late; /* allocations from before the recording are unknown */
	bool incomplete; /* events were lost, so a live block may have been freed */

	struct heap_private *private;
};

/* options may be NULL. The trace must outlive the heap. */
struct heap *heap_create(struct trace *trace, const struct heap_options *options);
void heap_destroy(struct heap *heap);

/* Either reads the trace: in a pass of its own, or in the timeline's. */
int heap_load(struct heap *heap);
void heap_listen(struct heap *heap, struct timeline *timeline);

/* The live blocks, oldest first. The caller frees the array. */
GPtrArray *heap_blocks(const struct heap *heap);

/* Of the whole heap, after the end. */
enum heap_trend heap_verdict(const struct heap *heap);

#endif

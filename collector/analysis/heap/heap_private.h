/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the heap's two halves: following blocks, and judging growth. */
#ifndef ANALYSIS_HEAP_HEAP_PRIVATE_H
#define ANALYSIS_HEAP_HEAP_PRIVATE_H

#include "analysis/heap/heap.h"
#include "analysis/store/slots.h"

/* The heap of one process. */
struct process_heap {
	GHashTable *blocks; /* by address */
	GTree *mappings; /* blocks too, by address; they never overlap */
	GHashTable *sites[HEAP_FROM_BRK + 1]; /* by source and stack */
	GHashTable *remapping; /* by thread, the site of what its mremap() is moving */
	struct gauge_scale scale;
	struct gauge *wall_clock; /* the real time at each step of the scale */
	u64 activity;
	bool active;

	const struct process *process;
	struct heap_amount live;
	u64 explained; /* the most memory that its blocks may have needed */
	bool filtered; /* some were left out of that */
	u64 resident; /* by how much its anonymous memory has grown */
	u32 unexplained_rises; /* of that, since options.since */
	u64 unexplained;
	u64 first_rise, last_rise;
};

struct heap_private {
	struct trace *trace;
	struct heap_options options;
	struct slots processes; /* by process */
	struct slots owners; /* by thread */
	bool reached_since;
};

static inline struct process_heap *find_process_heap(const struct heap *heap,
						     const struct process *process)
{
	return slots_get(&heap->private->processes, process->index);
}

/* After the last event: says which sites grow, and ranks them. */
void heap_judge(struct heap *heap, u64 end);

#endif

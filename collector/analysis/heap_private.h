/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the heap's two halves: following blocks, and judging growth. */
#ifndef ANALYSIS_HEAP_PRIVATE_H
#define ANALYSIS_HEAP_PRIVATE_H

#include "analysis/heap.h"
#include "analysis/slots.h"

/* The heap of one process. */
struct arena {
	GHashTable *blocks; /* by address */
	GHashTable *sites; /* by stack */
	struct gauge_scale scale;
	struct gauge *wall_clock; /* the real time at each step of the scale */
	u64 activity;
	bool active;
};

struct heap_private {
	struct trace *trace;
	struct heap_options options;
	struct slots arenas; /* by process */
	struct slots owners; /* by thread */
	bool reached_since;
};

static inline struct arena *find_arena(const struct heap *heap, const struct process *process)
{
	return slots_get(&heap->private->arenas, process->index);
}

/* After the last event: says which sites grow, and ranks them. */
void heap_judge(struct heap *heap);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Lost events, told apart as far as their remedies differ. */
#ifndef TRACE_LOSS_COUNTS_H
#define TRACE_LOSS_COUNTS_H

#include "trace/event.h"

/* A kind is an enum wl_loss, or one of these. */
enum {
	LOSS_THREAD_RING_FULL = WL_NR_LOSSES, /* a ring inside the program, which is on no CPU */
	NR_LOSS_KINDS
};

struct loss_counts {
	u64 of_kind[NR_LOSS_KINDS];
};

/* A cause from a later release is left out. */
static inline void loss_counts_add(struct loss_counts *counts, u64 cause, u16 cpu, u64 count)
{
	if (cause == WL_LOSS_RING_FULL && cpu == CPU_UNKNOWN)
		counts->of_kind[LOSS_THREAD_RING_FULL] += count;
	else if (cause < WL_NR_LOSSES)
		counts->of_kind[cause] += count;
}

#endif

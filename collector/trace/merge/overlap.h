/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes one account of a machine from traces that each saw a part of it, or the same part. */
#ifndef TRACE_MERGE_OVERLAP_H
#define TRACE_MERGE_OVERLAP_H

#include "trace/event.h"

/* Where a trace stands in the merge. */
struct coverage {
	u32 index; /* among the inputs */
	u64 first_time;
	u64 last_time; /* UINT64_MAX while unknown */
	bool has_begun; /* it has given more than definitions and context */
	bool joins_others; /* another trace of the host was under way at its first event */
};

struct overlap;

struct overlap *overlap_create(void);
void overlap_destroy(struct overlap *overlap);

/* Takes a host's events in time order and may change them. False for one to leave out. */
bool overlap_admits(struct overlap *overlap, const struct coverage *from, struct event *ev);

#endif

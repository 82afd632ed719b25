/* SPDX-License-Identifier: GPL-2.0-only */
/* The spans in which some of a host's events are missing. All zeros is none. */
#ifndef TRACE_GAPS_H
#define TRACE_GAPS_H

#include "base/base.h"

struct gap {
	u64 start;
	u64 end;
};

struct gaps {
	GArray *all; /* ordered and disjoint */
	u64 end; /* of the last */
};

/* They come in order of their start. */
void gaps_add(struct gaps *gaps, struct gap gap);
void gaps_release(struct gaps *gaps);
/* Drops those that are over by this time. */
void gaps_forget_before(struct gaps *gaps, u64 time);
/* From the first to the last of those that end after from and start before to; false if none do. */
bool gaps_around(const struct gaps *gaps, u64 from, u64 to, struct gap *hull);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns the stamps in rings into the collector's own CLOCK_MONOTONIC. */
#ifndef CAPTURE_RINGS_CLOCK_H
#define CAPTURE_RINGS_CLOCK_H

#include "base/base.h"

struct clock_point {
	u64 stamp;
	u64 ns;
};

struct stamp_clock {
	struct clock_point anchor;
	s64 ns_per_stamp; /* with 32 bits of fraction */
	struct clock_point baseline[2]; /* older anchors, from which the rate is taken */
};

/* Whether the cycle counter is the kernel's clock source, and so the same on all CPUs. */
bool cycles_are_reliable(void);

/* For the kernel's CLOCK_MONOTONIC, which a time namespace shifts. */
void stamp_clock_init_kernel(struct stamp_clock *clock);
void stamp_clock_init_cycles(struct stamp_clock *clock);
/* Ties the cycle counter to the present moment, so that recent stamps convert closely. */
void stamp_clock_sync_cycles(struct stamp_clock *clock);

static inline u64 stamp_clock_ns(const struct stamp_clock *clock, u64 stamp)
{
	s64 ahead = (s64)(stamp - clock->anchor.stamp);

	return clock->anchor.ns + (u64)(((__int128)ahead * clock->ns_per_stamp) >> 32);
}

/* The kernel's current clock source, or NULL. The caller frees it. */
char *clock_source_name(void);

#endif

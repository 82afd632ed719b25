/* SPDX-License-Identifier: GPL-2.0-only */
/* The reading side of a ring. It trusts nothing in the shared memory. */
#ifndef CAPTURE_RINGS_RING_SOURCE_H
#define CAPTURE_RINGS_RING_SOURCE_H

#include <wakeline/ring.h>

#include "capture/rings/clock.h"
#include "capture/rings/drain.h"

/* The ring and the clock must outlive the source. Losses come out as lost events. */
struct source *ring_source_create(struct wl_ring *ring, u64 size, u16 cpu,
				  const struct stamp_clock *clock);

#endif

// SPDX-License-Identifier: GPL-2.0-only
/* The rare ways through a reservation, kept out of line so that the common one stays short. */
#include "ring.h"

#define RESERVE_ATTEMPTS 4

static __always_inline void count_loss(struct wl_ring *ring, enum wl_loss cause, u64 now)
{
	/* The times first: the reader takes them once it sees the count move. */
	if (!READ_ONCE(ring->first_lost_time))
		WRITE_ONCE(ring->first_lost_time, now);
	WRITE_ONCE(ring->last_lost_time, now);
	__sync_fetch_and_add(&ring->lost[cause], 1);
}

__noinline s64 reserve_slowly(u64 stride, u32 is_event)
{
	struct wl_ring *ring = this_ring();
	enum wl_loss cause = WL_LOSS_CONTENDED;
	u64 now = 0;

	if (!ring)
		return -1;
#pragma unroll
	for (int attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++) {
		u64 head = READ_ONCE(ring->head);

		now = bpf_ktime_get_ns();
		if (!ring_has_room(ring, head + stride)) {
			cause = WL_LOSS_RING_FULL;
			break;
		}
		if (!move_head(ring, head, head + stride))
			continue;
		record_at(ring, head)->time = now;
		if (should_wake(head, head + stride))
			wake_collector();
		return (s64)(head & (settings.ring_size - 1));
	}
	if (is_event)
		count_loss(ring, cause, now);
	return -1;
}

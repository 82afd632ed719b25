/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The reading side of one thread's ring. Every word of the shared memory is
 * read once, and checked before it is used as a size or an index.
 */
#ifndef CAPTURE_INPROCESS_THREAD_RING_H
#define CAPTURE_INPROCESS_THREAD_RING_H

#include "capture/rings/clock.h"
#include "capture/rings/drain.h"
#include "preload/region.h"

/* Its events are losses, and a preload_record for each record. */
struct thread_ring {
	struct source source;
	u32 index;
	u32 pid;
	u32 tid;
	bool writer_is_gone; /* once that is set, it ends when it has been read */

	/* The record in hand. extra is still shared: copy what has to stay the same. */
	u64 head;
	u64 site_or_amount;
	u64 frame;
	u32 slot;
	const u8 *extra;
	u32 extra_size;

	/* private */
	struct ring_control *control;
	const u8 *data;
	const struct stamp_clock *clock;
	u64 size;
	u64 tail, next, end; /* positions: tail <= next <= end */
	u64 stamp;
	u64 last_lock; /* the head, at the last look for a dead holder */
	u64 now;
	bool closing;
	u64 counted_losses;
	struct wl_lost loss; /* that waits for the records before it */
	u64 loss_end;
};

/* The caller sets source.ops. */
void thread_ring_init(struct thread_ring *ring, struct shared_region *region, u64 largest,
		      u32 index, const struct stamp_clock *clock);

/* A counter that has moved further than this has been overwritten, which is one loss. */
static inline u64 plausible_loss(u64 count)
{
	return count >> 44 ? 1 : count;
}

/* For struct source_ops. */
enum source_state thread_ring_next(struct source *source);
void thread_ring_refresh(struct source *source);

#define RECORD_IS_CALL(head) (RECORD_TYPE(head) - RECORD_ENTRY <= RECORD_EXIT - RECORD_ENTRY)

/* What lies ahead, as an array of calls: it is one up to the first record of another type. */
const volatile struct record *thread_ring_ahead(const struct thread_ring *ring, u32 *count);
/* Moves past so many of those. */
void thread_ring_skip(struct thread_ring *ring, u32 count, u64 last_stamp);

static inline bool thread_ring_is_pooled(const struct thread_ring *ring)
{
	return ring->index >= NR_OWNED_RINGS;
}

/* Unlocks a pooled ring if the thread that holds it has died. */
void thread_ring_unlock_if_abandoned(struct thread_ring *ring);

/* Whether all that it has written has been read. */
bool thread_ring_is_idle(const struct thread_ring *ring);

/* After the source has ended: another thread may take it. */
void thread_ring_recycle(struct thread_ring *ring);

#endif

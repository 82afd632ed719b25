/* SPDX-License-Identifier: GPL-2.0-only */
/* The writing side of the rings; wakeline/ring.h has the protocol. */
#ifndef BPF_RING_H
#define BPF_RING_H

#include "common.h"

#include <wakeline/ring.h>

#define RESERVE_ATTEMPTS 4

/* The collector sets the number of rings and their size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, 8);
} rings SEC(".maps") __weak;

/* Carries no data: an array cannot be polled, but this can. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} doorbell SEC(".maps") __weak;

static __always_inline void wake_collector(void)
{
	u64 nothing = 0;

	bpf_ringbuf_output(&doorbell, &nothing, sizeof(nothing), 0);
}

static __always_inline void count_loss(struct wl_ring *ring, enum wl_loss cause, u64 now)
{
	/* The times first: the reader takes them once it sees the count move. */
	if (!READ_ONCE(ring->first_lost_time))
		WRITE_ONCE(ring->first_lost_time, now);
	WRITE_ONCE(ring->last_lost_time, now);
	__sync_fetch_and_add(&ring->lost[cause], 1);
}

static __always_inline struct wl_record *try_reserve(u64 size, bool is_event)
{
	u32 cpu = bpf_get_smp_processor_id();
	struct wl_ring *ring = bpf_map_lookup_elem(&rings, &cpu);
	u64 stride = WL_RECORD_STRIDE(size), ring_size = settings.ring_size;
	enum wl_loss cause = WL_LOSS_CONTENDED;
	struct wl_record *record;
	u64 head, now = 0;

	if (!ring)
		return NULL;
#pragma unroll
	for (int attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++) {
		head = READ_ONCE(ring->head);
		now = bpf_ktime_get_ns();
		/* Signed: if we were preempted, tail may have passed this head. */
		if (unlikely((s64)(head + stride - READ_ONCE(ring->tail)) > (s64)ring_size)) {
			cause = WL_LOSS_RING_FULL;
			break;
		}
		if (likely(__sync_val_compare_and_swap(&ring->head, head, head + stride) == head))
			goto reserved;
	}
	if (is_event)
		count_loss(ring, cause, now);
	return NULL;

reserved:
	if (unlikely((head ^ (head + stride)) >= WL_RING_WAKE_STEP(ring_size)))
		wake_collector();
	record = (void *)ring->data + (head & (ring_size - 8));
	record->time = now;
	return record;
}

/* Room for a record, all zeroes. NULL if there is none, and the loss is counted. */
static __always_inline struct wl_record *ring_reserve(u64 nr_fields, u64 data_size)
{
	return try_reserve(WL_RECORD_SIZE(nr_fields, data_size), true);
}

/* The same for a definition, which is not lost: it is tried again at its next use. */
static __always_inline struct wl_record *ring_reserve_definition(u64 nr_fields, u64 data_size)
{
	return try_reserve(WL_RECORD_SIZE(nr_fields, data_size), false);
}

/* Takes the sizes that were reserved. */
static __always_inline void ring_commit(struct wl_record *record, enum wl_event_type type,
					u64 nr_fields, u64 data_size, u32 tid)
{
	/* x86 keeps stores in order; only the compiler has to be told. */
	barrier();
	WRITE_ONCE(record->commit,
		   WL_COMMIT(type, nr_fields, WL_RECORD_SIZE(nr_fields, data_size), tid));
}

/* Writes a record that has only fields, given as initialisers. */
#define ring_write(NAME, name, tid, ...)                                                         \
	do {                                                                                     \
		struct wl_record *written = ring_reserve(WL_NR_FIELDS(name), 0);                 \
		if (written) {                                                                   \
			*(struct wl_##name *)written->field = (struct wl_##name){ __VA_ARGS__ }; \
			ring_commit(written, WL_EV_##NAME, WL_NR_FIELDS(name), 0, tid);          \
		}                                                                                \
	} while (0)

#endif

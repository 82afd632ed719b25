// SPDX-License-Identifier: GPL-2.0-only
#include "capture/inprocess/thread_ring.h"

#include <signal.h>

#define load(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define store(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

static struct thread_ring *to_ring(struct source *source)
{
	return container_of(source, struct thread_ring, source);
}

void thread_ring_init(struct thread_ring *ring, struct shared_region *region, u64 largest,
		      u32 index, const struct stamp_clock *clock)
{
	const struct ring_memory *memory = (void *)((u8 *)region + ring_offset(largest, index));

	ring->index = index;
	ring->control = &region->rings[index];
	ring->pid = load(ring->control->pid) % WL_PID_LIMIT;
	ring->tid = load(ring->control->tid) % WL_PID_LIMIT;
	ring->data = memory->data;
	ring->size = ring_size(largest, index);
	ring->clock = clock;
	ring->source.ev.cpu = CPU_UNKNOWN;
}

/* Never in the future, where a record would hold up its ring for good. */
static inline u64 time_of(struct thread_ring *ring, u64 stamp)
{
	u64 time = stamp_clock_ns(ring->clock, stamp);

	if (unlikely(time > ring->now))
		ring->now = monotonic_ns();
	return MIN(time, ring->now);
}

/* With no size to go by, all that is in the ring has to go. */
static void discard(struct thread_ring *ring)
{
	ring->next = ring->end;
	ring->loss.count++;
	ring->loss.cause = WL_LOSS_CORRUPT;
	ring->loss_end = monotonic_ns();
}

static void give_room_back(struct thread_ring *ring, u64 position)
{
	ring->tail = position;
	store(ring->control->tail, position);
}

void thread_ring_refresh(struct source *source)
{
	struct thread_ring *ring = to_ring(source);
	u64 lost = load(ring->control->lost);

	ring->closing = ring->writer_is_gone;
	ring->end = load(ring->control->head) & -(u64)RECORD_ALIGNMENT;
	if (ring->end - ring->next > ring->size)
		discard(ring);
	if (lost != ring->counted_losses) {
		ring->loss.count += plausible_loss(lost - ring->counted_losses);
		ring->loss_end = time_of(ring, load(ring->control->last_lost_stamp));
		ring->counted_losses = lost;
	}
	/* The clock has just been set: all threads' stamps must be converted alike. */
	if (source->ev.type == WL_EV_PRELOAD_RECORD)
		source->ev.time = time_of(ring, ring->stamp);
}

/* Nothing was lost until the ring was full, so the gap starts after the last record. */
static enum source_state report_loss(struct thread_ring *ring)
{
	u64 start = ring->stamp ? MIN(time_of(ring, ring->stamp), ring->loss_end) : ring->loss_end;

	ring->source.ev = event_definition(WL_EV_LOST, start, NULL, 0);
	ring->source.ev.lost = ring->loss;
	ring->source.ev.lost.duration_ns = ring->loss_end - start;
	ring->loss = (struct wl_lost){};
	return SOURCE_READY;
}

/* Its size; 0 if it is not a record. */
static inline u64 read_record(struct thread_ring *ring, const volatile struct record *record,
			      u64 room)
{
	u64 type = RECORD_TYPE(ring->head);

	if (type < RECORD_ENTRY)
		return type ? SHORT_RECORD : 0;
	if (room < sizeof(*record))
		return 0;
	ring->site_or_amount = record->call.site;
	ring->frame = record->call.frame;
	if (type <= RECORD_EXIT)
		return sizeof(*record);
	ring->slot = record->more.slot % NR_SENT_STACKS;
	ring->extra_size = record->more.extra_size;
	ring->extra = (const u8 *)record->extra;
	if (type >= NR_RECORD_TYPES || ring->extra_size % RECORD_ALIGNMENT ||
	    ring->extra_size > room - sizeof(*record))
		return 0;
	return sizeof(*record) + ring->extra_size;
}

static inline bool take_record(struct thread_ring *ring)
{
	u64 offset = ring->next & (ring->size - 1), to_wrap = ring->size - offset, size;
	const volatile struct record *record = (const void *)(ring->data + offset);
	u64 room = MIN(ring->end - ring->next, to_wrap);

	__builtin_prefetch(ring->data + offset + 1024);
	ring->head = record->head;
	if (unlikely(RECORD_TYPE(ring->head) == RECORD_PADDING) && room == to_wrap) {
		ring->next += to_wrap;
		return false;
	}
	size = read_record(ring, record, room);
	if (unlikely(!size)) {
		discard(ring);
		return false;
	}
	ring->stamp = record->stamp;
	ring->next += size;
	return true;
}

static bool loss_is_due(struct thread_ring *ring)
{
	const volatile struct record *record =
		(const void *)(ring->data + (ring->next & (ring->size - 1)));

	return ring->next == ring->end || (RECORD_TYPE(record->head) != RECORD_PADDING &&
					   time_of(ring, record->stamp) >= ring->loss_end);
}

enum source_state thread_ring_next(struct source *source)
{
	struct thread_ring *ring = to_ring(source);
	struct event *ev = &source->ev;

	if (unlikely(ring->next - ring->tail >= ring->size / 16))
		give_room_back(ring, ring->next);
	do {
		if (unlikely(ring->loss.count) && loss_is_due(ring))
			return report_loss(ring);
		if (unlikely(ring->next == ring->end)) {
			if (ring->tail != ring->next)
				give_room_back(ring, ring->next);
			return ring->closing ? SOURCE_ENDED : SOURCE_EMPTY;
		}
	} while (unlikely(!take_record(ring)));

	ev->time = time_of(ring, ring->stamp);
	ev->tid = ring->tid;
	ev->type = WL_EV_PRELOAD_RECORD;
	return SOURCE_READY;
}

const volatile struct record *thread_ring_ahead(const struct thread_ring *ring, u32 *count)
{
	u64 offset = ring->next & (ring->size - 1);
	/* No more than a step, after which the writer is given room back. */
	u64 room = MIN(MIN(ring->end - ring->next, ring->size - offset), ring->size / 16);

	/* A loss has to find its place among the records. */
	*count = ring->loss.count ? 0 : room / sizeof(struct record);
	return (const void *)(ring->data + offset);
}

void thread_ring_skip(struct thread_ring *ring, u32 count, u64 last_stamp)
{
	ring->next += count * sizeof(struct record);
	if (count)
		ring->stamp = last_stamp;
}

/* A thread names itself just after it has taken the lock, so a new lock tells nothing. */
void thread_ring_unlock_if_abandoned(struct thread_ring *ring)
{
	struct ring_control *control = ring->control;
	u64 head = load(control->head), earlier = ring->last_lock;

	ring->last_lock = head;
	if (head & HEAD_LOCKED && head == earlier &&
	    tgkill((pid_t)load(control->pid), (pid_t)load(control->tid), 0) && errno != EPERM)
		__atomic_compare_exchange_n(&control->head, &head, head - HEAD_LOCKED, false,
					    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

bool thread_ring_is_idle(const struct thread_ring *ring)
{
	return ring->tail == load(ring->control->head);
}

void thread_ring_recycle(struct thread_ring *ring)
{
	struct ring_control *control = ring->control;

	control->head = control->tail = 0;
	control->lost = control->waited_ns = 0;
	store(control->state, RING_FREE);
}

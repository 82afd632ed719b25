// SPDX-License-Identifier: GPL-2.0-only
#include "capture/rings/ring_source.h"

#include "trace/schema.h"

#define load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)

struct ring_source {
	struct source source;
	struct wl_ring *ring;
	const struct stamp_clock *clock;
	u64 size;
	u16 cpu;

	/* Positions: tail <= held <= next <= head. */
	u64 tail;
	u64 held; /* of the record that source.ev points into */
	u64 next;
	u64 head; /* as last seen; the writers' cache line is read once a pass */

	u64 counted[WL_NR_RING_LOSSES];
	GQueue losses; /* struct event, each waiting for its turn */
};

static struct ring_source *to_ring(struct source *source)
{
	return container_of(source, struct ring_source, source);
}

/* Zeroes before it moves tail: a stale word would look like a committed record. */
static void release(struct ring_source *r)
{
	u64 at = r->tail & (r->size - 1);

	/* A record is never split: the last one runs on into spare room behind the ring. */
	memset(r->ring->data + at, 0, MIN(r->held - r->tail, r->size + WL_MAX_RECORD - at));
	r->tail = r->held;
	__atomic_store_n(&r->ring->tail, r->tail, __ATOMIC_RELEASE);
}

static void add_loss(struct ring_source *r, enum wl_loss cause, u64 count, u64 from, u64 to)
{
	struct event ev = event_definition(WL_EV_LOST, from, NULL, 0);

	ev.cpu = r->cpu;
	ev.lost = (struct wl_lost){ count, cause, to - MIN(from, to) };
	g_queue_push_tail(&r->losses, event_copy(&ev));
}

static void collect_losses(struct ring_source *r)
{
	u64 from = 0, to = 0;

	for (int cause = 0; cause < WL_NR_RING_LOSSES; cause++) {
		u64 count = load_acquire(&r->ring->lost[cause]) - r->counted[cause];

		if (!count)
			continue;
		if (!to) {
			u64 first =
				__atomic_exchange_n(&r->ring->first_lost_time, 0, __ATOMIC_ACQ_REL);
			u64 last = load_acquire(&r->ring->last_lost_time);

			to = stamp_clock_ns(r->clock, last);
			from = stamp_clock_ns(r->clock, first ? first : last);
		}
		r->counted[cause] += count;
		add_loss(r, cause, count, from, to);
	}
}

/* After a bad record there is no telling where the next one starts, so the ring is emptied. */
static void discard(struct ring_source *r)
{
	add_loss(r, WL_LOSS_CORRUPT, 1, r->source.ev.time, monotonic_ns());
	memset(r->ring->data, 0, r->size + WL_MAX_RECORD);
	r->head = load_acquire(&r->ring->head) & ~UINT64_C(7);
	r->next = r->head;
	r->held = r->head;
	r->tail = r->head;
	release(r);
}

static void ring_refresh(struct source *source)
{
	struct ring_source *r = to_ring(source);

	if (r->held != r->tail)
		release(r);
	r->head = load_acquire(&r->ring->head);
	if (r->head - r->next > r->size)
		discard(r);
	source->crowded = r->head - r->tail > r->size / 2;
	collect_losses(r);
}

static enum source_state next_loss(struct ring_source *r, enum source_state otherwise, u64 before)
{
	struct event *loss = g_queue_peek_head(&r->losses);

	if (!loss || loss->time > before)
		return otherwise;
	r->source.ev = *loss;
	r->source.ev.data = NULL;
	g_free(g_queue_pop_head(&r->losses));
	return SOURCE_READY;
}

static void decode(struct ring_source *r, const struct wl_record *record, u64 commit, u64 time)
{
	static const u64 masks[2 * WL_MAX_FIELDS] = { [0 ... WL_MAX_FIELDS - 1] = UINT64_MAX };
	unsigned int nr_fields = WL_COMMIT_FIELDS(commit);
	const u64 *kept = masks + WL_MAX_FIELDS - nr_fields;
	struct event *ev = &r->source.ev;
	u64 words[WL_MAX_FIELDS];

	ev->time = time;
	ev->tid = WL_COMMIT_TID(commit);
	ev->cpu = r->cpu;
	ev->type = WL_COMMIT_TYPE(commit);
	ev->flags = 0;
	ev->size = WL_COMMIT_SIZE(commit) - WL_RECORD_SIZE(nr_fields, 0);
	ev->data = &record->field[nr_fields];
	/* Copy all fields and mask the absent ones: a branch on their number would mispredict. */
	memcpy(words, record->field, sizeof(words));
	for (unsigned int i = 0; i < WL_MAX_FIELDS; i++)
		ev->field[i] = words[i] & kept[i];
}

static bool is_record(u64 commit, u64 room)
{
	return WL_COMMIT_TYPE(commit) < WL_MAX_TYPES &&
	       event_schemas[WL_COMMIT_TYPE(commit)].name &&
	       WL_COMMIT_FIELDS(commit) <= WL_MAX_FIELDS &&
	       WL_COMMIT_SIZE(commit) >= WL_RECORD_SIZE(WL_COMMIT_FIELDS(commit), 0) &&
	       WL_RECORD_STRIDE(WL_COMMIT_SIZE(commit)) <= MIN(room, WL_MAX_RECORD);
}

static enum source_state ring_next(struct source *source)
{
	struct ring_source *r = to_ring(source);
	const struct wl_record *record = (void *)(r->ring->data + (r->next & (r->size - 1)));
	u64 commit, time;

	r->held = r->next;
	/* Each sixteenth of the ring is handed back at once, so writers get room during a long pass. */
	if (unlikely((r->held ^ r->tail) >= r->size / 16))
		release(r);
	if (unlikely(r->next == r->head))
		return next_loss(r, SOURCE_EMPTY, UINT64_MAX);

	commit = load_acquire(&record->commit);
	if (unlikely(!commit && !source->final))
		return SOURCE_BUSY;
	if (unlikely(!is_record(commit, r->head - r->next))) {
		discard(r);
		return next_loss(r, SOURCE_EMPTY, UINT64_MAX);
	}
	time = stamp_clock_ns(r->clock, record->time);
	if (unlikely(r->losses.length) && next_loss(r, SOURCE_EMPTY, time) == SOURCE_READY)
		return SOURCE_READY;

	__builtin_prefetch((const u8 *)record + 512);
	decode(r, record, commit, time);
	r->next += WL_RECORD_STRIDE(WL_COMMIT_SIZE(commit));
	return SOURCE_READY;
}

static void ring_destroy(struct source *source)
{
	g_queue_clear_full(&to_ring(source)->losses, g_free);
	g_free(to_ring(source));
}

struct source *ring_source_create(struct wl_ring *ring, u64 size, u16 cpu,
				  const struct stamp_clock *clock)
{
	static const struct source_ops ops = { ring_next, ring_refresh, ring_destroy };
	struct ring_source *r = g_new0(struct ring_source, 1);

	r->source.ops = &ops;
	r->ring = ring;
	r->clock = clock;
	r->size = size;
	r->cpu = cpu;
	return &r->source;
}

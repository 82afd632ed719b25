// SPDX-License-Identifier: GPL-2.0-only
/*
 * The latest records wait in a tail, as they are. A tail that is full is packed
 * into a block of the spool, and so are all tails once they take too much memory.
 *
 *   blocks (first time)   100      900      1500        tail   2100 2130
 *   records               0..63    64..127  128..191           192  193
 *
 * Time 1000 is found by bisecting the blocks' first times, and then the second block.
 */
#include "analysis/store/series.h"

#define TAILS_BUDGET (32U << 20)
/* A search tries this many records next to the last result before it bisects. */
#define NEAR_PROBES 3

G_STATIC_ASSERT(PACKED_MAX_SIZE <= SPOOL_PAGE_SIZE && PACKED_SLACK <= SPOOL_SLACK);

struct block {
	u64 first_time;
	u64 first_index;
	u64 offset;
};

/* The block that was read last. */
struct cursor {
	const struct packed *packed;
	u64 evictions; /* the spool's count, for as long as packed is good */
	u64 first_index;
	u32 count;
	u32 block;
};

struct series {
	struct spool *spool;
	u32 record_size;
	u32 nr_blocks;
	struct block *blocks;
	u64 nr_packed;
	u8 *tail;
	u32 tail_count;
	u32 tail_capacity;
	struct series *next_with_tail;
	struct cursor cursor;
	u64 found; /* by the last search */
};

/* Of one spool. */
struct tails {
	struct series *first;
	u64 bytes;
};

static void series_release(void *object)
{
	struct series *series = object;

	g_free(series->blocks);
	g_free(series->tail);
	g_free(series);
}

struct series *series_create(struct spool *spool, size_t record_size)
{
	struct series *series = g_new0(struct series, 1);

	g_assert(record_size >= 8 && record_size <= SERIES_MAX_RECORD && record_size % 8 == 0);
	series->spool = spool;
	series->record_size = record_size;
	spool_adopt(spool, series, series_release);
	return series;
}

static void pack_tail(struct series *series)
{
	u64 packed[PACKED_MAX_SIZE / 8];
	u32 index = series->nr_blocks++;
	size_t size =
		pack_records(series->tail, series->tail_count, series->record_size, (void *)packed);

	if (!(index & (index - 1)))
		series->blocks = g_renew(struct block, series->blocks, MAX(2 * (size_t)index, 1));
	series->blocks[index] = (struct block){
		.first_time = *(const u64 *)series->tail,
		.first_index = series->nr_packed,
		.offset = spool_write(series->spool, packed, size),
	};
	series->nr_packed += series->tail_count;
	series->tail_count = 0;
}

static void drop_tails(struct tails *tails)
{
	for (struct series *series = tails->first; series; series = series->next_with_tail) {
		if (series->tail_count)
			pack_tail(series);
		g_clear_pointer(&series->tail, g_free);
		series->tail_capacity = 0;
	}
	*tails = (struct tails){};
}

static void grow_tail(struct series *series)
{
	struct tails *tails = spool_shared(series->spool, sizeof(*tails));
	u32 more;

	if (tails->bytes > TAILS_BUDGET)
		drop_tails(tails);
	if (!series->tail) {
		series->next_with_tail = tails->first;
		tails->first = series;
	}
	more = MAX(series->tail_capacity, 1);
	series->tail_capacity += more;
	tails->bytes += more * series->record_size;
	series->tail =
		g_realloc(series->tail, series->tail_capacity * series->record_size + PACKED_SLACK);
}

static inline u8 *tail_record(const struct series *series, size_t at)
{
	return series->tail + at * series->record_size;
}

static __attribute__((noinline)) void append_to_full_tail(struct series *series, const void *record)
{
	if (series->tail_count == PACKED_MAX_RECORDS)
		pack_tail(series);
	else
		grow_tail(series);
	copy_record(tail_record(series, series->tail_count++), record, series->record_size);
}

void series_append(struct series *series, const void *record)
{
	if (unlikely(series->tail_count == series->tail_capacity))
		append_to_full_tail(series, record);
	else
		copy_record(tail_record(series, series->tail_count++), record, series->record_size);
}

u64 series_count(const struct series *series)
{
	return series ? series->nr_packed + series->tail_count : 0;
}

static inline u64 block_key(const struct series *series, u32 block, size_t member)
{
	return G_STRUCT_MEMBER(u64, &series->blocks[block], member);
}

/* The last block whose first time, or first index, is at most this. The first block's is. */
static u32 find_block(const struct series *series, size_t member, u64 key)
{
	u32 low = 0, high = series->nr_blocks, probe = series->cursor.block;

	for (int tries = 0; high - low > 1; tries++) {
		if (tries >= NEAR_PROBES || probe <= low || probe >= high)
			probe = low + (high - low) / 2;
		if (block_key(series, probe, member) <= key)
			low = probe++;
		else
			high = probe--;
	}
	return low;
}

/* False after a failure, which the spool keeps. */
static __attribute__((noinline)) bool move_cursor(struct series *series, size_t member, u64 key)
{
	u32 index = find_block(series, member, key);
	const struct block *block = &series->blocks[index];
	u64 end = index + 1 < series->nr_blocks ? block[1].first_index : series->nr_packed;
	const struct packed *packed = spool_read(series->spool, block->offset);

	series->cursor = (struct cursor){ packed, series->spool->evictions, block->first_index,
					  packed ? end - block->first_index : 0, index };
	return packed;
}

static inline bool cursor_is_good(const struct series *series)
{
	return series->cursor.evictions == series->spool->evictions;
}

static __attribute__((noinline)) bool get_elsewhere(struct series *series, u64 index, void *record)
{
	const struct cursor *cursor = &series->cursor;

	if (index >= series_count(series))
		return false;
	if (index >= series->nr_packed)
		copy_record(record, tail_record(series, index - series->nr_packed),
			    series->record_size);
	else if (move_cursor(series, offsetof(struct block, first_index), index))
		unpack_record(cursor->packed, index - cursor->first_index, series->record_size,
			      record);
	else
		return false;
	return true;
}

bool series_get(struct series *series, u64 index, void *record)
{
	if (!series)
		return false;
	if (unlikely(index - series->cursor.first_index >= series->cursor.count ||
		     !cursor_is_good(series)))
		return get_elsewhere(series, index, record);
	unpack_record(series->cursor.packed, index - series->cursor.first_index,
		      series->record_size, record);
	return true;
}

/* Among the tail's records, or the cursor's, the first of which is not after the time. */
static inline u64 count_among(struct series *series, bool in_tail, u64 time)
{
	u64 first = in_tail ? series->nr_packed : series->cursor.first_index;
	u64 low = 0, high = in_tail ? series->tail_count : series->cursor.count;
	u64 probe = series->found - first;

	for (int tries = 0; high - low > 1; tries++) {
		if (tries >= NEAR_PROBES || probe <= low || probe >= high)
			probe = (low + high) / 2;
		if ((in_tail ? *(const u64 *)tail_record(series, probe) :
			       packed_time(series->cursor.packed, probe)) <= time)
			low = probe++;
		else
			high = probe--;
	}
	series->found = first + low;
	return series->found + 1;
}

static __attribute__((noinline)) u64 count_elsewhere(struct series *series, u64 time)
{
	if (series->tail_count && *(const u64 *)series->tail <= time)
		return count_among(series, true, time);
	if (!series->nr_blocks || series->blocks[0].first_time > time ||
	    !move_cursor(series, offsetof(struct block, first_time), time))
		return 0;
	return count_among(series, false, time);
}

u64 series_count_until(struct series *series, u64 time)
{
	const struct block *block;

	if (!series)
		return 0;
	if (unlikely(!series->cursor.count || series->cursor.block + 1 == series->nr_blocks ||
		     !cursor_is_good(series)))
		return count_elsewhere(series, time);
	block = &series->blocks[series->cursor.block];
	if (unlikely(time < block->first_time || time >= block[1].first_time))
		return count_elsewhere(series, time);
	return count_among(series, false, time);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Records are packed in blocks that decode on their own. Each record is its
 * time's difference, a mask of the 32-bit lanes that changed, and those lanes'
 * differences, all as varints.
 */
#include "analysis/series.h"

#define BLOCK_RECORDS 64
#define MAX_LANES ((SERIES_MAX_RECORD - 8) / 4)
#define MAX_PACKED (10 + 5 + 5 * MAX_LANES)
#define CACHE_BITS 10
#define SLOTS_PER_SERIES 4

struct block {
	u64 first_time;
	u64 offset : 48;
	u64 size : 16;
};

struct series {
	struct spool *spool;
	u64 count;
	struct block *blocks; /* the full ones */
	u8 *tail; /* the block being filled */
	u32 tail_size;
	u32 tail_capacity;
	u64 tail_first_time;
	u32 record_size;
	u32 nr_lanes;
	struct unpacked *recent; /* may since have been given to another block */
	u64 found; /* by the last search */
	u64 last_time;
	u32 last_lanes[];
};

struct unpacked {
	const struct series *series;
	u64 block;
	u32 count;
	_Alignas(u64) u8 records[BLOCK_RECORDS * SERIES_MAX_RECORD];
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
	struct series *series = g_malloc0(sizeof(*series) + record_size - 8);

	g_assert(record_size >= 8 && record_size <= SERIES_MAX_RECORD && record_size % 8 == 0);
	series->spool = spool;
	series->record_size = record_size;
	series->nr_lanes = (record_size - 8) / 4;
	spool_adopt(spool, series, series_release);
	return series;
}

static inline u8 *put_varint(u8 *at, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

static inline u64 take_varint(const u8 **at)
{
	u64 value = 0;

	if (likely(**at < 0x80))
		return *(*at)++;
	for (int shift = 0;; shift += 7) {
		u8 byte = *(*at)++;

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}

static void seal_block(struct series *series)
{
	u64 index = series->count / BLOCK_RECORDS - 1;

	if (!(index & (index - 1)))
		series->blocks = g_renew(struct block, series->blocks, MAX(2 * index, 1));
	series->blocks[index] = (struct block){
		.first_time = series->tail_first_time,
		.offset = spool_write(series->spool, series->tail, series->tail_size),
		.size = series->tail_size,
	};
	series->tail_size = 0;
	series->last_time = 0;
	memset(series->last_lanes, 0, sizeof(u32) * series->nr_lanes);
}

void series_append(struct series *series, const void *record)
{
	const u32 *lanes = (const u32 *)record + 2;
	u64 time = *(const u64 *)record;
	u32 nr_lanes = series->nr_lanes, changed = 0;
	u8 *at;

	if (unlikely(series->tail_size + MAX_PACKED > series->tail_capacity)) {
		series->tail_capacity = series->tail_size * 3 / 2 + MAX_PACKED;
		series->tail = g_realloc(series->tail, series->tail_capacity);
	}
	if (!series->tail_size)
		series->tail_first_time = time;
	for (u32 i = 0; i < nr_lanes; i += 2)
		changed |= ((lanes[i] != series->last_lanes[i]) |
			    (lanes[i + 1] != series->last_lanes[i + 1]) << 1)
			   << i;

	at = put_varint(series->tail + series->tail_size, time - series->last_time);
	at = put_varint(at, changed);
	for (; changed; changed &= changed - 1) {
		int i = __builtin_ctz(changed);
		u32 difference = lanes[i] - series->last_lanes[i];

		at = put_varint(at, difference << 1 ^ -(difference >> 31));
		series->last_lanes[i] = lanes[i];
	}
	series->last_time = time;
	series->tail_size = at - series->tail;
	if (++series->count % BLOCK_RECORDS == 0)
		seal_block(series);
}

u64 series_count(const struct series *series)
{
	return series ? series->count : 0;
}

/* Records are too small for a call to memcpy() to pay. */
static inline void copy_record(void *to, const void *from, u32 size)
{
	for (u32 at = 0; at + 16 <= size; at += 16) {
		memcpy((u8 *)to + at, (const u8 *)from + at, 16);
		__asm__("" : "+r"(at)); /* or the compiler makes the loop that call again */
	}
	if (size % 16)
		memcpy((u8 *)to + size - 8, (const u8 *)from + size - 8, 8);
}

static void unpack(const struct series *series, const u8 *at, struct unpacked *out)
{
	u32 size = series->record_size;
	u8 *record = out->records;
	u64 time = 0;

	memset(record, 0, at ? size : sizeof(out->records));
	for (u32 n = 0; at && n < out->count; n++, record += size) {
		u32 *lanes = (u32 *)record + 2;

		if (n)
			copy_record(record, record - size, size);
		time += take_varint(&at);
		memcpy(record, &time, sizeof(time));
		for (u32 changed = take_varint(&at); changed; changed &= changed - 1) {
			u32 folded = take_varint(&at);

			lanes[__builtin_ctz(changed)] += folded >> 1 ^ -(folded & 1);
		}
	}
}

static inline bool holds_block(const struct unpacked *slot, const struct series *series, u64 block)
{
	return slot && slot->series == series && slot->block == block &&
	       (slot->count == BLOCK_RECORDS ||
		block * BLOCK_RECORDS + slot->count == series->count);
}

static void fetch_block(struct series *series, u64 block)
{
	struct unpacked *cache = spool_shared(series->spool, sizeof(*cache) << CACHE_BITS);
	u64 hash = KEY_INT(series) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS);
	/* A series keeps to a few slots, so that a long walk stays in the processor's cache. */
	struct unpacked *slot = &cache[(hash + block % SLOTS_PER_SERIES) % (1U << CACHE_BITS)];

	series->recent = slot;
	if (holds_block(slot, series, block))
		return;
	slot->series = series;
	slot->block = block;
	slot->count = MIN(series->count - block * BLOCK_RECORDS, BLOCK_RECORDS);
	unpack(series,
	       slot->count < BLOCK_RECORDS ? series->tail :
					     spool_read(series->spool, series->blocks[block].offset,
							series->blocks[block].size),
	       slot);
}

static inline const u8 *load_block(struct series *series, u64 block)
{
	if (unlikely(!holds_block(series->recent, series, block)))
		fetch_block(series, block);
	return series->recent->records;
}

bool series_get(struct series *series, u64 index, void *record)
{
	if (index >= series_count(series))
		return false;
	copy_record(record,
		    load_block(series, index / BLOCK_RECORDS) +
			    index % BLOCK_RECORDS * series->record_size,
		    series->record_size);
	return true;
}

static inline bool starts_by(const struct series *series, u64 block, u64 time)
{
	if (block < series->count / BLOCK_RECORDS)
		return series->blocks[block].first_time <= time;
	return block * BLOCK_RECORDS < series->count && series->tail_first_time <= time;
}

/* The last block that starts at or before the time, which the first does. */
static u64 search_blocks(const struct series *series, u64 time)
{
	u64 low = 0, high = series->count / BLOCK_RECORDS;

	while (low < high) {
		u64 middle = (low + high + 1) / 2;

		if (starts_by(series, middle, time))
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

/* Most searches end next to where the last one did. */
u64 series_count_until(struct series *series, u64 time)
{
	u64 block, at;
	const u8 *records;
	u32 size;

	if (!series || !starts_by(series, 0, time))
		return 0;
	block = series->found / BLOCK_RECORDS;
	at = series->found % BLOCK_RECORDS;
	if (unlikely(!starts_by(series, block, time))) {
		block = starts_by(series, block - 1, time) ? block - 1 :
							     search_blocks(series, time);
		at = BLOCK_RECORDS - 1;
	} else if (unlikely(starts_by(series, block + 1, time))) {
		block = search_blocks(series, time);
		at = 0;
	}
	records = load_block(series, block);
	size = series->record_size;
	while (at && *(const u64 *)(records + at * size) > time)
		at--;
	while (at + 1 < series->recent->count && *(const u64 *)(records + (at + 1) * size) <= time)
		at++;
	series->found = block * BLOCK_RECORDS + at;
	return series->found + 1;
}

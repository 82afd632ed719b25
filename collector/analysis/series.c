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
	u64 last_time;
	u32 last_lanes[];
};

struct unpacked {
	const struct series *series;
	u64 block;
	u32 count;
	u8 records[BLOCK_RECORDS * SERIES_MAX_RECORD];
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

	g_assert(record_size >= 8 && record_size <= SERIES_MAX_RECORD && record_size % 4 == 0);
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
	for (u32 i = 0; i < nr_lanes; i++)
		changed |= (u32)(lanes[i] != series->last_lanes[i]) << i;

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

static void unpack(const struct series *series, const u8 *at, struct unpacked *out)
{
	u8 *record = out->records;

	memset(record, 0, series->record_size);
	for (u32 n = 0; n < out->count; n++, record += series->record_size) {
		u32 *lanes = (u32 *)record + 2;
		u64 time;

		if (n)
			memcpy(record, record - series->record_size, series->record_size);
		if (!at)
			continue;
		memcpy(&time, record, sizeof(time));
		time += take_varint(&at);
		memcpy(record, &time, sizeof(time));
		for (u32 changed = take_varint(&at); changed; changed &= changed - 1) {
			u32 folded = take_varint(&at);

			lanes[__builtin_ctz(changed)] += folded >> 1 ^ -(folded & 1);
		}
	}
}

static const struct unpacked *load_block(struct series *series, u64 block)
{
	struct unpacked *cache = spool_shared(series->spool, sizeof(*cache) << CACHE_BITS);
	u64 hash = (KEY_INT(series) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)) + block;
	struct unpacked *slot = &cache[hash % (1U << CACHE_BITS)];
	u32 count = MIN(series->count - block * BLOCK_RECORDS, BLOCK_RECORDS);

	if (likely(slot->series == series && slot->block == block && slot->count == count))
		return slot;
	slot->series = series;
	slot->block = block;
	slot->count = count;
	unpack(series,
	       count < BLOCK_RECORDS ? series->tail :
				       spool_read(series->spool, series->blocks[block].offset,
						  series->blocks[block].size),
	       slot);
	return slot;
}

bool series_get(struct series *series, u64 index, void *record)
{
	const struct unpacked *block;

	if (index >= series_count(series))
		return false;
	block = load_block(series, index / BLOCK_RECORDS);
	memcpy(record, block->records + index % BLOCK_RECORDS * series->record_size,
	       series->record_size);
	return true;
}

static u64 blocks_started_by(const struct series *series, u64 time)
{
	u64 low = 0, high = series->count / BLOCK_RECORDS;

	if (series->tail_size && series->tail_first_time <= time)
		return high + 1;
	while (low < high) {
		u64 middle = (low + high) / 2;

		if (series->blocks[middle].first_time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

u64 series_count_until(struct series *series, u64 time)
{
	u64 blocks = series ? blocks_started_by(series, time) : 0;
	const struct unpacked *block;
	u32 low = 0, high;

	if (!blocks)
		return 0;
	block = load_block(series, blocks - 1);
	for (high = block->count; low < high;) {
		u32 middle = (low + high) / 2;
		u64 found;

		memcpy(&found, block->records + (size_t)middle * series->record_size, 8);
		if (found <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return (blocks - 1) * BLOCK_RECORDS + low;
}

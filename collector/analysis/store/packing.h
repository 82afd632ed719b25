/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A block of records, packed so that any one of them reads without the others.
 *
 * After its time, a record is taken as 32-bit words. The block holds one base
 * record and, for the time and each word that varies, a column of differences
 * from the base, all of the least width that fits them.
 */
#ifndef ANALYSIS_STORE_PACKING_H
#define ANALYSIS_STORE_PACKING_H

#include "base/base.h"

#define PACKED_MAX_RECORDS 64
#define PACKED_MAX_RECORD_SIZE 128
/* Loads and stores are wider than the values, and so reach this far past the last. */
#define PACKED_SLACK 8

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

struct packed_column {
	u32 mask;
	u16 offset; /* from the start of the block */
	u8 width;
	u8 word;
};

/* The base record follows, then the columns, then their values. */
struct packed {
	u64 time_mask;
	u16 time_offset;
	u16 time_width;
	u32 nr_columns;
	u64 base[];
};

#define PACKED_MAX_SIZE                                                              \
	(sizeof(struct packed) + PACKED_MAX_RECORD_SIZE * (PACKED_MAX_RECORDS + 1) + \
	 PACKED_MAX_RECORD_SIZE / 4 * sizeof(struct packed_column) + PACKED_SLACK)

/* records is followed by PACKED_SLACK bytes. Returns the block's size, a multiple of 8. */
size_t pack_records(const void *records, u32 count, u32 size, struct packed *block);

/* Records are too small for a call to memcpy() to pay. */
static inline void copy_record(void *to, const void *from, size_t size)
{
	size_t at = size % 16;

	memcpy(to, from, 8);
	for (; at < size; at += 16) {
		memcpy((u8 *)to + at, (const u8 *)from + at, 16);
		__asm__("" : "+r"(at)); /* or the compiler makes the loop that call again */
	}
}

static inline u64 packed_time(const struct packed *block, size_t index)
{
	u64 value;

	memcpy(&value, (const u8 *)block + block->time_offset + index * block->time_width, 8);
	return block->base[0] + (value & block->time_mask);
}

static inline void unpack_record(const struct packed *block, size_t index, size_t size,
				 void *record)
{
	const struct packed_column *column = (const void *)((const u8 *)block->base + size);
	const struct packed_column *end = column + block->nr_columns;

	copy_record(record, block->base, size);
	*(u64 *)record = packed_time(block, index);
	for (; column != end; column++) {
		u32 value;

		memcpy(&value, (const u8 *)block + column->offset + index * column->width, 4);
		((u32 *)record)[column->word] += value & column->mask;
	}
}

#endif

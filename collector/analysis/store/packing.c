// SPDX-License-Identifier: GPL-2.0-only
/*
 * Four records of a time and two 32-bit words, 64 bytes, keep 12 bytes of values:
 *
 *   time   1000  1010  1200  1300    two bytes each, as differences from 1000
 *   word 2    7     7     7     7    no column: the base record has it
 *   word 3  500   502   499   501    one byte each
 */
#include "analysis/store/packing.h"

#define TIME_WORDS 2
#define MAX_WORDS (PACKED_MAX_RECORD_SIZE / 4)

typedef u32 four_words __attribute__((vector_size(16), aligned(4)));

static u32 bytes_for(u64 bits)
{
	return bits ? (71 - __builtin_clzll(bits)) / 8 : 0;
}

/* A word's highest bit is the sign bit of its widest difference from the first record. */
static void find_spreads(const u8 *records, const u8 *end, size_t size, u32 *spreads)
{
	for (size_t word = TIME_WORDS; word < size / 4; word += 4) {
		four_words first = *(const four_words *)(records + 4 * word), spread = {};

		for (const u8 *at = records + 4 * word; at < end; at += size) {
			four_words difference = *(const four_words *)at - first;

			spread |= difference ^ difference << 1;
		}
		*(four_words *)(spreads + word) = spread;
	}
}

/* Each store leaves rubbish after its value, which the next one covers. */
static u8 *put_times(const u8 *records, const u8 *end, size_t size, struct packed *block, u8 *out)
{
	u64 first = block->base[0], spread = 0;
	size_t width;

	for (const u8 *at = records; at < end; at += size)
		spread |= *(const u64 *)at - first;
	width = bytes_for(spread);
	block->time_offset = out - (u8 *)block;
	block->time_width = width;
	block->time_mask = width ? UINT64_MAX >> (64 - 8 * width) : 0;
	for (const u8 *at = records; at < end; at += size, out += width)
		memcpy(out, &(u64){ *(const u64 *)at - first }, 8);
	return out;
}

static u8 *put_word(const u8 *records, const u8 *end, size_t size, struct packed *block,
		    struct packed_column *column, u8 *out)
{
	u32 *base = (u32 *)block->base + column->word;
	u32 least = *base - column->mask / 2 - 1;
	size_t width = column->width;

	*base = least;
	column->offset = out - (u8 *)block;
	for (const u8 *at = records + 4 * column->word; at < end; at += size, out += width)
		memcpy(out, &(u32){ *(const u32 *)at - least }, 4);
	return out;
}

size_t pack_records(const void *records, u32 count, u32 size, struct packed *block)
{
	struct packed_column *columns = (void *)((u8 *)block->base + size);
	const u8 *end = (const u8 *)records + (size_t)count * size;
	u32 spreads[MAX_WORDS + PACKED_SLACK / 4] = {};
	u8 *out;

	memcpy(block->base, records, size);
	find_spreads(records, end, size, spreads);
	block->nr_columns = 0;
	for (u32 word = TIME_WORDS; word < size / 4; word++) {
		u32 width = bytes_for(spreads[word]);

		if (width)
			columns[block->nr_columns++] = (struct packed_column){
				.mask = UINT32_MAX >> (32 - 8 * width), .width = width, .word = word
			};
	}
	out = put_times(records, end, size, block, (u8 *)(columns + block->nr_columns));
	for (u32 i = 0; i < block->nr_columns; i++)
		out = put_word(records, end, size, block, &columns[i], out);
	memset(out, 0, PACKED_SLACK);
	return (out - (u8 *)block + PACKED_SLACK) & ~7UL;
}

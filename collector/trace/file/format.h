/* SPDX-License-Identifier: GPL-2.0-only */
/* The layout of a trace file, as Documentation/trace-format.md specifies it. */
#ifndef TRACE_FILE_FORMAT_H
#define TRACE_FILE_FORMAT_H

#include "base/base.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define FILE_MAGIC "WAKELINE"
#define FILE_VERSION 1
#define CHUNK_MAGIC "\xf7WLC"

#define MAX_CHUNK_EVENTS 65536
#define MAX_CHUNK_DATA (8U << 20) /* of all its events, and of any one column */
#define MAX_CHUNK_SIZE (16U << 20)
#define MAX_INDEX_ENTRIES 65536

struct file_header {
	char magic[8];
	u32 version;
	u32 checksum;
};

enum chunk_kind {
	CHUNK_EVENTS = 1,
	CHUNK_CHECKPOINT,
	CHUNK_DEFINITIONS, /* those that the next events need and the checkpoint left out */
	CHUNK_INDEX,
	CHUNK_END,
};

struct chunk_header {
	char magic[4];
	u32 checksum; /* of the rest of the header, and of its place in the file */
	u32 kind;
	u32 size; /* of the payload */
	u32 nr_events;
	u32 nr_counted;
	u64 counted_before; /* in this file: tells how many a damaged stretch held */
	u64 start_time;
	u64 first_counted_time;
	u64 last_counted_time;
	u64 payload_checksum;
};

struct file_bounds {
	u64 nr_counted;
	u64 first_time;
	u64 last_time;
};

/* The index is a struct file_bounds, and then one of these for each checkpoint. */
struct index_entry {
	u64 time;
	u64 offset;
};

/* A column belongs to an event type, or with this type to all events. */
#define COMMON_COLUMNS 0

enum common_column {
	COLUMN_TIME_LOW,
	COLUMN_TIME_HIGH,
	COLUMN_CPU,
	COLUMN_HOST,
	COLUMN_TYPE,
	COLUMN_FLAGS,
	COLUMN_TID,
};

/* A type's columns are numbered like its fields, with these two behind them. */
#define COLUMN_DATA_SIZES 254
#define COLUMN_DATA 255

#define DATA_REPEATS 1 /* among the sizes; others but 0 are one more than the size */

enum coding {
	CODING_BYTES,
	CODING_PLAIN,
	CODING_SIGNED,
	CODING_DELTA,
	CODING_KEYED,
	NR_CODINGS
};

/* Followed by the stored size and the raw size as varints, and the stored bytes. */
struct column_header {
	u8 type;
	u8 column;
	u8 coding;
	u8 key; /* the field that picks a slot, if keyed */
};

#define NR_CPU_BUCKETS 1024
#define SLOT_BITS 10
#define NR_SLOTS (1U << SLOT_BITS)
#define MAX_VARINT 10

static inline u32 slot_of(u64 key)
{
	return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
}

struct file_header file_header_make(u32 version);

u64 payload_checksum(const void *payload, size_t size);
void chunk_header_seal(struct chunk_header *header, u64 offset);
bool chunk_header_is_valid(const struct chunk_header *header, u64 offset);

void file_bounds_add(struct file_bounds *bounds, const struct chunk_header *header);
/* Adds a struct index_entry. A full index drops every other one first. */
void index_add(GArray *index, u64 time, u64 offset);

#endif

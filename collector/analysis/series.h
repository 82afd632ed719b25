/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Append-only sequences of small records, packed to a few bytes each, found by
 * position or by time. The series of one spool share a memory budget, beyond
 * which they spill to an unlinked file in $TMPDIR or /var/tmp.
 *
 * Reading changes a cache: one thread at a time per spool, readers too.
 */
#ifndef ANALYSIS_SERIES_H
#define ANALYSIS_SERIES_H

#include "analysis/spool.h"

/*
 * A record is any struct of at most this size that starts with a u64, its time.
 * Each 32-bit part is stored as the difference from the record before, so a
 * member that seldom changes costs nothing.
 */
#define SERIES_MAX_RECORD 128

struct series;

/* It lives as long as the spool. An empty one takes about 100 bytes. */
struct series *series_create(struct spool *spool, size_t record_size);

/* A failure to spill is kept for spool_error(). */
void series_append(struct series *series, const void *record);

/* These take NULL as an empty series. */
u64 series_count(const struct series *series);
/* Copies a record out; false if there is none at this index. Neighbours are cheap. */
bool series_get(struct series *series, u64 index, void *record);
/* How many records have a time at or before this one. Their times must not go back. */
u64 series_count_until(struct series *series, u64 time);

/* The last record whose time is at or before this one. */
static inline bool series_at(struct series *series, u64 time, void *record)
{
	return series_get(series, series_count_until(series, time) - 1, record);
}

/* Where to start reading to meet every record from the one in force at this time on. */
static inline u64 series_seek(struct series *series, u64 time)
{
	u64 before = time ? series_count_until(series, time - 1) : 0;

	return before ? before - 1 : 0;
}

#endif

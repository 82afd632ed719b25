/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Append-only sequences of small records, packed to a few bytes each, found by
 * position or by time. The series of one spool share a memory budget, beyond
 * which they spill to an unlinked file in $TMPDIR or /var/tmp.
 *
 * Reading changes a cache: one thread at a time per spool, readers too.
 */
#ifndef ANALYSIS_STORE_SERIES_H
#define ANALYSIS_STORE_SERIES_H

#include "analysis/store/packing.h"
#include "analysis/store/spool.h"

/*
 * A record is any struct of at most this size that starts with a u64, its time.
 * A member that seldom changes costs next to nothing.
 */
#define SERIES_MAX_RECORD PACKED_MAX_RECORD_SIZE

struct series;

/* It lives as long as the spool. An empty one takes about 100 bytes. */
struct series *series_create(struct spool *spool, size_t record_size);

/* A failure to spill is kept for spool_error(). */
void series_append(struct series *series, const void *record);

/* The same for a series that is NULL until its first record. */
static inline void series_add(struct series **series, struct spool *spool, const void *record,
			      size_t size)
{
	if (unlikely(!*series))
		*series = series_create(spool, size);
	series_append(*series, record);
}

/* These take NULL as an empty series. */
u64 series_count(const struct series *series);
/* Copies a record out; false if there is none at this index, or the spool has failed. */
bool series_get(struct series *series, u64 index, void *record);
/* How many records have a time at or before this one. Their times must not go back. */
u64 series_count_until(struct series *series, u64 time);

/* The last record whose time is at or before this one. */
static inline bool series_at(struct series *series, u64 time, void *record)
{
	return series_get(series, series_count_until(series, time) - 1, record);
}

#endif

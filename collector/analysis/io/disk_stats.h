/* SPDX-License-Identifier: GPL-2.0-only */
/* What each block device did, and for whom. */
#ifndef ANALYSIS_IO_DISK_STATS_H
#define ANALYSIS_IO_DISK_STATS_H

#include "analysis/io/disks.h"
#include "analysis/stats/histogram.h"
#include "analysis/thread_filter.h"
#include "analysis/timeline.h"
#include "analysis/stats/trend.h"

#define NR_BLOCK_OPS (WL_BLOCK_OTHER + 1)

struct disk_traffic {
	u64 requests[NR_BLOCK_OPS];
	u64 bytes[NR_BLOCK_OPS];
};

struct disk_user {
	const struct thread *thread; /* the first seen of its process; NULL if unknown */
	struct disk_traffic traffic;
	struct histogram latency;
};

/* The depth is the device's own; all else counts only the filter's threads. */
struct disk_row {
	u16 host;
	u32 dev;
	struct disk_traffic traffic;
	u64 errors;
	struct histogram latency;
	struct histogram queueing;
	struct histogram service;
	struct trend throughput;
	GPtrArray *users; /* struct disk_user, one for each process, most bytes first */

	u32 max_depth;
	u64 busy_ns;
	double depth_ns; /* the sum of the depth over time */
	struct trend depth;

	/* private */
	u32 depth_now;
	u64 depth_since;
	GHashTable *users_by_process;
};

struct disk_stats {
	GPtrArray *rows; /* struct disk_row, most bytes first once the timeline is loaded */

	/* private */
	const struct trace *trace;
	struct thread_filter filter;
	struct disks *disks;
	GHashTable *by_device;
};

/* Joins the timeline's pass. */
struct disk_stats *disk_stats_create(struct timeline *timeline, struct thread_filter filter);
void disk_stats_destroy(struct disk_stats *stats);

static inline u64 disk_traffic_bytes(const struct disk_traffic *traffic)
{
	return traffic->bytes[WL_BLOCK_READ] + traffic->bytes[WL_BLOCK_WRITE];
}

#endif

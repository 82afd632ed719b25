/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Block requests, followed event by event from their submitter to their
 * completion. Its memory grows only with the requests in flight.
 */
#ifndef ANALYSIS_IO_DISKS_H
#define ANALYSIS_IO_DISKS_H

#include "analysis/timeline.h"

#define DISK_AHEAD_THREADS 3

struct disk_share {
	const struct thread *thread; /* NULL if unknown */
	u32 requests;
	u64 bytes;
};

/* Queueing is from queued to issued, and service from then to completed. */
struct disk_request {
	u64 id; /* as in the events, and in the wake-up that it causes */
	u16 host;
	u32 dev;
	enum wl_block_op op;
	u64 sector;
	u64 bytes; /* completed */
	bool failed;
	/* The device's last flush once more, under the id of a request that waited for it. */
	bool repeated;
	bool before_window; /* it was over before the window began, so it is not counted */
	bool start_known; /* else all its times are that of the completion */
	u64 queued;
	u64 issued; /* the last time, if it had to go back into the queue */
	u64 completed;

	/* Who asked for it, the first of them first: several if their blocks were merged. */
	const struct disk_share *submitters;
	u32 nr_submitters; /* at least 1 */

	/* Those that the device had when it came and that ended before it, most bytes first. */
	u32 requests_ahead;
	struct disk_share ahead[DISK_AHEAD_THREADS]; /* the unused have no requests */
};

/* Either function may be NULL. */
struct disks_sink {
	/* During its last block_rq_complete, and so before the wake-up that follows from it. */
	void (*completed)(void *context, const struct disk_request *request);
	/* The number of requests that a device has, queued or issued, is now this. */
	void (*depth)(void *context, u16 host, u32 dev, u64 time, u32 depth);
	void *context;
};

struct disks;

/* The sink is copied. */
struct disks *disks_create(const struct disks_sink *sink);
/* The same, fed by the timeline's pass. */
struct disks *disks_watch(struct timeline *timeline, const struct disks_sink *sink);
void disks_destroy(struct disks *disks);

/* It wants the block group and WL_EV_LOST, and ignores other events. */
void disks_feed(struct disks *disks, const struct event *ev);

#endif

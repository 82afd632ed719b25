/* SPDX-License-Identifier: GPL-2.0-only */
/* A device's bios that were queued and that no request has taken yet, found by sector. */
#ifndef ANALYSIS_IO_BIOS_H
#define ANALYSIS_IO_BIOS_H

#include "analysis/io/disks.h"

#define SECTOR_SIZE 512

struct bio {
	u64 time;
	u64 sector;
	u64 bytes;
	enum wl_block_op op;
	const struct thread *thread;
};

/* The queue holds copies, to be freed with g_free(), and forgets the oldest. */
void bios_add(GQueue *bios, const struct bio *bio, u64 now);
/*
 * A device such as dm or md passes its bios on to a disk, at once or from a kernel
 * thread. No event links the two, so the bio gets the thread and the time of the
 * oldest of its size. Each one that is looked at uses up a try.
 */
bool bios_hand_down(GQueue *upper, struct bio *bio, int *tries);
/* Takes those of a request of this size, which was queued no later than the first of them. */
void bios_take(GQueue *bios, struct disk_request *request, u64 size, GArray *submitters);

/* Adds to the share of its thread, in an array of them. */
void add_share(GArray *shares, struct disk_share share);

#endif

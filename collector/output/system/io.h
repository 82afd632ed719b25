/* SPDX-License-Identifier: GPL-2.0-only */
/* Disks, connections and files on stdout. */
#ifndef OUTPUT_SYSTEM_IO_H
#define OUTPUT_SYSTEM_IO_H

#include "analysis/io/disk_stats.h"
#include "analysis/io/transfer_stats.h"

struct io_view {
	struct catalog *catalog;
	const struct disk_stats *disks;
	const struct transfer_stats *transfers;
	u64 length;
	bool all;
};

void io_print(const struct io_view *view);
void io_print_json(const struct io_view *view);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Executable mappings as the kernel tells of them: in /proc, and as they are made. */
#ifndef CAPTURE_MAPPINGS_PROC_MAPS_H
#define CAPTURE_MAPPINGS_PROC_MAPS_H

#include <sys/types.h>

#include "base/base.h"

#define VDSO_PATH "[vdso]"

struct region {
	u64 start;
	u64 end;
	u64 file_offset;
	dev_t dev;
	u64 inode; /* 0 if there is no file, or it is not known */
	const char *path; /* with no file, it does not start with a slash */
};

/* Returns the thread that was asked, as the main one may have exited; 0 if none is left. */
u32 proc_maps_read(u32 pid, void (*visit)(void *context, const struct region *region),
		   void *context);

enum map_change {
	MAP_ADDED,
	MAP_FORKED,
	MAP_EXECUTED,
	MAP_LOST
};

struct map_record {
	u64 time;
	enum map_change change;
	u32 pid;
	u32 parent_pid;
	struct region region;
	char path[];
};

/* perf's side-band records, which the kernel writes before the process runs on. */
struct map_feed;

/* NULL without the privilege. With prompt, a descriptor is readable after each record. */
struct map_feed *map_feed_create(bool prompt, void (*opened)(void *context, int fd), void *context);
void map_feed_destroy(struct map_feed *feed);
/* Delivers in time order all that happened before now. */
void map_feed_read(struct map_feed *feed, u64 now,
		   void (*deliver)(void *context, const struct map_record *record), void *context);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Records the pauses in which one thread of a JVM or of V8 collects garbage. */
#ifndef CAPTURE_RUNTIMES_GC_WATCH_H
#define CAPTURE_RUNTIMES_GC_WATCH_H

#include <wakeline/runtimes.h>

#include "capture/capture.h"
#include "symbols/image.h"

/* The functions that begin and end a pause. */
struct gc_sites {
	u64 begin;
	u64 end;
};

/* With the file's own addresses. An error says why there are none. */
int gc_sites_find(struct image *image, enum wl_runtime runtime, struct gc_sites *sites);

/* From now on, until the thread exits or executes. */
int gc_watch(struct capture *capture, u32 tid, enum wl_runtime runtime, struct gc_sites sites);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Which language runtime a file holds, and where that has what Wakeline needs. */
#ifndef CAPTURE_RUNTIMES_RECOGNISE_H
#define CAPTURE_RUNTIMES_RECOGNISE_H

#include "capture/runtimes/gc_watch.h"

/* Addresses are the file's own. */
struct runtime_file {
	enum wl_runtime runtime;
	bool loads_runtime; /* it is a program that holds none, but is linked to a library for one */
	char *obstacle; /* why Python's frames, or the collector's pauses, cannot be had; or NULL */
	struct wl_python python;
	struct gc_sites gc;
	u64 frame_pointer_flag; /* the JVM's PreserveFramePointer */
	u64 map_at_exit_flag; /* and its DumpPerfMapAtExit */
	u64 no_attach_flag; /* and its DisableAttachMechanism */
};

struct runtime_file *runtime_file_create(struct image *image);
void runtime_file_destroy(struct runtime_file *file);

#endif

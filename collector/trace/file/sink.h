/* SPDX-License-Identifier: GPL-2.0-only */
/* Appends chunks to a file, and ends it with the index and the end marker. */
#ifndef TRACE_FILE_SINK_H
#define TRACE_FILE_SINK_H

#include "trace/file/format.h"

struct sink {
	int fd;
	u64 size;
	u32 last_kind;
	struct file_bounds bounds;
	GArray *index;
};

/* Call sink_release() even if these two fail. */
int sink_start(struct sink *sink, int fd);
/* Starts with a copy of all that another sink has written. */
int sink_start_copy(struct sink *sink, int fd, const struct sink *original);
void sink_release(struct sink *sink);

int sink_put(struct sink *sink, struct chunk_header header, const void *payload);
int sink_finish(struct sink *sink);

#endif

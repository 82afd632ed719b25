/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that a recording writes. Each is made under a temporary name and
 * takes its real one only when there is something to keep, so that a failure
 * leaves the previous trace as it was.
 */
#ifndef CAPTURE_TRACE_FILE_H
#define CAPTURE_TRACE_FILE_H

#include "base/base.h"

struct trace_file;

/* What becomes of the file that had the name. */
enum predecessor {
	PREDECESSOR_OLD, /* NAME.old */
	PREDECESSOR_NUMBERED, /* NAME.1, NAME.2, ..., oldest first */
	PREDECESSOR_REPLACED,
};

/* Numbered files are removed, oldest first, while they take more than numbered_cap. */
int trace_file_create(const char *path, u64 numbered_cap, struct trace_file **file);
void trace_file_destroy(struct trace_file *file);

/* Returns the descriptor of a new, empty draft, mode 0600 and the invoking user's. */
int trace_file_draft(struct trace_file *file);
/* Gives the draft the name. The descriptor stays open until the next one gets it. */
int trace_file_publish(struct trace_file *file, enum predecessor predecessor);
void trace_file_discard(struct trace_file *file);

/* False for a device or a pipe, which is written to as it is. */
bool trace_file_is_regular(const struct trace_file *file);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Several traces as one stream. Those of one machine become one host; hosts are
 * numbered as they first appear, and all are put on the clock of host 0.
 *
 * Each other host gets the properties clock_offset_ns, clock_drift_ppb,
 * clock_error_ns and clock_segments, and a note that says the same.
 */
#ifndef TRACE_MERGE_H
#define TRACE_MERGE_H

#include "trace/stream.h"

#define MAX_MERGED 32768

/* Each path is opened more than once. A single one is opened as it is. */
int merge_open(const char *const *paths, size_t count, struct stream **stream);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Packs a trace with its binaries, their debug files and its process lists. */
#ifndef OUTPUT_BUNDLE_H
#define OUTPUT_BUNDLE_H

#include "trace/copy.h"

struct bundle_request {
	struct trace *trace; /* not yet read from */
	const struct copy_filter *filter;
	const char *sysroot; /* NULL for this machine's own files */
	const char *name; /* its ending chooses the kind of archive */
	int fd;
};

struct bundle_contents {
	struct writer_totals trace;
	u32 binaries;
	u32 debug_files;
	GPtrArray *missing; /* a line for each binary that is not in it; the caller frees this */
};

int bundle_write(const struct bundle_request *request, struct bundle_contents *contents);

#endif

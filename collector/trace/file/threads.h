/* SPDX-License-Identifier: GPL-2.0-only */
/* How many threads work on a trace's chunks beside the one that makes or takes its events. */
#ifndef TRACE_FILE_THREADS_H
#define TRACE_FILE_THREADS_H

#include <stdlib.h>

#include "base/base.h"

/* With more, that one thread could not keep them busy. */
#define MAX_CHUNK_THREADS 6

static inline u32 chunk_threads(void)
{
	const char *asked = getenv("WAKELINE_THREADS");
	guint64 count = CLAMP(g_get_num_processors() - 1, 1, MAX_CHUNK_THREADS);

	if (asked && !g_ascii_string_to_unsigned(asked, 10, 1, MAX_CHUNK_THREADS, &count, NULL))
		remark("warning: WAKELINE_THREADS must be a number from 1 to %d; ignoring it",
		       MAX_CHUNK_THREADS);
	return count;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The threads that an analysis is asked about. */
#ifndef ANALYSIS_THREAD_FILTER_H
#define ANALYSIS_THREAD_FILTER_H

#include "trace/catalog.h"

/* All zeros lets every thread through. */
struct thread_filter {
	bool (*wants)(const void *context, const struct thread *thread);
	const void *context;
};

static inline bool thread_filter_wants(const struct thread_filter *filter,
				       const struct thread *thread)
{
	return !filter->wants || filter->wants(filter->context, thread);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Which threads an answer is about. All zeros lets every thread through. */
#ifndef TRACE_THREAD_FILTER_H
#define TRACE_THREAD_FILTER_H

#include "trace/catalog.h"

struct thread_filter {
	bool (*wants)(const void *context, const struct thread *thread);
	const void *context;
};

/* thread may be NULL, for one that is not known. */
static inline bool thread_filter_wants(struct thread_filter filter, const struct thread *thread)
{
	return !filter.wants || (thread && filter.wants(filter.context, thread));
}

/* An event passes with its thread or its peer. */
static inline bool thread_filter_wants_event(struct thread_filter filter, const struct event *ev)
{
	return thread_filter_wants(filter, ev->thread) || thread_filter_wants(filter, ev->peer);
}

#endif

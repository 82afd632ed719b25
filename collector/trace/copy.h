/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes what a trace delivers as a trace file. */
#ifndef TRACE_COPY_H
#define TRACE_COPY_H

#include "trace/trace.h"
#include "trace/writer.h"

struct copy_filter {
	bool (*wants)(const void *context, const struct event *ev);
	const void *context;
};

/*
 * Reads the trace to its end. Events that the filter, which may be NULL, refuses
 * are left out, but for definitions, and for sched events, which stay as context.
 */
int trace_copy(struct trace *trace, const struct copy_filter *filter, int fd,
	       struct writer_totals *totals);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What analyses read: a stream with its threads resolved, cut to a window, and
 * with times counted from its first event.
 */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include "trace/catalog.h"
#include "trace/stream.h"

struct loss {
	u64 start;
	u64 end;
	u64 count;
	u16 host;
	u16 cpu;
	enum wl_loss cause;
};

struct trace {
	struct catalog *catalog;
	u64 origin; /* the stream's own time at time 0 */
	u64 start_realtime_ns; /* at time 0; 0 if unknown */
	u64 from; /* the window; events before it come with this time and EVENT_CONTEXT */
	u64 to;

	/* These grow as events are read. */
	u64 end; /* of the last event delivered, or of the window if the trace goes on */
	u64 events[WL_MAX_TYPES]; /* those that count, by type */
	u64 stream_time; /* of the last event, as the stream gave it */
	u64 lost;
	GArray *losses; /* struct loss */
	GString *process_lists[2]; /* from before and after the recording */

	/* Optional: called now and then while reading, with a fraction. */
	void (*progress)(double done);

	/* private */
	struct stream *stream;
	GQueue preamble;
	struct event *replayed;
	struct event ev;
	u64 loss_end; /* of the last loss, whatever the window */
	u64 nr_read; /* including the next fast_reads */
	u32 fast_reads; /* events to come before progress and limits are looked at again */
	bool ended;
};

/* Takes over the stream. */
struct trace *trace_create(struct stream *stream);
void trace_destroy(struct trace *trace);

/* These three before the first trace_next(). */
void trace_set_window(struct trace *trace, u64 from, u64 to);
/* A hint: definitions and sched events are always delivered, and others may be. */
void trace_select(struct trace *trace, u32 groups);
/* Another: of this type only the time, the CPU and the thread will be looked at. */
void trace_skip_fields(struct trace *trace, enum wl_event_type type);

/* Returns 1 with an event that is valid until the next call, 0 at the end, or an error. */
int trace_next(struct trace *trace, const struct event **out);

/* The time of the event just read, before the window moved it to its start. */
static inline u64 trace_true_time(const struct trace *trace, const struct event *ev)
{
	u64 time = trace->stream_time - MIN(trace->stream_time, trace->origin);

	return ev->time == trace->from ? MIN(time, ev->time) : ev->time;
}

/* The same for the end of the loss just read. */
static inline u64 trace_true_end_of_loss(const struct trace *trace, const struct event *ev)
{
	return MAX(trace->loss_end, trace_true_time(trace, ev));
}

/* After the end: false if it was cut short or damaged. */
bool trace_is_complete(const struct trace *trace);
/* Also if the run was too short for any sample. */
bool trace_was_sampled(const struct trace *trace);
u64 trace_group_events(const struct trace *trace, u32 groups);

#endif

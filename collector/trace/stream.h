/* SPDX-License-Identifier: GPL-2.0-only */
/* A source of events in time order: a trace file, another tracer's file, or a merge. */
#ifndef TRACE_STREAM_H
#define TRACE_STREAM_H

#include "trace/event.h"

struct stream;

struct stream_ops {
	/*
	 * Fills in all but thread and peer; of the fields, those that the type has.
	 * Only types with a schema come out. Times are the source's own nanoseconds.
	 * Returns 1, 0 at the end, or an error.
	 */
	int (*next)(struct stream *stream, struct event *ev);
	/* Optional: types outside the set need not be delivered. */
	void (*select)(struct stream *stream, const struct event_types *wanted);
	/* Optional, before reading: go on from the last checkpoint at or before this time. */
	int (*seek)(struct stream *stream, u64 time);
	void (*destroy)(struct stream *stream);
	/* Optional, before reading: it is one of very many, so it should hold no thread or file. */
	void (*economise)(struct stream *stream);
};

struct stream {
	const struct stream_ops *ops;
	/* A hint, set before reading: these types may come without their fields and data. */
	struct event_types bare;
	/* The times of the first and the last event that counts, if known without reading. */
	bool has_bounds;
	u64 first_time;
	u64 last_time;
	/* Set by the time the end is reached, if something was cut off or unreadable. */
	bool incomplete;
	/* How far reading has got, in any unit; total is 0 if unknown. */
	u64 progress;
	u64 progress_total;
};

static inline void stream_destroy(struct stream *stream)
{
	if (stream)
		stream->ops->destroy(stream);
}

/* Events from memory, which must outlive the stream. */
struct stream *array_stream_create(const struct event *events, size_t count);

/* Formats are asked in this order, so that a guess never takes a file that has a signature. */
enum detection {
	DETECT_BY_SIGNATURE,
	DETECT_BY_GUESS,
};

/* A kind of input, recognised by its content. */
struct input_format {
	const char *name;
	/* head holds the first bytes of a file; size is 0 for a directory. */
	bool (*detect)(const char *path, const u8 *head, size_t size);
	int (*open)(const char *path, struct stream **stream);
	enum detection detection;
};

DECLARE_REGISTRY(input_formats, struct input_format);
#define REGISTER_INPUT_FORMAT(format) REGISTER(input_formats, struct input_format, format)

/* Opens a path, or "-", with the format that recognises it. Formats read input_file(path). */
/* It fails with EMEDIUMTYPE for what is no tracer's file at all. */
int stream_open(const char *path, struct stream **stream);

#endif

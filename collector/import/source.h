/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a file format supplies: tracepoints in time order, with their fields by
 * name. The importer gives them their meaning, the same for every format.
 */
#ifndef IMPORT_SOURCE_H
#define IMPORT_SOURCE_H

#include <wakeline/frames.h>

#include "trace/stream.h"

#define ID_UNKNOWN UINT32_MAX
#define NR_SYSCALL_ARGS 6

enum context {
	CONTEXT_TASK,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
	CONTEXT_UNKNOWN
};

/* The name of a tracepoint that stands for a sample. */
#define SAMPLE_TRACEPOINT "cpu_sample"

struct import_frame {
	const char *name; /* either may be "" */
	const char *file; /* its binary */
	enum wl_frame_kind kind;
};

struct import_sample {
	u64 period_ns;
	const struct import_frame *frames; /* innermost first */
	size_t depth;
	bool is_truncated;
};

struct tracepoint;

/* Texts are valid until the source's next tracepoint. */
struct tracepoint_ops {
	bool (*number)(const struct tracepoint *tp, const char *field, s64 *value);
	const char *(*text)(const struct tracepoint *tp, const char *field);
	/* Returns how many it stored. */
	size_t (*array)(const struct tracepoint *tp, const char *field, u64 *values, size_t max);
	/* The fields in order; NULL after the last. */
	const char *(*field_name)(const struct tracepoint *tp, size_t index);
};

struct tracepoint {
	const struct tracepoint_ops *ops;
	const char *name;
	u64 time;
	u16 cpu;
	u32 tid; /* these two may be ID_UNKNOWN */
	u32 pid;
	const char *comm; /* may be NULL, and may be the name that the thread took later */
	enum context context;
	bool user; /* from user space, so its ids are those of its own pid namespace */
	u64 ip; /* the caller of a wrapped allocator; 0 if unknown */
	const struct import_sample *sample; /* NULL unless it is one */
};

static inline bool field_number(const struct tracepoint *tp, const char *field, s64 *value)
{
	return tp->ops->number(tp, field, value);
}

static inline s64 field_or(const struct tracepoint *tp, const char *field, s64 absent)
{
	s64 value;

	return tp->ops->number(tp, field, &value) ? value : absent;
}

/* NULL if there is no such text. */
static inline const char *field_text(const struct tracepoint *tp, const char *field)
{
	return tp->ops->text(tp, field);
}

/* Whether it matches one of these globs, which are separated by spaces. */
bool name_is_listed(const char *list, const char *name);

struct importer;

struct source {
	/* Returns 1 with a tracepoint that is valid until the next call, 0 at the end, or an error. */
	int (*next)(struct source *source, const struct tracepoint **tp);
	/* Optional: the last tracepoint lacks a field that its name promises. */
	void (*reject)(struct source *source);
	void (*destroy)(struct source *source);
	struct importer *importer;
	u64 progress;
	u64 progress_total;
};

struct import_input {
	const char *path;
	const char *backend; /* the tracer's name */
	/* May be called a second time, to look ahead, with another importer. */
	int (*open)(const struct import_input *input, struct importer *importer,
		    struct source **source);
	/* These two are for isolated importers only. */
	const void *detail; /* the format's own */
	const char *scratch; /* a directory that it may create; it is removed afterwards */
};

int import_stream_open(const struct import_input *input, struct stream **stream);

/* For sources, from their opening on. The properties "kernel" and "arch" guide the importer. */
void import_property(struct importer *importer, const char *key, const char *value);
void import_note(struct importer *importer, const char *format, ...) __printf(2, 3);
/* A note that also marks the trace as incomplete. */
void import_damage(struct importer *importer, const char *format, ...) __printf(2, 3);
void import_clock(struct importer *importer, u64 time, u64 realtime_ns);
/* Who runs on a CPU, for a source whose tracepoints do not say; may be ID_UNKNOWN. */
void import_current_thread(struct importer *importer, u16 cpu, u32 tid);

#define SINCE_LAST_EVENT UINT64_MAX

struct import_loss {
	u16 cpu;
	u64 start; /* or SINCE_LAST_EVENT of that CPU */
	u64 end;
	u64 count;
	enum wl_loss cause;
};

void import_lost(struct importer *importer, const struct import_loss *loss);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Pairs each syscall's entry with its return. */
#ifndef ANALYSIS_SYSCALL_SPANS_H
#define ANALYSIS_SYSCALL_SPANS_H

#include "analysis/series.h"
#include "analysis/slots.h"
#include "analysis/states.h"
#include "analysis/texts.h"

#define RECENT_OBJECTS 1024

#define SYSCALL_NO_ENTRY 0x1 /* it began before the trace, or its entry was lost */
#define SYSCALL_NO_EXIT 0x2

struct syscall_span {
	u64 start;
	u64 end;
	s64 ret;
	u64 arg;
	u64 extra;
	u32 id; /* for catalog_name() */
	u32 object; /* an object's index, or NO_INDEX */
	u32 path; /* for timeline_text() */
	u32 flags; /* SYSCALL_* */
};

/* Whether the syscall returned an error, rather than being restarted. */
bool syscall_span_failed(const struct syscall_span *span);

typedef void (*syscall_fn)(void *context, const struct thread *thread,
			   const struct syscall_span *span);

struct thread_syscalls {
	struct syscall_span latest; /* its end and its result are not set while it is open */
	bool is_open;
	bool left_cpu; /* since the latest began */
	u64 last_end;
	struct series *kept;
};

struct syscall_spans {
	bool keep_all;
	bool keep_sleeping;
	struct slots threads; /* struct thread_syscalls */
	struct texts paths;

	/* private */
	struct trace *trace;
	const struct states *states;
	struct spool *spool;
	GArray *observers;
	const struct object *recent_objects[RECENT_OBJECTS]; /* spare most syscalls a look-up */
};

struct syscall_spans *syscall_spans_create(struct trace *trace, const struct states *states,
					   struct spool *spool);
void syscall_spans_destroy(struct syscall_spans *spans);
void syscall_spans_observe(struct syscall_spans *spans, syscall_fn ended, void *context);

/* What events of this type go to, after the states; NULL if they are not needed. */
event_fn syscall_spans_handler(const struct syscall_spans *spans, enum wl_event_type type);
void syscall_spans_finish(struct syscall_spans *spans, u64 end);

/* The one that the thread is in, or else made last; NULL if there is none. */
static inline const struct syscall_span *syscall_spans_latest(const struct syscall_spans *spans,
							      const struct thread *thread)
{
	const struct thread_syscalls *own = slots_get(&spans->threads, thread->index);

	return own ? &own->latest : NULL;
}

#endif

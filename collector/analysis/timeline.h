/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One pass over a trace, and what is kept of it. Other analyses join the pass
 * as listeners, and keep their own series in the same spool:
 *
 *	timeline = timeline_create(trace, KEEP_STATES | KEEP_SYSCALLS);
 *	timeline_listen(timeline, &listener);
 *	err = timeline_load(timeline);
 */
#ifndef ANALYSIS_TIMELINE_H
#define ANALYSIS_TIMELINE_H

#include "analysis/store/series.h"
#include "analysis/store/slots.h"
#include "analysis/sched/states.h"
#include "analysis/syscalls/syscall_spans.h"

/* With none of these, nothing grows with the trace's length. */
#define KEEP_STATES 0x1
#define KEEP_CPUS 0x2
#define KEEP_SYSCALLS 0x4
#define KEEP_SLEEPING_SYSCALLS 0x8 /* only those during which the thread left its CPU */

/* Any of the functions may be NULL. */
struct timeline_listener {
	u32 groups; /* WL_GROUP_BIT()s of the events that it is given */
	event_fn event; /* the states and the syscalls already include the event */
	syscall_fn syscall; /* each one once it is over, kept or not */
	/* After the last event, while the states still tell what each thread is doing. */
	void (*finish)(void *context, u64 end);
	void *context;
};

struct goroutines;
struct timeline_private;

struct timeline {
	struct trace *trace; /* the caller's, and must outlive this */
	struct catalog *catalog;
	struct states *states;
	struct syscall_spans *syscalls;
	struct goroutines *goroutines; /* NULL unless they are watched */
	struct spool *spool;
	u64 start; /* the span that was read, once loaded */
	u64 end;
	bool stop; /* a listener sets it to end the pass early */
	struct timeline_private *private;
};

struct timeline *timeline_create(struct trace *trace, u32 keep);
void timeline_destroy(struct timeline *timeline);

/* Before loading. The listener is copied; listeners are called in the order given. */
void timeline_listen(struct timeline *timeline, const struct timeline_listener *listener);

/* The same for one type of event: the others then cost it nothing. */
void timeline_listen_to(struct timeline *timeline, enum wl_event_type type, event_fn event,
			void *context);
/*
 * Sets whom the listeners that are added from now on hear of. FOR_ACTORS: what a thread does
 * while it runs a goroutine is the goroutine's. At first it is FOR_THREADS.
 */
void timeline_set_audience(struct timeline *timeline, enum audience audience);
/* For a listener: ends the pass because the trace has more than this many of something. */
void timeline_refuse(struct timeline *timeline, u64 limit, const char *what);
/* Reads the trace to its end. */
int timeline_load(struct timeline *timeline);

/* For goroutines/: the trace has turned out to have some, and one of them has an interval. */
void timeline_bring_in_goroutines(struct timeline *timeline);
void timeline_keep_interval(struct timeline *timeline, const struct thread *actor,
			    const struct interval *interval);

/* Each series is in time order, and NULL if it is empty. */
struct series *timeline_states(const struct timeline *timeline, const struct thread *thread);
struct series *timeline_syscalls(const struct timeline *timeline, const struct thread *thread);
/* Those of KEEP_SLEEPING_SYSCALLS, whatever else is kept: a path must not depend on who asks. */
struct series *timeline_sleeping_syscalls(const struct timeline *timeline,
					  const struct thread *thread);
struct series *timeline_cpu(const struct timeline *timeline, u16 host, u32 cpu); /* occupancy */
u32 timeline_nr_cpus(const struct timeline *timeline, u16 host);

/* What held at this time: start <= time < end. False if nothing did. */
bool timeline_state_at(const struct timeline *timeline, const struct thread *thread, u64 time,
		       struct interval *interval);
bool timeline_syscall_at(const struct timeline *timeline, const struct thread *thread, u64 time,
			 struct syscall_span *span);

/* A syscall's path argument; "" for 0. */
const char *timeline_text(const struct timeline *timeline, u32 id);

/* From an index to what it stands for; NULL for NO_INDEX. */
static inline struct thread *timeline_thread(const struct timeline *timeline, u32 index)
{
	return index == NO_INDEX ? NULL : timeline->catalog->threads->pdata[index];
}

static inline struct object *timeline_object(const struct timeline *timeline, u32 index)
{
	return index == NO_INDEX ? NULL : timeline->catalog->objects->pdata[index];
}

static inline const struct stack *timeline_stack(const struct timeline *timeline, u32 index)
{
	return index == NO_INDEX ? NULL : timeline->catalog->stacks->pdata[index];
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What every thread and CPU is doing, kept up to date event by event. */
#ifndef ANALYSIS_SCHED_STATES_H
#define ANALYSIS_SCHED_STATES_H

#include "trace/trace.h"

/* In place of an index into one of the catalog's arrays. */
#define NO_INDEX UINT32_MAX

/* A sleep is named for what ended it; one that goes on is BLOCKED, or DISK if it says so. */
enum state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_TIMER,
	STATE_DISK,
	STATE_NETWORK,
	STATE_INTERRUPT,
	STATE_BLOCKED, /* on another thread, or on something that was not recorded */
	STATE_UNKNOWN,
	NR_STATES
};

extern const char *const state_names[NR_STATES];

static inline bool state_is_sleep(enum state state)
{
	return state >= STATE_TIMER && state <= STATE_BLOCKED;
}

struct times {
	u64 ns[NR_STATES];
};

/* Every kind of sleep. */
u64 times_asleep(const struct times *times);
u64 times_total(const struct times *times);

#define INTERVAL_IO_WAIT 0x1
#define INTERVAL_UNINTERRUPTIBLE 0x2
#define INTERVAL_STOPPED 0x4
#define INTERVAL_PREEMPTED 0x8 /* runnable because it lost the CPU, not because it woke */
#define INTERVAL_FORKED 0x10 /* empty, and the thread's first: the waker is its parent */
#define INTERVAL_BY_PACKET 0x20 /* the waker sent the packet that ended it */
#define INTERVAL_WOKEN 0x40 /* its wake-up was recorded */
#define INTERVAL_WAKER_INFERRED \
	0x80 /* no event named the packet's sender: an importer worked it out */
#define INTERVAL_PARKED 0x100 /* a goroutine's, on no thread: see goroutines/goroutines.h */
#define INTERVAL_IDLE_UNTIL_DISK 0x1000 /* a kernel thread had no work until a disk gave it some */

/*
 * A thread's intervals are contiguous. Only a sleep can be empty: when its
 * wake-up came before the switch-out, or is the first thing known of the thread.
 */
struct interval {
	u64 start;
	u64 end;
	u32 state; /* enum state */
	u32 flags; /* INTERVAL_* */
	u32 cpu; /* the one that it ran on, or waited for */
	u32 waker; /* a thread's index, or NO_INDEX */
	u32 woken_ago; /* the waker did its part this many nanoseconds before the end */
	u32 stack; /* at the start of a sleep: a stack's index, or NO_INDEX */
	u64 request; /* the disk request, or the number of the interrupt, that ended it; or 0 */
};

/* Who had a CPU: maybe its idle task, or a thread outside the scope that was last seen there. */
struct occupancy {
	u64 start;
	u64 end;
	u32 thread; /* an index; NO_INDEX if unknown */
	u32 reserved;
};

/* Told of each interval once it is over. Either function may be NULL. */
struct states_sink {
	void (*interval)(void *context, const struct thread *thread,
			 const struct interval *interval);
	void (*occupancy)(void *context, u16 host, u16 cpu, const struct occupancy *occupancy);
	void *context;
};

/* Times are from the trace's start. A thread lives from when it is first seen. */
struct life {
	u64 start;
	u64 end; /* its death, or the end of the trace */
	u64 first_active; /* its first wake-up or event; UINT64_MAX if it only ever slept */
	u64 last_active; /* its last switch-out, or the end if it was not asleep then */
	u64 sleeps;
	u64 preemptions;
};

struct states;

/* sink may be NULL. */
struct states *states_create(struct trace *trace, const struct states_sink *sink);
void states_set_sink(struct states *states, const struct states_sink *sink);
void states_destroy(struct states *states);

typedef void (*event_fn)(void *context, const struct event *ev);

/* What states_feed() calls for events of this type, with the states as its context. */
event_fn states_handler(enum wl_event_type type);
/* Of most types the states need only to know when and where they happened. */
bool states_read_fields(enum wl_event_type type);
/*
 * Every event of the trace in order, then the end. Of every group: where a switch
 * is missing any of them shows who runs, and all verbs must come to the same times.
 */
void states_feed(struct states *states, const struct event *ev);
void states_finish(struct states *states, u64 end);

/*
 * The switches in the window that never reached the trace although no loss was reported:
 * other events contradict the states. Each leaves some time unknown. It is a lower bound.
 */
u64 states_missed_switches(const struct states *states);

/* As of the last event. Threads that are not traced stay unknown. */
enum state states_current(const struct states *states, const struct thread *thread);

/* When that state began, or the window. */
u64 states_since(const struct states *states, const struct thread *thread);

/*
 * The thread's totals from its first event until now, which is not before the
 * last event fed. Taken at two of the thread's own events, their differences
 * sum to the time between those.
 */
void states_times(const struct states *states, const struct thread *thread, u64 now,
		  struct times *times);

/*
 * A number that stays the same for as long as the thread's time all goes to its
 * current state. It lives as long as states. NULL if the thread is not tracked.
 */
const u64 *states_version(const struct states *states, const struct thread *thread);

/* NULL if the thread was never seen or is not traced. Complete after states_finish(). */
const struct life *states_life(const struct states *states, const struct thread *thread);
/* A life for an actor that no event names, which the caller keeps up to date. */
struct life *states_add_life(struct states *states, const struct thread *actor, u64 start);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the parts of the calls analysis. */
#ifndef ANALYSIS_CALLS_CALLS_PRIVATE_H
#define ANALYSIS_CALLS_CALLS_PRIVATE_H

#include "analysis/calls/calls.h"
#include "trace/call_rules.h"
#include "trace/schema.h"

#define RECENT_CALLEE_BITS 15
#define SMALL_FRAME 3072UL

/* The times of a frame that is not in use are zero. */
struct frame {
	struct call_entry entry; /* first, for the rules */
	struct call call; /* until it ends, total is that of its callees only */
};

/* A thread's own stack, or a coroutine's. It is either running on a thread or suspended. */
struct call_stack {
	struct frame *frames; /* outermost first */
	u32 depth;
	u32 capacity;
	u64 id; /* its context; 0 if the stack is known only by its addresses */
	u64 sp; /* where it was last seen */
	u64 time; /* its frames are charged up to here */
	struct thread_calls *thread; /* that runs it, or ran it last */
	/* Frames far below a later event: unwound, unless they turn out to be a coroutine's. */
	bool suspect;
};

struct process_calls {
	GTree *suspended; /* stacks without an id, by their sp */
	GHashTable *by_id; /* the others, running or not */
	GHashTable *spans; /* open ones */
	bool has_close_stacks; /* a suspect came back to life */
};

struct span_key {
	const struct symbol *probe;
	u64 id;
};

struct thread_calls {
	struct calls *calls;
	const struct thread *thread;
	struct process_calls *process;
	struct call_stack *stack; /* never NULL; may be empty */
	struct call_stack *own; /* set aside while a stack with an id runs; else NULL */
	u64 time; /* of its last call event */
	struct call_times clocks; /* the thread's totals at that time */
	/* While the timeline's version of the thread is this one, all its time is of one part. */
	const u64 *version;
	u64 known_version;
	enum call_part part;
	u64 home_sp; /* the first one seen, taken to be on its own stack */
	u16 cpu;
	bool only_inherits; /* its frames are its parent's, and it has had no event */
	bool seen_live; /* it has had an event that was not context */
	struct span_key open_span; /* the latest to begin here */
};

struct calls {
	struct trace *trace;
	struct timeline *timeline;
	struct call_tree *tree;
	GArray *observers;
	GArray *call_observers; /* those with a function for calls, and then an empty one */
	bool has_stack_observers;
	struct slots threads; /* struct thread_calls */
	GHashTable *processes;
	bool started; /* the events from before the window are over */
	u64 lost_until[MAX_HOSTS]; /* the end of the latest loss */
	GHashTable *losses; /* the latest of each host and CPU */
	u64 nr_frames; /* that all stacks have room for */
	u64 spent; /* see calls_spend() */
	u64 allowance;
	const struct call_node *recent_callees[1 << RECENT_CALLEE_BITS];
};

#define for_each_observer(calls, it)                                                            \
	for (const struct call_observer *it = (void *)(calls)->observers->data;                 \
	     (it) &&                                                                            \
	     (it) < (struct call_observer *)(calls)->observers->data + (calls)->observers->len; \
	     (it)++)

static inline struct frame *stack_top(const struct call_stack *stack)
{
	return stack->depth ? &stack->frames[stack->depth - 1] : NULL;
}

static inline struct call_entries entries_of(const struct call_stack *stack)
{
	return CALL_ENTRIES(stack->frames, stack->depth);
}

/* That of the innermost call; NULL if there is none. */
static inline const struct call_node *stack_node(const struct call_stack *stack)
{
	return stack->depth ? stack_top(stack)->call.node : NULL;
}

static inline bool lost_since(const struct calls *calls, const struct thread *thread, u64 time)
{
	return calls->lost_until[thread->host] > time;
}

/* calls.c */

struct thread_calls *add_thread(struct calls *calls, const struct thread *key, u64 time);
void calls_start(struct calls *calls);

/* NULL for one that has had no call. */
static inline struct thread_calls *find_thread(const struct calls *calls,
					       const struct thread *thread)
{
	return slots_get(&calls->threads, thread->index);
}

static inline struct thread_calls *get_thread(struct calls *calls, const struct thread *key,
					      u64 time)
{
	return find_thread(calls, key) ?: add_thread(calls, key, time);
}

static inline void start_if_due(struct calls *calls, const struct event *ev)
{
	if (unlikely(!calls->started) && (event_counts(ev) || ev->time > calls->trace->from))
		calls_start(calls);
}

/* call_events.c */

/* What events of this type go to, with the calls as its context; may be NULL. */
event_fn call_event_handler(enum wl_event_type type);
void report_stray_exit(struct calls *calls, const struct event *ev, u64 function);

/* call_stacks.c: which stack an event is on. */

/* Makes the site's stack the thread's running one. */
void find_stack(struct calls *calls, struct thread_calls *thread, const struct call_site *site);

void switch_stack(struct calls *calls, struct thread_calls *thread, u64 context, u64 time);
/* Removes the frames that the site shows to have been left, and charges up to its time. */
void unwind_to(struct calls *calls, struct thread_calls *thread, u32 keep,
	       const struct call_site *site);
void close_own_stack(struct calls *calls, struct thread_calls *thread, u64 time, u32 flags);
void close_suspended(struct calls *calls, struct process_calls *process, u64 time, u32 flags);

/* call_spans.c */
GHashTable *spans_create(void);
void span_begin(struct calls *calls, struct thread_calls *thread, const struct event *ev);
void span_end(struct calls *calls, struct thread_calls *thread, const struct event *ev);
void close_spans(struct calls *calls, struct process_calls *process, u64 time);

#endif

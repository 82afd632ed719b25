/* SPDX-License-Identifier: GPL-2.0-only */
/* The living threads and processes of a trace that is being written, and who each one is. */
#ifndef TRACE_CHECKPOINT_TASKS_H
#define TRACE_CHECKPOINT_TASKS_H

#include "trace/checkpoint/definitions.h"
#include "trace/open_calls.h"
#include "trace/sched_state.h"

struct live_process {
	u64 key;
	u32 nr_threads;
	bool is_in_exec; /* two of its threads have swapped ids, and the exec is yet to be reported */
	u64 stated_in; /* the checkpoint since which the file has it */
	struct event_cache events; /* command line, mappings, descriptors, open spans and so on */
	GHashTable *coroutines;
};

struct live_thread {
	struct sched_thread sched;
	u64 key;
	GList link;
	u64 stated_in;
	u32 tid;
	u16 host;
	bool is_displaced_leader; /* an exec has taken its id */
	struct wl_task task;
	char *comm;
	struct live_process *process;

	/* What it is in the middle of. */
	bool in_syscall;
	bool has_made_calls;
	bool inherited_calls; /* they are its parent's, and it has made none of its own */
	struct wl_sys_enter syscall;
	u32 early_waker;
	u8 early_flags;
	struct wl_sched_waking early_wakeup; /* these three while it is THREAD_WOKEN_EARLY */
	u64 sleep_stack;
	struct wl_wait_stack wait_stack;
	u64 context;
	struct open_calls calls; /* on its own stack */
};

struct live_tasks {
	struct definitions *defs;
	/* Told before a thread is freed, and after its id has changed. */
	void (*changed)(struct live_tasks *tasks, struct live_thread *thread, bool is_gone);
	GHashTable *threads;
	GHashTable *threads_by_task_key;
	GHashTable *processes;
	GQueue by_use; /* threads, oldest first */
	struct live_thread *recent[NR_SLOTS];
};

void live_tasks_init(struct live_tasks *tasks);
void live_tasks_release(struct live_tasks *tasks);

static inline u64 live_key(u16 host, u32 id)
{
	return (u64)host << 32 | id;
}

/* NULL if there is none. */
struct live_thread *live_thread_find(const struct live_tasks *tasks, u16 host, u32 tid);
struct live_thread *live_thread_look_up(struct live_tasks *tasks, u16 host, u32 tid);

/* Makes one if need be, and restates who it is if it is the first use since the checkpoint. */
static inline struct live_thread *live_thread_get(struct live_tasks *tasks, u16 host, u32 tid)
{
	u64 key = live_key(host, tid);
	struct live_thread *thread = tasks->recent[slot_of(key)];

	return likely(thread && thread->key == key) ? thread :
						      live_thread_look_up(tasks, host, tid);
}

void live_thread_forget(struct live_tasks *tasks, struct live_thread *thread);
/* Threads are forgotten as they die; this bounds those whose death is never seen. */
void live_tasks_trim(struct live_tasks *tasks);

static inline bool live_thread_is_traced(const struct live_thread *thread)
{
	return thread->tid && thread->tid != WL_TID_OTHER &&
	       !(thread->task.flags & WL_TASK_OUTSIDE);
}

/* NULL unless its history is recorded. */
static inline struct sched_thread *live_sched(struct live_thread *thread)
{
	return thread->sched.phase != PHASE_UNSEEN || live_thread_is_traced(thread) ?
		       &thread->sched :
		       NULL;
}

/* The coroutine that the thread is running, if that has open calls. */
static inline struct coroutine *running_coroutine(const struct live_thread *thread)
{
	struct coroutine *coroutine = coroutine_find(thread->process->coroutines, thread->context);

	return coroutine && coroutine->tid == thread->tid ? coroutine : NULL;
}

/* If its coroutine has moved on to another thread, it is on a stack that no event has named. */
static inline u64 running_context(const struct live_thread *thread)
{
	const struct coroutine *coroutine =
		coroutine_find(thread->process->coroutines, thread->context);

	return coroutine && coroutine->tid != thread->tid ? ~(u64)thread->tid : thread->context;
}

/* A CPU's holder is known by its id, so that it may be forgotten meanwhile. */
#define HOLDER(tid) INT_KEY((u64)(tid) + 1)
#define HOLDER_TID(holder) ((u32)(KEY_INT(holder) - 1))

#define for_each_traced(tasks, thread)                                    \
	for (GList *link = (tasks)->by_use.head; link; link = link->next) \
		for (struct live_thread *thread = link->data;             \
		     (thread) && live_thread_is_traced(thread); (thread) = NULL)

/* These follow an event of their kind. A fork gives the child, or NULL. */
void live_tasks_announce(struct live_tasks *tasks, const struct event *ev);
struct live_thread *live_tasks_fork(struct live_tasks *tasks, const struct event *ev);
void live_tasks_exec(struct live_tasks *tasks, const struct event *ev);
void live_tasks_rename(struct live_tasks *tasks, const struct event *ev);

/* An event to restate. With a CPU it would say that the thread is running there. */
static inline struct event live_thread_event(const struct live_thread *thread, u8 type)
{
	return (struct event){
		.tid = thread->tid, .cpu = CPU_UNKNOWN, .host = thread->host, .type = type
	};
}

/* Restates who it is, unless that was done since the checkpoint. */
void live_thread_restate(struct live_tasks *tasks, struct live_thread *thread);

/* The same for the thread that sent the packet, if one caused this wake-up. */
static inline void live_tasks_restate_sender(struct live_tasks *tasks, u16 host,
					     const struct wl_sched_waking *wakeup)
{
	struct live_thread *sender = wakeup->cause == WL_CAUSE_NET && wakeup->detail ?
					     live_thread_find(tasks, host, wakeup->detail) :
					     NULL;

	if (sender)
		live_thread_restate(tasks, sender);
}

/* Restates who each traced thread is; the others wait for their first use. */
void live_tasks_checkpoint(struct live_tasks *tasks);

#endif

// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread may sleep more than once for one lock, if another takes it first, or not at all:
 *
 *	waiter  contention_begin |........| runs |.....| contention_end
 *	                           A wakes it     B wakes it
 *
 * Each sleep is a stall of its own, since each has its own holder.
 */
#include "analysis/reasons/kernel_locks.h"

/* Of the locks that belong to no file. */
static const char *const own_names[WL_NR_KERNEL_LOCKS] = {
	[WL_LOCK_MMAP] = "mmap_lock",
	[WL_LOCK_ANON_VMA] = "anon_vma",
};

struct waiter {
	struct evidence evidence; /* its reason is REASON_NONE unless the thread is waiting */
	u64 asleep_ns; /* the thread's total, as far as that has been accounted for */
	u64 syscall_start;
};

struct kernel_locks {
	struct timeline *timeline;
	struct reasons *reasons;
	struct slots waiters; /* by thread */
};

static u64 asleep_until(const struct kernel_locks *locks, const struct thread *thread, u64 now)
{
	struct times times;

	states_times(locks->timeline->states, thread, now, &times);
	return times_asleep(&times);
}

static u64 latest_syscall(const struct kernel_locks *locks, const struct thread *thread)
{
	const struct syscall_span *span = syscall_spans_latest(locks->timeline->syscalls, thread);

	return span ? span->start : 0;
}

static void on_begin(void *context, const struct event *ev)
{
	struct kernel_locks *locks = context;
	const struct object *file =
		catalog_object(locks->timeline->catalog, ev->host, ev->contention_begin.file);
	struct waiter *waiter = slots_get(&locks->waiters, ev->thread->index);
	u32 kind = ev->contention_begin.kind < WL_NR_KERNEL_LOCKS ? ev->contention_begin.kind :
								    WL_LOCK_UNKNOWN;

	if (!thread_is_traced(ev->thread))
		return;
	waiter = waiter ?: slots_set(&locks->waiters, ev->thread->index, g_new(struct waiter, 1));
	*waiter = (struct waiter){
		{ REASON_KERNEL_LOCK, kind, file && *file->name ? file->name : own_names[kind] },
		asleep_until(locks, ev->thread, ev->time),
		latest_syscall(locks, ev->thread),
	};
}

static void on_end(void *context, const struct event *ev)
{
	struct kernel_locks *locks = context;
	struct waiter *waiter = slots_get(&locks->waiters, ev->thread->index);

	if (waiter)
		waiter->evidence.reason = REASON_NONE;
}

static void end_sleep(struct kernel_locks *locks, const struct thread *thread,
		      const struct thread *holder, u64 now)
{
	struct waiter *waiter = slots_get(&locks->waiters, thread->index);
	u64 asleep_ns, slept;

	if (likely(!waiter || !waiter->evidence.reason))
		return;
	/* It has gone on to another syscall, so the end of its wait was lost. */
	if (waiter->syscall_start != latest_syscall(locks, thread)) {
		waiter->evidence.reason = REASON_NONE;
		return;
	}
	asleep_ns = asleep_until(locks, thread, now);
	slept = MIN(asleep_ns - waiter->asleep_ns, now);
	waiter->asleep_ns = asleep_ns;
	waiter->evidence.holder = holder;
	reasons_add_stall(locks->reasons, thread,
			  (struct stall){ now - slept, now,
					  evidence_id(locks->reasons, &waiter->evidence), 1 });
}

static void on_waking(void *context, const struct event *ev)
{
	bool has_waker = ev->sched_waking.cause == WL_CAUSE_TASK && ev->tid != WL_TID_OTHER;

	end_sleep(context, ev->peer, has_waker ? ev->thread : NULL, ev->time);
}

static void on_loss(void *context, const struct event *ev)
{
	struct kernel_locks *locks = context;

	slots_release(&locks->waiters, g_free);
	locks->waiters = (struct slots){};
}

static void finish(void *context, u64 end)
{
	struct kernel_locks *locks = context;

	for (u32 i = 0; i < locks->waiters.count; i++)
		end_sleep(locks, timeline_thread(locks->timeline, i), NULL, end);
}

struct kernel_locks *kernel_locks_create(struct timeline *timeline, struct reasons *reasons)
{
	struct kernel_locks *locks = g_new0(struct kernel_locks, 1);

	locks->timeline = timeline;
	locks->reasons = reasons;
	timeline_listen_to(timeline, WL_EV_CONTENTION_BEGIN, on_begin, locks);
	timeline_listen_to(timeline, WL_EV_CONTENTION_END, on_end, locks);
	timeline_listen_to(timeline, WL_EV_SCHED_WAKING, on_waking, locks);
	timeline_listen_to(timeline, WL_EV_LOST, on_loss, locks);
	timeline_listen(timeline,
			&(struct timeline_listener){ .finish = finish, .context = locks });
	return locks;
}

void kernel_locks_destroy(struct kernel_locks *locks)
{
	slots_release(&locks->waiters, g_free);
	g_free(locks);
}

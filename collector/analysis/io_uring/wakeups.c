// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whoever wakes a thread for a completion may only be the messenger.
 *
 *	program    io_uring_enter ............................| goes on
 *	iou-sqp    submit(timeout) == spins == complete(timeout) wake
 *
 * The poller ran all that time, but the wait was a timer's. Likewise a stacked block device
 * wakes the program from a timer or a kworker, and only the completion that the program then
 * posts shows that it had waited for a disk.
 */
#include "analysis/io_uring/wakeups.h"

#include <wakeline/io_uring.h>

#include "analysis/io_uring/kernel_threads.h"

struct cause {
	u64 woken_at;
	u64 posted_at;
	u64 state;
};

struct ring_thread {
	struct series *causes;
	u64 submitted_at; /* the latest operation on a file */
	u64 woken_at; /* by the kernel, if it has posted no completion since */
	struct cause posted; /* a kernel thread: of its latest completion that has one */
};

struct uring_wakeups {
	struct timeline *timeline;
	struct slots threads;
	struct slots results; /* by process: a series of the times at which is_result() held */
	u64 disk_completed_at[MAX_HOSTS];
};

static struct ring_thread *ring_thread_of(struct uring_wakeups *wakeups,
					  const struct thread *thread)
{
	return slots_get(&wakeups->threads, thread->index) ?:
		       slots_set(&wakeups->threads, thread->index, g_new0(struct ring_thread, 1));
}

static void keep_cause(struct uring_wakeups *wakeups, struct ring_thread *sleeper,
		       struct cause cause)
{
	series_add(&sleeper->causes, wakeups->timeline->spool, &cause, sizeof(cause));
}

static enum wl_object_kind kind_of_object(struct uring_wakeups *wakeups, const struct event *ev,
					  u64 id)
{
	return id ? catalog_object(wakeups->timeline->catalog, ev->host, id)->kind :
		    WL_OBJECT_OTHER;
}

static void on_submit(void *context, const struct event *ev)
{
	struct ring_thread *thread = ring_thread_of(context, ev->thread);

	thread->woken_at = 0;
	if (kind_of_object(context, ev, ev->io_uring_submit.object) == WL_OBJECT_FILE)
		thread->submitted_at = ev->time;
}

static enum state cause_of_completion(struct uring_wakeups *wakeups,
				      const struct ring_thread *thread, const struct event *ev)
{
	const struct wl_io_uring_complete *done = &ev->io_uring_complete;
	enum wl_object_kind kind = kind_of_object(wakeups, ev, done->object);

	if ((s64)done->ret == -ETIME)
		return STATE_TIMER;
	/* What came from the page cache took no request. */
	if (kind == WL_OBJECT_FILE && wakeups->disk_completed_at[ev->host] > thread->submitted_at)
		return STATE_DISK;
	/* A send that the poller completes has mostly waited for the poller. */
	if (kind >= WL_OBJECT_TCP &&
	    !(is_uring_poller(ev->thread) && WL_URING_IS(done->op, WL_URING_WRITES)))
		return STATE_NETWORK;
	return 0;
}

/*
 * Something was done that no socket or clock brought about, such as work on a file. A close
 * names no object, but a server's are mostly of sockets.
 */
static bool is_result(struct uring_wakeups *wakeups, const struct event *ev)
{
	const struct wl_io_uring_complete *done = &ev->io_uring_complete;

	return done->op != WL_URING_TIMEOUT && done->op != WL_URING_LINK_TIMEOUT &&
	       done->op != WL_URING_CLOSE && (s64)done->ret != -ECANCELED &&
	       kind_of_object(wakeups, ev, done->object) < WL_OBJECT_TCP;
}

static void keep_result(struct uring_wakeups *wakeups, const struct event *ev)
{
	u32 process = ev->thread->process->index;
	struct series *times = slots_get(&wakeups->results, process);

	series_add(&times, wakeups->timeline->spool, &ev->time, sizeof(ev->time));
	slots_set(&wakeups->results, process, times);
}

static void on_complete(void *context, const struct event *ev)
{
	struct ring_thread *thread = ring_thread_of(context, ev->thread);
	enum state state = cause_of_completion(context, thread, ev);

	if (is_result(context, ev))
		keep_result(context, ev);
	/* A worker's own history shows what a file took. */
	if (state == STATE_NETWORK ? is_uring_thread(ev->thread) :
				     state && is_uring_poller(ev->thread))
		thread->posted = (struct cause){ 0, ev->time, state };
	else if (thread->woken_at && state == STATE_DISK)
		keep_cause(context, thread, (struct cause){ thread->woken_at, ev->time, state });
	thread->woken_at = 0;
}

static void on_waking(void *context, const struct event *ev)
{
	struct uring_wakeups *wakeups = context;
	struct ring_thread *waker, *sleeper;
	u64 cause = ev->sched_waking.cause;

	if (likely(!wakeups->threads.count))
		return;
	waker = slots_get(&wakeups->threads, ev->thread->index);
	sleeper = slots_get(&wakeups->threads, ev->peer->index);
	if (cause == WL_CAUSE_TASK && waker && waker->posted.state &&
	    ev->peer->process == ev->thread->process && !is_uring_thread(ev->peer)) {
		waker->posted.woken_at = ev->time;
		keep_cause(wakeups, ring_thread_of(wakeups, ev->peer), waker->posted);
	} else if (sleeper) {
		bool by_kernel = cause != WL_CAUSE_TASK || ev->thread->flags & WL_TASK_KERNEL;

		sleeper->woken_at =
			by_kernel && cause != WL_CAUSE_DISK && cause != WL_CAUSE_NET ? ev->time : 0;
	}
}

static void on_disk_completion(void *context, const struct event *ev)
{
	struct uring_wakeups *wakeups = context;

	wakeups->disk_completed_at[ev->host] = ev->time;
}

struct uring_wakeups *uring_wakeups_create(struct timeline *timeline)
{
	struct uring_wakeups *wakeups = g_new0(struct uring_wakeups, 1);

	wakeups->timeline = timeline;
	timeline_listen_to(timeline, WL_EV_IO_URING_SUBMIT, on_submit, wakeups);
	timeline_listen_to(timeline, WL_EV_IO_URING_COMPLETE, on_complete, wakeups);
	timeline_listen_to(timeline, WL_EV_SCHED_WAKING, on_waking, wakeups);
	timeline_listen_to(timeline, WL_EV_BLOCK_RQ_COMPLETE, on_disk_completion, wakeups);
	return wakeups;
}

void uring_wakeups_destroy(struct uring_wakeups *wakeups)
{
	slots_release(&wakeups->threads, g_free);
	slots_release(&wakeups->results, NULL);
	g_free(wakeups);
}

enum state uring_cause_of_sleep(const struct uring_wakeups *wakeups, const struct thread *thread,
				const struct interval *sleep)
{
	const struct ring_thread *sleeper = slots_get(&wakeups->threads, thread->index);
	struct cause cause;

	if (likely(!sleeper) || !series_at(sleeper->causes, sleep->end, &cause) ||
	    cause.woken_at != sleep->end - sleep->woken_ago || cause.posted_at < sleep->start)
		return 0;
	return cause.state;
}

bool uring_had_result(const struct uring_wakeups *wakeups, const struct process *process, u64 from,
		      u64 to)
{
	u64 time;

	return series_at(slots_get(&wakeups->results, process->index), to, &time) && time >= from;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who has CPython's global interpreter lock, from its futexes, which lie in _PyRuntime.
 *
 *	waiter  ====|.. 5 ms ..|.. 5 ms ..|......|====
 *	A       ======== release
 *	B       ...............|=========== release
 *	path         |-- A ----|------- B -------|
 *
 * A waiter sleeps on a condition variable for 5 ms at a time, so most of its sleeps end by a
 * timer, and the last names only the last holder. But while anybody waits, each release wakes
 * that futex. So the holder at any time is the thread that makes the next release.
 *
 * It has not had the lock for all the time since the release before, if it was asleep then: the
 * lock was free, and it got ahead of the waiter that had been woken. Nobody is blamed for that.
 */
#include <linux/futex.h>

#include "analysis/graph/provider.h"
#include "analysis/reasons/gil.h"

/* A condition variable's waiters use two neighbouring words in turn. */
#define CONDITION_OF(futex) ((futex) & ~UINT64_C(7))
/* From there on: its mutex, and the pair by which a holder that was told to yield waits. */
#define LOCK_BEFORE 48
#define LOCK_AFTER 192

struct release {
	u64 time;
	u64 thread;
};

struct gil {
	u64 condition;
	struct series *releases;
};

/* Only the wait for the lock itself has a time-out, which is by the monotonic clock. */
static bool is_timed_wait(u64 operation)
{
	return (operation & ~FUTEX_PRIVATE_FLAG) == FUTEX_WAIT_BITSET;
}

static void on_syscall(void *context, const struct event *ev)
{
	struct graph *graph = context;
	const struct process *process = ev->thread->process;
	struct gil *gil = slots_get(&graph->gils, process->index);
	u64 futex = ev->sys_enter.arg, operation = ev->sys_enter.extra;

	if (!gil || syscall_kind(&graph->kinds, ev->host, ev->sys_enter.id) != SYSCALL_FUTEX)
		return;
	if (CONDITION_OF(futex) != gil->condition) {
		if (is_timed_wait(operation) &&
		    variable_holds_gil(catalog_variable(graph->timeline->catalog, process, futex)))
			gil->condition = CONDITION_OF(futex);
	} else if ((operation & FUTEX_CMD_MASK) == FUTEX_WAKE) {
		series_add(&gil->releases, graph->timeline->spool,
			   &(struct release){ ev->time, ev->thread->index },
			   sizeof(struct release));
	}
}

/* Syscalls are listened to only from here on, so that other traces pay nothing for Python. */
static void on_variable(void *context, const struct event *ev)
{
	struct graph *graph = context;
	u32 process = ev->thread->process->index;

	if (slots_get(&graph->gils, process) || !event_names_gil(ev))
		return;
	if (!graph->gils.count)
		timeline_listen_to(graph->timeline, WL_EV_SYS_ENTER, on_syscall, graph);
	slots_set(&graph->gils, process, g_new0(struct gil, 1));
}

void gils_watch(struct graph *graph)
{
	timeline_listen_to(graph->timeline, WL_EV_VARIABLE, on_variable, graph);
}

/* For a holder that has not let go by the end of the trace; NO_INDEX if there is any doubt. */
static u32 only_thread_awake(struct graph *graph, const struct thread *waiter, u64 time)
{
	const struct timeline *timeline = graph->timeline;
	struct interval interval;
	u32 found = NO_INDEX;

	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		const struct thread *other = timeline_thread(timeline, i);
		struct syscall_span span;

		if (other->process != waiter->process || other == waiter ||
		    !timeline_state_at(timeline, other, time - 1, &interval) ||
		    state_is_sleep(interval.state) ||
		    graph_syscall_at(graph, other, time - 1, &span) == SYSCALL_FUTEX)
			continue;
		if (found != NO_INDEX)
			return NO_INDEX;
		found = i;
	}
	return found;
}

/* Sets the link's source to the holder just before now, and its since to when that took over. */
static void find_holder(struct graph *graph, const struct gil *gil, const struct sleep *sleep,
			u64 now, struct link *link)
{
	u64 next = series_count_until(gil->releases, now - 1);
	struct release release, before = {};
	struct interval then;

	/* The release that ends a sleep is entered a moment before the wake-up. */
	if (series_get(gil->releases, next - 1, &release) &&
	    release.thread == sleep->interval->waker &&
	    next == series_count_until(gil->releases, sleep->interval->end))
		next--;
	if (series_get(gil->releases, next, &release)) {
		link->source = release.thread;
	} else {
		link->source = only_thread_awake(graph, sleep->thread, now);
		link->flags |= LINK_INFERRED;
	}
	if (series_get(gil->releases, next - 1, &before))
		link->since = MAX(link->since, before.time);
	if (link->source == link->target || !graph_has_history(graph, link->source)) {
		link->source = NO_INDEX;
		return;
	}
	then = graph_interval_before(graph, link->source, before.time + 1);
	if (!before.time || !state_is_sleep(then.state))
		return;
	if (then.end < now)
		link->since = MAX(link->since, then.end);
	else
		link->source = NO_INDEX;
}

bool provide_gil(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct gil *gil = slots_get(&graph->gils, sleep->thread->process->index);
	u64 futex = sleep->syscall.arg, now = sleep->context->asked_at;

	if (likely(!gil) || !gil->condition || sleep->kind != SYSCALL_FUTEX ||
	    sleep->interval->flags & INTERVAL_STOPPED ||
	    futex - (gil->condition - LOCK_BEFORE) >= LOCK_BEFORE + LOCK_AFTER)
		return false;
	link->kind = LINK_FUTEX;
	link->state = STATE_BLOCKED;
	if (CONDITION_OF(futex) != gil->condition) {
		link_to_waker(sleep, link);
	} else if (now) {
		link->sent = link->arrived = link->resumed = now;
		find_holder(graph, gil, sleep, now, link);
	} else if (sleep->interval->end) {
		/* One link has to stand for the whole sleep. */
		find_holder(graph, gil, sleep, sleep->interval->end, link);
		link->since = sleep->interval->start;
	}
	link->evidence = evidence_id(
		graph->reasons,
		&(struct evidence){ REASON_GIL,
				    .holder = timeline_thread(graph->timeline, link->source) });
	return true;
}

// SPDX-License-Identifier: GPL-2.0-only
/* Names what a sleeping thread was waiting in, and for, from its syscall and its stack. */
#include "analysis/path/waits.h"

#include "analysis/goroutines/goroutines.h"
#include "analysis/network/network.h"
#include "analysis/path/path_private.h"
#include "analysis/syscalls/syscall_waits.h"

static const char *function_at(struct paths *paths, const struct thread *thread, u64 time)
{
	const struct call_node *node =
		paths->calls ? call_store_stack_at(paths->calls, thread, time) : NULL;

	return node ? node->symbol->name : NULL;
}

/* What the user asked for comes first: a stack at every sleep, or a timed call. */
static void name_caller(struct paths *paths, const struct thread *thread,
			const struct interval *sleep, u64 time, struct wait *wait)
{
	const struct stack *own = timeline_stack(paths->timeline, sleep->stack);
	const struct stack *asked = sleep->flags & INTERVAL_PARKED ? NULL : own;
	const struct thread *carrier = goroutine_carrier(paths->timeline, thread, time);
	const struct full_stack *taken = sleep->flags & INTERVAL_PARKED ?
						 samples_join(paths->samples, own, NULL) :
						 samples_of_sleep(paths->samples, carrier, sleep);
	const struct symbol *caller;

	if (!asked || stack_outdoes_native(taken))
		wait->stack = taken;
	else
		wait->stack = samples_join(paths->samples, asked, taken ? taken->kernel : NULL);
	caller = wait->stack ? wait->stack->known_as : NULL;
	if (!asked || !caller)
		wait->function = function_at(paths, thread, time);
	if (!wait->function && caller)
		wait->function = caller->name;
}

static void name_object(const struct object *object, struct wait *wait)
{
	if (!object)
		return;
	wait->object = (struct wait_object){ .name = *object->name ? object->name : NULL };
	if (object->kind == WL_OBJECT_FILE)
		wait->object.kind = WAIT_FILE;
	else if (object->kind != WL_OBJECT_OTHER)
		wait->object.kind = WAIT_CHANNEL;
}

/* A wait for children or a join: the waker is on its way out. */
static bool name_child(struct paths *paths, const struct thread *thread, bool waits_for_children,
		       const struct interval *sleep, struct wait *wait)
{
	const struct thread *waker = timeline_thread(paths->timeline, sleep->waker);

	if (!waker || waker->flags & WL_TASK_KERNEL ||
	    (!waits_for_children && !graph_ended_by_exit(paths->graph, sleep)))
		return false;
	wait->object.kind = waker->process == thread->process ? WAIT_JOIN : WAIT_CHILD;
	wait->object.thread = waker;
	return true;
}

static void name_syscall(struct paths *paths, const struct thread *thread, enum syscall_kind kind,
			 const struct syscall_span *span, const struct interval *sleep,
			 struct wait *wait)
{
	bool waits_for_children = kind == SYSCALL_WAIT && !syscall_was_interrupted(span);
	struct timeline *timeline = paths->timeline;
	struct read_record read;

	wait->syscall = catalog_name(timeline->catalog, thread->host, WL_EV_SYSCALL_NAME, span->id);
	if (syscall_polls(kind)) {
		const char *polled = network_polled_names(reasons_network(paths->reasons),
							  thread->index, span->start);

		if (polled)
			wait->object = (struct wait_object){ WAIT_CHANNEL, polled };
		else if (sleep->state != STATE_TIMER &&
			 graph_read_after(paths->graph, thread, sleep, &read))
			name_object(timeline_object(timeline, read.object), wait);
	} else if (span->path) {
		wait->object.kind = WAIT_FILE;
		wait->object.name =
			catalog_intern(timeline->catalog, timeline_text(timeline, span->path));
	} else if (span->object != NO_INDEX) {
		name_object(timeline_object(timeline, span->object), wait);
	} else if (kind == SYSCALL_SYNC) {
		wait->object.kind = WAIT_FILE;
	} else if (!name_child(paths, thread, waits_for_children, sleep, wait) &&
		   kind == SYSCALL_FUTEX) {
		wait->object.kind = WAIT_FUTEX;
		wait->object.process = span->flags & SYSCALL_NO_ENTRY ? NULL : thread->process;
		wait->object.address = span->arg;
	}
}

/* The wait of a thread that is asleep at this time. */
static void wait_describe(struct paths *paths, const struct thread *thread, u64 time,
			  struct wait *wait)
{
	struct timeline *timeline = paths->timeline;
	struct interval sleep;
	struct syscall_span span;
	enum syscall_kind kind = graph_syscall_at(paths->graph, thread, time, &span);

	if (!timeline_state_at(timeline, thread, time, &sleep) || !state_is_sleep(sleep.state))
		sleep = (struct interval){ .waker = NO_INDEX, .stack = NO_INDEX };
	*wait = (struct wait){};
	name_caller(paths, thread, &sleep, time, wait);
	if (kind != SYSCALL_UNCLASSIFIED) {
		name_syscall(paths, thread, kind, &span, &sleep, wait);
	} else if (sleep.flags & INTERVAL_PARKED) {
		if (sleep.request >= WL_GO_NETWORK && sleep.request < WL_NR_GO_STOPS)
			wait->object =
				(struct wait_object){ WAIT_PARKED, .address = sleep.request };
	} else if (sleep.state == STATE_DISK && !(thread->flags & WL_TASK_KERNEL) &&
		   timeline->trace->events[WL_EV_SYS_ENTER]) {
		wait->object.kind = WAIT_PAGE_FAULT;
	}
}

/* A timer's function has no goroutine until it fires. The time belongs to the code that waits. */
static bool awaits_timers_function(struct paths *paths, const struct thread *thread,
				   const struct segment *segment)
{
	struct interval unborn;

	return thread->goroutine && segment->state == STATE_TIMER && segment->waiter != NO_INDEX &&
	       (!timeline_state_at(paths->timeline, thread, segment->asleep_at, &unborn) ||
		unborn.flags & INTERVAL_FORKED);
}

void segment_wait(struct paths *paths, const struct segment *segment, struct wait *wait)
{
	const struct thread *thread = timeline_thread(paths->timeline, segment->thread);

	if (!state_is_sleep(segment->state)) {
		*wait = (struct wait){};
		if (segment->node != NO_INDEX)
			wait->function = function_at(paths, thread, segment->end - 1);
		return;
	}
	if (segment->flags & (SEGMENT_SENDING | SEGMENT_UNFOLLOWED)) {
		*wait = (struct wait){};
		return;
	}
	wait_describe(paths, thread, segment->asleep_at, wait);
	if (awaits_timers_function(paths, thread, segment)) {
		struct wait waiters;

		wait_describe(paths, timeline_thread(paths->timeline, segment->waiter),
			      segment->waiter_at, &waiters);
		if (waiters.object.kind == WAIT_PARKED)
			*wait = waiters;
	}
	/* What it read next was another request. */
	if (segment->flags & SEGMENT_DEFERRED)
		wait->object = (struct wait_object){};
	name_object(timeline_object(paths->timeline, segment->object), wait);
}

const struct thread *segment_carrier(struct paths *paths, const struct segment *segment)
{
	return goroutine_carrier(paths->timeline, timeline_thread(paths->timeline, segment->thread),
				 segment->start);
}

bool segment_waiter_wait(struct paths *paths, const struct segment *segment, struct wait *wait)
{
	if (segment->waiter == NO_INDEX)
		return false;
	wait_describe(paths, timeline_thread(paths->timeline, segment->waiter), segment->waiter_at,
		      wait);
	name_object(timeline_object(paths->timeline, segment->waiter_object), wait);
	return true;
}

const char *segment_interrupt(struct paths *paths, const struct segment *segment)
{
	const struct thread *thread = timeline_thread(paths->timeline, segment->thread);
	struct interval sleep;

	if (segment->state != STATE_INTERRUPT ||
	    !timeline_state_at(paths->timeline, thread, segment->asleep_at, &sleep) ||
	    !sleep.request)
		return NULL;
	return catalog_name(paths->timeline->catalog, thread->host, WL_EV_IRQ_NAME, sleep.request);
}

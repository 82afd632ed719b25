// SPDX-License-Identifier: GPL-2.0-only
/*
 * A goroutine's syscalls, as its programmer sees them. Go makes descriptors non-blocking, and
 * parks a goroutine whose syscall would have blocked. That is put together again:
 *
 *   thread 1    read(5) = EAGAIN  park
 *   thread 2                                     run  read(5) = 120
 *   goroutine   read(5) ........... sleeps ................... = 120
 *
 * So a server with a goroutine for each connection looks like one with a thread for each.
 */
#include "analysis/goroutines/goroutines_private.h"

static void pass_on(struct goroutines *goroutines, const struct event *ev)
{
	struct syscall_spans *spans = goroutines->timeline->syscalls;

	syscall_spans_handler(spans, ev->type)(spans, ev);
}

void give_up_retry(struct goroutines *goroutines, struct goroutine *goroutine)
{
	struct event exit = { .time = goroutine->retry_at,
			      .type = WL_EV_SYS_EXIT,
			      .host = goroutine->thread->host,
			      .thread = goroutine->thread };

	if (!goroutine->is_retrying)
		return;
	goroutine->is_retrying = false;
	exit.sys_exit.ret = (s64)goroutine->retry_error;
	pass_on(goroutines, &exit);
}

static bool is_retry(const struct goroutines *goroutines, const struct goroutine *goroutine,
		     const struct event *ev)
{
	const struct timeline *timeline = goroutines->timeline;
	const struct syscall_span *open = syscall_spans_latest(timeline->syscalls, ev->thread);

	return goroutine->is_retrying && open->id == ev->sys_enter.id &&
	       timeline_object(timeline, open->object)->id == ev->sys_enter.object;
}

static const struct event *on_entry(struct goroutines *goroutines, struct goroutine *goroutine,
				    const struct event *ev)
{
	struct syscall_spans *spans = goroutines->timeline->syscalls;

	if (is_retry(goroutines, goroutine, ev)) {
		goroutine->is_retrying = false;
		return NULL;
	}
	give_up_retry(goroutines, goroutine);
	pass_on(goroutines, ev);
	if (unlikely(syscall_traits(&spans->kinds, ev->host, ev->sys_enter.id)->effect ==
		     EFFECT_EXITS) &&
	    !goroutine->process->exiting) {
		goroutine->process->exiting = goroutine;
		goroutine->process->exiting_since = ev->time;
		goroutine->thread->dead = true;
	}
	return ev;
}

static const struct event *on_return(struct goroutines *goroutines, struct goroutine *goroutine,
				     const struct event *ev)
{
	const struct syscall_span *open =
		syscall_spans_latest(goroutines->timeline->syscalls, ev->thread);
	s64 ret = (s64)ev->sys_exit.ret;

	give_up_retry(goroutines, goroutine);
	if ((ret == -EAGAIN || ret == -EINPROGRESS) && open && !open->end &&
	    open->object != NO_INDEX) {
		goroutine->is_retrying = true;
		goroutine->retry_error = (s32)ret;
		goroutine->retry_at = ev->time;
		return NULL;
	}
	pass_on(goroutines, ev);
	return ev;
}

const struct event *goroutines_recast(struct goroutines *goroutines, const struct event *ev)
{
	struct goroutine *own = carried_by(goroutines, ev->thread);
	struct goroutine *woken =
		ev->type == WL_EV_SCHED_WAKING ? carried_by(goroutines, ev->peer) : NULL;
	struct event *recast = &goroutines->recast;

	if (!own && !woken)
		return ev;
	*recast = *ev;
	if (woken)
		recast->peer = woken->thread;
	if (!own)
		return recast;
	recast->thread = own->thread;
	if (ev->type == WL_EV_SYS_ENTER)
		return on_entry(goroutines, own, recast);
	return ev->type == WL_EV_SYS_EXIT ? on_return(goroutines, own, recast) : recast;
}

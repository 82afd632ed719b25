// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whose turn is it? A thread's time is cut into turns, one request's each.
 *
 *	event loop  poll | read(A) ==== | read(B) ==== | write(A) | poll | ==== write(B)
 *	turn          -  |      A       |      B       |    A     |  -   |       B
 *
 *	worker      ====== write(A) | ====== write(B) | ====== wakes C's handler
 *	turn               A        |        B        |          C
 *
 * What follows a read is done for it, and what leads up to a write otherwise is done for
 * that. A saturated pool makes no wake-ups, so a worker's turn is known only once it ends,
 * and began where the one before ended. On a request's path, another's turn is queueing.
 */
#include "analysis/messages/messages_private.h"

/* Python's threads wake each other in passing its lock, and wait at most 5 ms at a time for that. */
#define MIN_JOB_WAIT_NS (6 * NSEC_PER_MSEC)

u64 busy_until(const struct thread_io *io, u64 time)
{
	return io->busy_ns +
	       (io->turn.request && time > io->turn.start ? time - io->turn.start : 0);
}

static void begin_turn_of(struct messages *messages, struct thread_io *io, u64 time,
			  struct channel *request, u32 id)
{
	struct turn *turn = &io->turn;
	u64 ns;

	if (id == turn->request)
		return;
	time = MAX(time, turn->start);
	ns = turn->request ? time - turn->start : 0;
	io->busy_ns += ns;
	if (ns && request_id(io->turn_owner) == turn->request &&
	    io->turn_owner->open->reader == io->thread->index)
		io->turn_owner->open->reader_busy_ns += ns;
	*turn = (struct turn){ time, turn->request ? turn->busy_since : time, id };
	io->turn_owner = request;
	series_add(&io->turns, messages->timeline->spool, turn, sizeof(*turn));
}

void begin_turn(struct messages *messages, struct thread_io *io, u64 time, struct channel *request)
{
	begin_turn_of(messages, io, time, request, request_id(request));
}

static void note_earlier_job(struct messages *messages, struct thread_io *worker, u64 start,
			     u64 end)
{
	if (end <= worker->turn.start || is_unanswered(worker->request))
		return;
	begin_turn_of(messages, worker, start, NULL, EARLIER_REQUEST);
	begin_turn(messages, worker, end, NULL);
}

/* The job was that of the goroutine that readied it, of a helper that reported, or its own. */
struct read_ref note_reply_to_unread(struct messages *messages, struct thread_io *io)
{
	struct thread_io *worker = g_steal_pointer(&io->readied.by);
	struct read_ref cause = io->loop ? find_unclaimed(io) : NO_READ;
	struct recent_read *report = recent_read(io, cause);

	if (worker) {
		if (!io->request)
			note_earlier_job(messages, worker, worker->free_since, io->readied.at);
	} else if (report && report->helper == NO_INDEX) {
		return cause;
	} else if (report) {
		report->acted_on = true;
		note_earlier_job(messages, slots_get(&messages->threads, report->helper),
				 report->job_start, report->arrived);
	} else if (!io->loop && io->free_since) {
		note_earlier_job(messages, io, io->free_since, io->write.sent);
		io->free_since = io->write.sent;
	}
	return NO_READ;
}

void note_helper_job(struct messages *messages, struct thread_io *helper, u64 start, u64 end,
		     struct channel *request)
{
	if (end <= helper->turn.start || is_unanswered(helper->request))
		return;
	begin_turn(messages, helper, start, request);
	begin_turn(messages, helper, end, NULL);
}

/* A worker with no request of its own that wakes a request's handler has finished a job for it. */
void messages_note_wakeup(struct messages *messages, const struct thread *waker,
			  const struct thread *sleeper, u64 asleep_since, u64 time)
{
	const struct thread_io *handler = slots_get(&messages->threads, sleeper->index);
	struct thread_io *worker;

	if (!handler || !request_id(handler->request) || !is_unanswered(handler->request) ||
	    waker->process != sleeper->process)
		return;
	worker = io_of(messages, waker);
	if (waker->goroutine || time - asleep_since >= MIN_JOB_WAIT_NS ||
	    asleep_since < worker->turn.start)
		note_helper_job(messages, worker, MAX(asleep_since, worker->free_since), time,
				handler->request);
}

void note_waking(struct messages *messages, const struct event *ev)
{
	struct thread_io *sleeper = slots_get(&messages->threads, ev->peer->index);
	const struct syscall_span *span;

	/* A thread that has slept in a read since before the trace has made no syscall yet. */
	if (unlikely(!sleeper) && thread_is_traced(ev->peer) && !(ev->peer->flags & WL_TASK_KERNEL))
		sleeper = io_of(messages, ev->peer);
	if (!sleeper)
		return;
	sleeper->woken_at = ev->time;
	if (ev->sched_waking.cause != WL_CAUSE_TASK || !is_unanswered(sleeper->request))
		return;
	span = syscall_spans_latest(messages->timeline->syscalls, ev->peer);
	if (span && !span->end &&
	    syscall_kind(messages->kinds, ev->host, span->id) == SYSCALL_FUTEX)
		messages_note_wakeup(messages, ev->thread, ev->peer, span->start, ev->time);
}

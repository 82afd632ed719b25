// SPDX-License-Identifier: GPL-2.0-only
/*
 * What Go's scheduler says about requests. A worker that readies a handler has done a job for it:
 *
 *	handler A   (parked before the trace) ....| write(A)
 *	handler B        read(B) park ............................| write(B)
 *	worker      ======================= ready A ======= ready B
 *	its turns          an earlier request     |       B
 *
 * A's request was never read, and only its reply shows that it had one.
 */
#include "analysis/messages/messages_private.h"
#include "analysis/syscalls/syscall_waits.h"

static void on_woken(void *context, const struct thread *waker, const struct thread *sleeper,
		     u64 asleep_since, u64 time)
{
	struct messages *messages = context;
	struct thread_io *io = io_of(messages, sleeper);

	io->woken_at = time;
	if (!waker || !waker->goroutine)
		return;
	messages_note_wakeup(messages, waker, sleeper, asleep_since, time);
	io->readied = (struct readying){ io_of(messages, waker), time };
	note_meeting(io, io->readied.by);
	note_meeting(io->readied.by, io);
}

static void forget_last_life(struct messages *messages, struct thread_io *io, u64 ended_at,
			     u64 time)
{
	begin_turn(messages, io, ended_at, NULL);
	io->request = io->last_asked = io->last_pipe_written = NULL;
	io->readied.by = io->dispatches_for = NULL;
	g_clear_pointer(&io->awaiting, g_array_unref);
	io->free_since = time;
	io->idle_since = 0;
	io->wait_was_cut = io->came_back_empty = false;
}

static void on_created(void *context, const struct thread *parent, const struct thread *goroutine,
		       u64 unused_since, u64 time)
{
	struct messages *messages = context;
	struct thread_io *io = slots_get(&messages->threads, goroutine->index);

	if (io)
		forget_last_life(messages, io, unused_since, time);
	if (parent)
		note_go_statement(messages, io_of(messages, parent), goroutine, time);
}

static u64 data_arrived_at(void *context, const struct thread *goroutine,
			   const struct syscall_span *span)
{
	struct messages *messages = context;
	struct channel *channel = slots_get(&messages->channels, span->object);
	struct data_queue *queue;

	if (!syscall_reads(syscall_kind(messages->kinds, goroutine->host, span->id)))
		return 0;
	channel = channel ?:
			    channel_of(messages, timeline_object(messages->timeline, span->object));
	queue = channel ? queue_in(messages, channel) : NULL;
	if (!queue)
		return 0;
	data_queue_was_empty(queue, span->start);
	return data_queue_first_arrival(queue);
}

const struct thread *request_carrier(const struct timeline *timeline, const struct request *request)
{
	return goroutine_carrier(timeline, timeline_thread(timeline, request->thread),
				 request->written);
}

void messages_watch_goroutines(struct messages *messages)
{
	goroutines_watch(messages->timeline, &(struct goroutine_observer){
						     .woken = on_woken,
						     .created = on_created,
						     .data_arrived_at = data_arrived_at,
						     .context = messages,
					     });
}

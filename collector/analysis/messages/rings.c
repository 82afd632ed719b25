// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives io_uring's operations to the same code as syscalls. A ring is an event loop that
 * gets all its reads at once, and only then shows what it made of each, in the same order:
 *
 *	completions   recv(A)  recv(B)
 *	submissions                     timeout  send(upstream)
 *
 * The time-out is what became of A, so the question upstream is B's.
 */
#include "analysis/io_uring/operations.h"
#include "analysis/messages/messages_private.h"

static struct channel *channel_in(struct messages *messages, const struct syscall_span *span)
{
	return channel_of(messages, timeline_object(messages->timeline, span->object));
}

/* No operation sleeps by itself: the thread does that in its poll. */
static struct thread_io *io_for_operation(struct messages *messages, const struct thread *thread)
{
	struct thread_io *io = io_of(messages, thread);

	io->sleeps = sleeps_of(messages, io);
	return io;
}

/* The oldest read that has led to nothing yet, or else the latest. May be NULL. */
static struct recent_read *next_in_line(struct thread_io *io)
{
	struct read_ref cause = NO_READ;

	if (!io->loop)
		return NULL;
	io->loop->polled_since_read = true;
	request_in_hand(io, &cause);
	return recent_read(io, cause);
}

/* A request that has only just been read needs nothing more to be answered. */
static bool needs_news(void *context, const struct thread *thread, u32 object)
{
	struct messages *messages = context;
	struct channel *channel = channel_of(messages, timeline_object(messages->timeline, object));
	const struct recent_read *read;

	if (!is_unanswered(channel))
		return channel;
	read = recent_read(io_of(messages, thread), channel->taken_up_by);
	return !read || read->acted_on;
}

static void on_begun(void *context, const struct thread *thread, enum syscall_kind kind,
		     const struct syscall_span *span, u64 waiting_since)
{
	struct messages *messages = context;
	struct thread_io *io = io_for_operation(messages, thread);
	struct channel *channel = channel_in(messages, span);
	struct recent_read *cause = next_in_line(io);

	if (!channel) {
		if (cause && kind != SYSCALL_CLOSE)
			cause->acted_on = true;
	} else if (kind == SYSCALL_CONNECT) {
		note_connect(messages, io, span, channel);
	} else if (kind != SYSCALL_OTHER && !io->writing) {
		begin_write(messages, io, span, channel, kind == SYSCALL_CLOSE);
	}
	if (waiting_since)
		begin_turn(messages, io, waiting_since, NULL);
}

static void on_issued(void *context, const struct thread *thread, const struct syscall_span *span)
{
	struct thread_io *io = io_of(context, thread);

	if (io->writing && io->write.sent == span->start)
		end_write(context, io, span);
}

static void on_written(void *context, const struct thread *thread, const struct syscall_span *span)
{
	struct channel *channel = channel_in(context, span);

	if (channel && channel->out)
		data_queue_write_ends(channel->out, &(struct message){ .sender = thread->index },
				      span->end, syscall_span_bytes(span), false);
}

static void on_polled(void *context, const struct thread *thread, const struct uring_poll *poll)
{
	struct thread_io *io = io_of(context, thread);

	note_poll(context, io, &poll->span, SYSCALL_POLL_RING, poll->slept);
	/* It may have run out while the thread was busy. */
	if (!poll->span.ret && io->loop)
		io->loop->timer_due = 0;
}

static void on_received(void *context, const struct thread *thread, enum syscall_kind kind,
			const struct syscall_span *span)
{
	struct messages *messages = context;
	struct thread_io *io = io_for_operation(messages, thread);
	struct channel *channel = channel_in(messages, span);
	const struct recent_read *first;

	if (!channel)
		return;
	if (kind == SYSCALL_ACCEPT)
		note_accept(messages, io, span, channel);
	else
		note_read(messages, io, span, channel, kind == SYSCALL_RECEIVE);
	/* With several in line, only the next write will tell for which the thread works now. */
	first = next_in_line(io);
	if (first && first->request != io->request) {
		begin_turn(messages, io, span->end, NULL);
		io->free_since = span->end;
	}
}

struct uring_operations *rings_watch(struct messages *messages)
{
	struct uring_listener listener = { on_begun,	on_issued,  on_written, on_polled,
					   on_received, needs_news, messages };

	return uring_operations_create(messages->timeline, &listener);
}

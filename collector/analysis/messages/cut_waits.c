// SPDX-License-Identifier: GPL-2.0-only
/*
 * What is worth keeping when a wait for data ends with no data.
 *
 *	curl     write(A) poll ................................ killed
 *	nginx             read(A) write(B) epoll_wait .............
 *	backend                            read(B) nanosleep ......
 *
 * No reply ever links curl to the back end. But at the moment of the kill the
 * channels still say that A is unanswered, that it was forwarded on B, and that
 * the back end has not finished with B. That is noted then, since it is gone later.
 *
 * The other thing kept is what a thread sends before it waits again: a wait for
 * the reply to a new request is not the old wait taken up again.
 */
#include "analysis/messages/messages_private.h"
#include "analysis/syscalls/syscall_waits.h"

#define MAX_HOPS 32

struct send {
	u64 time;
	u32 object;
	u32 reserved;
};

/* The server's end of the connection, if that has read a request and not answered it. */
static struct channel *open_request_on(const struct channel *connection)
{
	struct channel *request = connection->out ? *data_queue_reader(connection->out) : NULL;

	return is_unanswered(request) ? request : NULL;
}

/*
 * Unless the client is known to await a reply, the server must also be busy: a log
 * collector never answers either, but it goes back to waiting for more.
 */
static bool is_still_handling(struct messages *messages, const struct channel *request,
			      bool awaited)
{
	const struct thread *thread =
		timeline_thread(messages->timeline, request->taken_up_by.thread);
	const struct syscall_span *latest;
	enum syscall_kind kind;

	if (!thread || io_of(messages, thread)->request != request)
		return false;
	if (awaits_reply(request->forwarded_on) &&
	    request->forwarded_on->works_for.request == request)
		return true;
	latest = syscall_spans_latest(messages->timeline->syscalls, thread);
	kind = syscall_kind(messages->kinds, thread->host, latest->id);
	if (latest->start < request->taken_up_at)
		return true;
	return (awaited || !syscall_polls_descriptors(kind, latest)) && kind != SYSCALL_ACCEPT &&
	       !(syscall_reads(kind) && latest->object == request->object->index);
}

static struct read_ref find_handler(struct messages *messages, const struct channel *connection,
				    bool awaited)
{
	struct read_ref handler = NO_READ;

	for (int hop = 0; hop < MAX_HOPS; hop++) {
		const struct channel *request = open_request_on(connection);

		if (!request)
			break;
		if (is_still_handling(messages, request, awaited))
			handler = request->taken_up_by;
		connection = request->forwarded_on;
		if (!awaits_reply(connection) || connection->works_for.request != request)
			break;
	}
	return handler;
}

void note_pipe_user(struct channel *pipe, const struct thread *thread)
{
	int at = 0;

	while (at < PIPE_USERS - 1 && pipe->users[at] != thread)
		at++;
	for (; at; at--)
		pipe->users[at] = pipe->users[at - 1];
	pipe->users[0] = thread;
}

/* A shell that makes a pipeline closes both ends, and each stage closes the one that it moves. */
static u32 find_pipe_writer(const struct channel *pipe, const struct process *reader)
{
	for (int i = 0; i < PIPE_USERS && pipe->users[i]; i++) {
		const struct process *user = pipe->users[i]->process;

		if (pipe->writer ? user == pipe->writer : user != reader && user != reader->parent)
			return pipe->users[i]->index;
	}
	return NO_INDEX;
}

static void note_unanswered(struct messages *messages, const struct thread *thread,
			    const struct syscall_span *span, struct channel *read_from, u64 time)
{
	struct thread_io *io = io_of(messages, thread);
	const struct channel *channel = read_from ?: io->last_asked;
	struct unanswered request = { time, NO_READ };
	u64 polled = syscall_polled_set(span);
	bool awaited = read_from || (channel && polled >> channel->descriptor & 1);

	if (read_from && read_from->object->kind == WL_OBJECT_PIPE)
		request.handler =
			(struct read_ref){ find_pipe_writer(read_from, thread->process), NO_INDEX };
	else if (awaits_reply(channel) && (awaited || !polled))
		request.handler = find_handler(messages, channel, awaited);
	else
		return;
	request.object = channel->object->index;
	if (awaited || request.handler.thread != NO_INDEX)
		series_add(&io->unanswered, messages->timeline->spool, &request, sizeof(request));
}

void note_cut_wait(struct messages *messages, const struct thread *thread,
		   const struct syscall_span *span, enum syscall_kind kind, struct channel *channel)
{
	struct thread_io *io = io_of(messages, thread);

	io->wait_was_cut = syscall_timed_out(kind, span) || syscall_was_interrupted(span);
	io->came_back_empty = io->wait_was_cut;
	if (span->flags & SYSCALL_NO_EXIT || syscall_was_interrupted(span))
		note_unanswered(messages, thread, span, channel, span->end);
}

/* By the time that the sleeper runs, its server may have been killed too and have hung up. */
void note_signal(struct messages *messages, const struct thread *sleeper, u64 time)
{
	const struct syscall_span *span =
		syscall_spans_latest(messages->timeline->syscalls, sleeper);
	struct thread_io *io = slots_get(&messages->threads, sleeper->index);
	struct channel *channel;
	enum syscall_kind kind;

	if (!io || !span || span->end)
		return;
	kind = syscall_kind(messages->kinds, sleeper->host, span->id);
	channel = syscall_reads(kind) ? slots_get(&messages->channels, span->object) : NULL;
	if (channel || syscall_polls(kind))
		note_unanswered(messages, sleeper, span, channel, time);
}

void note_send_after_cut(struct messages *messages, struct thread_io *io, u64 time,
			 const struct channel *channel)
{
	struct send send = { time, channel->object->index };

	series_add(&io->sends_after_cut, messages->timeline->spool, &send, sizeof(send));
}

bool messages_unanswered(const struct messages *messages, u32 thread, u64 from, u64 to,
			 struct unanswered *request)
{
	const struct thread_io *io = slots_get(&messages->threads, thread);

	return io && from &&
	       series_get(io->unanswered, series_count_until(io->unanswered, from - 1), request) &&
	       request->time <= to;
}

bool messages_sent_between(const struct messages *messages, u32 thread, u32 object, u64 from,
			   u64 to)
{
	const struct thread_io *io = slots_get(&messages->threads, thread);
	struct series *sends = io ? io->sends_after_cut : NULL;
	struct send send;

	for (u64 i = series_count_until(sends, to);
	     series_get(sends, --i, &send) && send.time >= from;)
		if (object == NO_INDEX || send.object == object)
			return true;
	return false;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * A request's clock, which is to agree with its client's.
 *
 *	packets  SYN  data                                    data    data
 *	server             accept  read ====== write(head) write(body)      read
 *	         |start                                               end|  the next one
 *
 * It starts when its first byte arrives, however long that lies unread, and ends when
 * the last byte of its reply leaves. With no labels, nothing says that a write was
 * the last, so a request stays open until the socket is next read from, or is closed.
 * But a few bytes just before the close of a connection that had been idle, or that its
 * client had left, are the protocol's farewell and no part of the last reply.
 */
#include "analysis/messages/messages_private.h"
#include "analysis/syscalls/syscall_waits.h"
#include "trace/request_clock.h"

/* HTTP/2's GOAWAY has this many, and TLS's alerts more. The end of a chunked reply has fewer. */
#define MIN_FAREWELL_BYTES 17
/* A close that comes sooner than this after a read is what was asked for. */
#define PROMPT_CLOSE_NS (100 * NSEC_PER_MSEC)

static u64 start_of(const struct thread_io *io, struct channel *socket)
{
	u64 arrived = io->last_arrival, connected;

	if (!socket->accepted_at || !socket->in || arrived > socket->accepted_at + PROMPT_SEND_NS)
		return arrived;
	connected = data_queue_connected_at(socket->in);
	return connected && connected < arrived ? connected : arrived;
}

static bool is_from_server(struct messages *messages, const struct thread_io *io)
{
	const struct thread *client =
		timeline_thread(messages->timeline, io->last_read.message.sender);

	return client && client->process != io->thread->process &&
	       process_io_of(messages, client->process)->serves;
}

/*
 * The packet tells best. A write's return does not: on loopback its client may take the CPU at once,
 * and a long reply may be far from sent.
 */
static u64 end_of(const struct open_request *open)
{
	u64 sent = open->socket->out ? data_queue_last_sent(open->socket->out) : 0;

	if (sent >= open->write_began)
		return sent;
	return open->write_slept ? open->write_ended : open->write_began;
}

static void set_end(struct request *record, const struct open_request *open)
{
	record->end = end_of(open);
	record->written = MIN(record->end, open->write_ended ?: UINT64_MAX);
}

static void add_request(struct messages *messages, const struct request *record)
{
	if (record->start < record->written)
		series_add(&messages->requests, messages->timeline->spool, record, sizeof(*record));
}

/* What got no reply was no request: a log's line, or a farewell. open may be NULL. */
static void list_request(struct messages *messages, struct open_request *open)
{
	struct request *record = open ? &open->record : NULL;

	if (!open || !record->served.id || !open->write_began)
		return;
	g_clear_pointer(&open->before_silence, g_free);
	set_end(record, open);
	add_request(messages, record);
}

/* A few bytes that got no reply, such as an acknowledgement, would make the next request look slow. */
bool begins_request(const struct thread_io *io, const struct channel *channel)
{
	if (channel->unread_request || channel->streams || is_datagram(channel->object))
		return true;
	return request_id(channel) && channel->open->bytes_read <= MAX_CHATTER_BYTES &&
	       io->last_arrival >= channel->used_at + MIN_IDLE_NS &&
	       !(channel->forwarded_on &&
		 channel->forwarded_on->works_for.id == request_id(channel));
}

void open_request(struct messages *messages, struct thread_io *io, struct channel *channel,
		  struct channel *socket)
{
	u64 start = start_of(io, socket), from = messages->timeline->trace->from;
	bool is_first = socket->accepted_at;
	struct open_request *open;

	if (io->loop && io->request != channel && request_id(io->request) &&
	    is_unanswered(io->request))
		io->loop->multiplexes = true;
	list_request(messages, channel->open);
	open = channel->open = channel->open ?: g_new(struct open_request, 1);
	*open = (struct open_request){
		.record = { .start = start > from ? start : MIN(from, io->last_read_start),
			    .served = NO_REQUEST,
			    .thread = io->thread->index,
			    .socket = socket->object->index,
			    .client = io->last_read.message.sender,
			    .port = channel == socket ? 0 : channel->port,
			    .flags = start > from ? 0 : REQUEST_CUT_START },
		.socket = socket,
		.is_first = is_first,
		.read_at = io->last_read.time,
		.fed_by = NO_READ,
		.handed_by = NO_READ,
		.handler = NO_READ,
		.reader = io->thread->index,
		.reader_sleeps = sleeps_of(messages, io),
		.reader_busy_ns = busy_until(io, io->last_read_start),
	};
	socket->accepted_at = 0;
	if (!socket->is_service)
		return;
	open->record.served.id = ++messages->last_id;
	if (is_from_server(messages, io))
		open->record.flags |= REQUEST_NESTED;
	process_io_of(messages, io->thread->process)->serves = true;
	io->last_read.awaited_since = open->record.start;
}

/* Most requests are served by one thread that never sleeps, and then no walk is needed to tell. */
static bool is_served_in_one_go(struct messages *messages, struct thread_io *io,
				const struct channel *request)
{
	const struct open_request *open = request->open;

	if (hides_goroutines(messages, io, io->write.sent) && io->turn.start > open->read_at)
		return false;
	return open->reader == io->thread->index && open->read_at == request->taken_up_at &&
	       open->reader_sleeps == sleeps_of(messages, io) && open->handed_by.thread == NO_INDEX;
}

/* A connection's first exchange is no TLS's last, and may well be a reply that comes in parts. */
static void note_silence(struct open_request *open, u64 now)
{
	if (!open->write_began || open->is_first || !open->record.served.id ||
	    open->record.flags & REQUEST_FRAMED ||
	    (!open->client_left && now < end_of(open) + MIN_IDLE_NS))
		return;
	if (open->before_silence && open->client_left)
		return;
	g_free(open->before_silence);
	open->before_silence = g_memdup2(&open->record, sizeof(open->record));
	set_end(open->before_silence, open);
	open->bytes_since_silence = 0;
	open->left_before_silence = open->client_left;
}

/* As the write begins: by the time that it returns, another thread may have read the next request. */
void note_reply_begun(struct messages *messages, struct thread_io *io, struct channel *request,
		      const struct served_request *served)
{
	struct open_request *open = request->open;
	struct request *record = &open->record;

	note_silence(open, io->write.sent);
	open->write_began = io->write.sent;
	open->write_ended = 0;
	open->write_slept = false;
	record->served = *served;
	record->thread = io->thread->index;
	record->flags &= ~REQUEST_QUEUED_KNOWN;
	if (!is_served_in_one_go(messages, io, request))
		return;
	record->flags |= REQUEST_QUEUED_KNOWN;
	record->queued_ns = open->read_at - MIN(record->start, open->read_at) +
			    busy_until(io, io->turn.request == served->id ? 0 : io->write.sent) -
			    open->reader_busy_ns;
}

void note_reply_written(struct messages *messages, struct thread_io *io,
			const struct served_write *write, const struct syscall_span *span)
{
	struct open_request *open = write->channel->open;

	if (open->record.served.id != write->request.id ||
	    open->record.thread != io->thread->index || !open->write_began)
		return;
	open->write_ended = span->end;
	open->bytes_since_silence += syscall_span_bytes(span);
	open->write_slept = sleeps_of(messages, io) != io->sleeps;
	if (open->write_slept)
		open->record.flags &= ~REQUEST_QUEUED_KNOWN;
}

void open_request_destroy(struct open_request *open)
{
	if (open)
		g_free(open->before_silence);
	g_free(open);
}

static void list_unanswered(struct messages *messages, struct open_request *open,
			    struct read_ref taken_up_by, u64 end)
{
	struct request *record = &open->record;

	if (record->start >= end || taken_up_by.thread == NO_INDEX)
		return;
	record->flags |= REQUEST_UNANSWERED;
	record->end = record->written = end;
	record->served.taken_up_by = taken_up_by;
	record->thread = taken_up_by.thread;
	series_add(&messages->requests, messages->timeline->spool, record, sizeof(*record));
}

/* One whose client ran out of patience is among the slowest, so it must not just vanish. */
static bool was_given_up(const struct channel *channel)
{
	const struct open_request *open = channel->open;

	return request_id(channel) && is_unanswered(channel) && open->socket->is_closed &&
	       open->socket->closed_at >= open->read_at + PROMPT_CLOSE_NS;
}

void close_request(struct messages *messages, struct channel *channel)
{
	if (was_given_up(channel))
		list_unanswered(messages, channel->open, channel->open->fed_by,
				channel->open->socket->closed_at);
	list_request(messages, channel->open);
	g_clear_pointer(&channel->open, open_request_destroy);
}

void drop_farewell(struct messages *messages, struct channel *channel, u64 closed_at)
{
	struct open_request *open = channel->open;

	if (!open || !open->before_silence || open->bytes_since_silence > MAX_CHATTER_BYTES ||
	    closed_at > open->write_began + MIN_IDLE_NS)
		return;
	/* A client that leaves on getting these bytes had been waiting for them. */
	if (!open->left_before_silence &&
	    (open->client_left || open->bytes_since_silence < MIN_FAREWELL_BYTES))
		return;
	add_request(messages, open->before_silence);
	g_clear_pointer(&channel->open, open_request_destroy);
}

void cut_request(struct messages *messages, struct channel *channel, u64 end)
{
	struct open_request *open = channel->open;

	if (request_id(channel) && is_unanswered(channel) && !open->socket->is_closed)
		list_unanswered(messages, open, channel->taken_up_by, end);
	close_request(messages, channel);
}

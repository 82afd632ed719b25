// SPDX-License-Identifier: GPL-2.0-only
/*
 * Requests that share a connection. With --labels, message events say which of them
 * each transfer has a part of:
 *
 *	read   request 1 begins, request 3 begins
 *	write  reply 3 begins and ends
 *	write  reply 1 begins and ends
 *
 * Each gets a channel of its own, on the server's side and on the client's, and from there
 * on is like a request that has its connection to itself. Requests that one read brings may
 * have arrived at different times: each starts with the packet that had its first byte.
 */
#include <wakeline/messages.h>

#include "analysis/messages/messages_private.h"

#define MAX_STREAMS_A_CONNECTION 4096
/* Others may still point to a stream that is over. They can tell, until it is used again. */
#define MIN_SPARE_STREAMS 4096
/* A first read that was this long ago belonged to something else, such as HTTP/2's settings. */
#define SAME_REQUEST_NS NSEC_PER_MSEC

struct substream {
	struct channel channel;
	GList link;
	u64 id;
	u32 outgoing; /* WL_MESSAGE_*, of its part in the next write */
	bool has_ended;
	struct message delivered; /* the other end's latest write for it */
};

struct streams {
	GQueue open;
	struct substream *replying; /* in the middle of its reply, where replies come in order */
	GList *last_found; /* NULL, or a link of open */
	u32 nr_ended;
	bool multiplexed;
};

/* The next one is mostly near the last, however deep the pipeline. */
static struct substream *find_stream(const struct channel *socket, u64 id)
{
	struct streams *streams = socket->streams;
	GList *it = streams ? streams->last_found : NULL;

	for (guint left = streams ? streams->open.length : 0; left; left--, it = it->next) {
		it = it ?: streams->open.head;
		if (((struct substream *)it->data)->id == id) {
			streams->last_found = it;
			return it->data;
		}
	}
	return NULL;
}

/* Its reply has begun, and the rest was not seen. */
static void mark_unfinished(struct substream *stream)
{
	if (stream->channel.open && !stream->has_ended)
		stream->channel.open->record.flags |= REQUEST_UNANSWERED;
}

static void remove_stream(struct messages *messages, struct streams *streams,
			  struct substream *stream)
{
	if (streams->multiplexed)
		mark_unfinished(stream);
	close_request(messages, &stream->channel);
	if (streams->last_found == &stream->link)
		streams->last_found = NULL;
	streams->nr_ended -= stream->has_ended;
	if (streams->replying == stream)
		streams->replying = NULL;
	stream->outgoing = 0;
	g_queue_unlink(&streams->open, &stream->link);
	g_queue_push_tail_link(&messages->spare_streams, &stream->link);
}

static struct substream *add_stream(struct messages *messages, struct channel *socket, u64 id)
{
	struct streams *streams = socket->streams = socket->streams ?: g_new0(struct streams, 1);
	struct substream *stream;

	if (streams->open.length == MAX_STREAMS_A_CONNECTION)
		remove_stream(messages, streams, streams->open.head->data);
	if (messages->spare_streams.length > MIN_SPARE_STREAMS) {
		stream = g_queue_pop_head_link(&messages->spare_streams)->data;
	} else {
		stream = g_new(struct substream, 1);
		g_ptr_array_add(messages->all_streams, stream);
	}
	*stream = (struct substream){
		.channel = { socket->object, .taken_up_by = NO_READ, .role = socket->role },
		.link = { stream },
		.id = id,
		.delivered = NO_MESSAGE,
	};
	g_queue_push_tail_link(&streams->open, &stream->link);
	return stream;
}

static void end_stream(struct streams *streams, struct substream *stream)
{
	streams->nr_ended += !stream->has_ended;
	stream->has_ended = true;
}

/* Not at once, since the last of a reply may leave well after its write. */
static void remove_ended(struct messages *messages, struct streams *streams)
{
	for (GList *it = streams->open.head, *next; it && streams->nr_ended; it = next) {
		next = it->next;
		if (((struct substream *)it->data)->has_ended)
			remove_stream(messages, streams, it->data);
	}
}

void streams_close(struct messages *messages, struct channel *channel)
{
	while (channel->streams && channel->streams->open.head)
		remove_stream(messages, channel->streams, channel->streams->open.head->data);
	g_clear_pointer(&channel->streams, g_free);
}

void streams_cut(struct messages *messages, u64 end)
{
	for (guint i = 0; i < messages->all_streams->len; i++) {
		struct substream *stream = messages->all_streams->pdata[i];
		const struct channel *socket = stream->channel.open ? stream->channel.open->socket :
								      NULL;

		/* In HTTP/1, closing is a way to end a reply. */
		if (socket && (socket->streams->multiplexed || !socket->is_closed))
			mark_unfinished(stream);
		cut_request(messages, &stream->channel, end);
	}
}

/*
 * Streams with ids go on, as their ends may yet be seen. Otherwise the connection is like one
 * without labels until its next request, and the oldest request is answered until the next read.
 */
static void lose_track(struct messages *messages, struct thread_io *io, struct channel *socket)
{
	struct streams *streams = socket->streams;
	struct substream *oldest;

	if (!streams || streams->multiplexed)
		return;
	remove_ended(messages, streams);
	oldest = g_queue_peek_head(&streams->open);
	if (oldest && oldest->channel.open) {
		close_request(messages, socket);
		socket->open = g_steal_pointer(&oldest->channel.open);
		socket->taken_up_by = oldest->channel.taken_up_by;
		socket->taken_up_at = oldest->channel.taken_up_at;
		if (io->request == &oldest->channel)
			io->request = socket;
		if (io->turn_owner == &oldest->channel)
			io->turn_owner = socket;
	}
	streams_close(messages, socket);
}

/* When the byte at this offset of the thread's last read arrived; 0 if with its first. */
static u64 later_arrival(const struct thread_io *io, u64 offset)
{
	struct later_part found = {};

	for (guint i = 0; io->later_parts && i < io->later_parts->len; i++) {
		const struct later_part *part =
			&g_array_index(io->later_parts, struct later_part, i);

		if (part->offset <= offset && part->offset > found.offset)
			found = *part;
	}
	return MIN(found.arrived, io->last_read.time);
}

/* One read may bring the writes of several streams, and has only one of them as its source. */
static void read_for_stream(struct messages *messages, struct thread_io *io,
			    const struct channel *socket, const struct substream *stream)
{
	const struct message *own = &stream->delivered;
	struct read_record *read = &io->last_read;
	bool differs = own->sender != NO_INDEX &&
		       (own->sender != read->message.sender || own->write != read->message.write);

	if (differs) {
		const struct thread *sender = timeline_thread(messages->timeline, own->sender);
		u64 arrived = sender->host == io->thread->host ? 0 : read->message.arrived;

		read->message = *own;
		read->message.arrived = MIN(MAX(arrived, own->sent), read->time);
	}
	if (socket->role == WL_ROLE_CLIENT && read->awaited_since != stream->channel.used_at) {
		read->awaited_since = stream->channel.used_at;
		differs = true;
	}
	if (differs)
		keep_read(messages, io, read);
}

/* A TLS library may give out what it had read earlier. False if nothing was. */
static bool find_last_read(struct messages *messages, struct thread_io *io,
			   const struct channel *socket, u64 now)
{
	struct read_ref last = { io->thread->index, series_count(io->reads) - 1 };
	struct read_ref earlier = socket->taken_up_by;

	if (io->last_read.time && io->last_read.object == socket->object->index) {
		if (!(io->last_read.flags & (READ_TAKES_UP | READ_BLOCKED)) ||
		    last.index == NO_INDEX) {
			io->last_read.flags |= READ_TAKES_UP;
			keep_read(messages, io, &io->last_read);
		}
		return true;
	}
	if (!series_get(messages_reads(messages, earlier.thread), earlier.index, &io->last_read))
		return false;
	io->last_arrival = io->last_read.message.arrived;
	io->last_read.time = io->last_read_start = now;
	io->messages_in_read = 0;
	g_clear_pointer(&io->later_parts, g_array_unref);
	keep_read(messages, io, &io->last_read);
	return true;
}

static u32 add_text(struct messages *messages, const struct event *ev, unsigned int index)
{
	char *text = ev->size ? event_string(ev, index) : NULL;

	if (text && *text)
		return texts_add(&messages->texts, text);
	g_free(text);
	return 0;
}

/* The connection's first: its read has already opened a request, knowing no better. */
static void adopt_request(struct messages *messages, struct thread_io *io, struct channel *socket,
			  struct channel *request)
{
	if (!request_id(socket) || !is_unanswered(socket) ||
	    socket->open->read_at + SAME_REQUEST_NS < io->last_read.time ||
	    socket->open->read_at < io->last_arrival) {
		close_request(messages, socket);
		return;
	}
	request->open = g_steal_pointer(&socket->open);
	if (io->turn_owner == socket)
		io->turn_owner = request;
}

static void begin_request(struct messages *messages, struct thread_io *io, const struct event *ev,
			  struct channel *socket, struct channel *request)
{
	u64 arrived = later_arrival(io, ev->message.offset);

	if (arrived > io->last_arrival) {
		close_request(messages, socket);
		io->last_arrival = io->last_read.awaited_since = arrived;
		if (io->last_read.message.sender == NO_INDEX)
			io->last_read.message.sent = io->last_read.message.arrived = arrived;
		keep_read(messages, io, &io->last_read);
	}
	if (socket->open)
		adopt_request(messages, io, socket, request);
	if (!request->open)
		open_request(messages, io, request, socket);
	socket->first_framed = socket->first_framed ?: request_id(request);
	request->open->record.flags |= REQUEST_FRAMED;
	if (io->thread->goroutine && ev->message.flags & WL_MESSAGE_MULTIPLEXED)
		await_handler(io, request);
}

static void set_label(struct messages *messages, const struct event *ev, struct request *request)
{
	request->label = add_text(messages, ev, 0);
	request->traceparent = add_text(messages, ev, 1);
}

/* A request that its client gave up is worth knowing of, so it is kept as one without a reply. */
static void give_up(struct messages *messages, struct channel *socket, struct substream *stream,
		    u64 time)
{
	mark_unfinished(stream);
	cut_request(messages, &stream->channel, time);
	remove_stream(messages, socket->streams, stream);
}

static void take_up_stream(struct messages *messages, struct thread_io *io, struct channel *request,
			   enum read_kind kind)
{
	take_up(messages, io, request, kind);
	/* Nothing tells which of them the work that follows is for. */
	if (io->messages_in_read++)
		begin_turn(messages, io, io->last_read_start, NULL);
}

/*
 * Replies come in order, so the first of a read's requests stays in hand. The next write tells
 * whose the work was: its reply's, unless it has several.
 */
static void line_up(struct messages *messages, struct thread_io *io, struct channel *request)
{
	request->taken_up_by = (struct read_ref){ io->thread->index, series_count(io->reads) - 1 };
	request->taken_up_at = io->free_since = io->last_read.time;
	begin_turn(messages, io, io->last_read_start, NULL);
}

static void on_request_received(struct messages *messages, struct thread_io *io,
				const struct event *ev, struct channel *socket)
{
	bool begins = ev->message.flags & WL_MESSAGE_BEGINS;
	struct substream *stream = NULL;

	if (socket->streams)
		remove_ended(messages, socket->streams);
	if (!begins || ev->message.flags & WL_MESSAGE_MULTIPLEXED)
		stream = find_stream(socket, ev->message.stream);
	if ((!begins && !(stream && stream->channel.open)) ||
	    !find_last_read(messages, io, socket, ev->time))
		return;
	stream = stream ?: add_stream(messages, socket, ev->message.stream);
	read_for_stream(messages, io, socket, stream);
	if (begins)
		begin_request(messages, io, ev, socket, &stream->channel);
	if (ev->message.flags & (WL_MESSAGE_BEGINS | WL_MESSAGE_RELABELS))
		set_label(messages, ev, &stream->channel.open->record);
	if (ev->message.flags & WL_MESSAGE_RESET)
		give_up(messages, socket, stream, io->last_read.time);
	else if (io->messages_in_read && !(ev->message.flags & WL_MESSAGE_MULTIPLEXED))
		line_up(messages, io, &stream->channel);
	else
		take_up_stream(messages, io, &stream->channel, READ_KIND_REQUEST);
}

static void on_reply_received(struct messages *messages, struct thread_io *io,
			      const struct event *ev, struct channel *socket)
{
	struct substream *stream = find_stream(socket, ev->message.stream);
	bool ends = ev->message.flags & WL_MESSAGE_ENDS;
	struct channel *request;

	if (!stream || !find_last_read(messages, io, socket, ev->time))
		return;
	read_for_stream(messages, io, socket, stream);
	stream->channel.used_at = io->last_read.time;
	request = claimant(&stream->channel.works_for, ev->message.flags & WL_MESSAGE_BEGINS);
	take_up_stream(messages, io, request ?: socket,
		       request_id(request) ? READ_KIND_CLAIMED : READ_KIND_UNCLAIMED);
	if (!socket->streams->multiplexed) {
		/* The reads of its middle have no message event. */
		socket->works_for = ends ? (struct claim){} : stream->channel.works_for;
		while (socket->streams->open.head != &stream->link)
			remove_stream(messages, socket->streams, socket->streams->open.head->data);
	}
	if (ends)
		remove_stream(messages, socket->streams, stream);
}

static void on_message_sent(struct messages *messages, struct thread_io *io, const struct event *ev,
			    struct channel *socket)
{
	u32 flags = ev->message.flags;
	struct substream *stream = (flags & (WL_MESSAGE_REPLY | WL_MESSAGE_BEGINS)) ==
						   WL_MESSAGE_BEGINS ?
					   add_stream(messages, socket, ev->message.stream) :
					   find_stream(socket, ev->message.stream);

	if (!stream)
		return;
	io->outgoing = io->outgoing ?: g_ptr_array_new();
	if (!stream->outgoing)
		g_ptr_array_add(io->outgoing, stream);
	stream->outgoing |= flags;
}

static void on_message(void *context, const struct event *ev)
{
	struct messages *messages = context;
	struct channel *socket = channel_of(messages, catalog_object(messages->timeline->catalog,
								     ev->host, ev->message.object));
	bool sent = ev->message.flags & WL_MESSAGE_SENT,
	     reply = ev->message.flags & WL_MESSAGE_REPLY;
	struct thread_io *io = io_of(messages, ev->thread);

	if (!socket || is_datagram(socket->object) || is_one_way(socket->object))
		return;
	if (ev->message.flags & WL_MESSAGE_LOST_TRACK) {
		lose_track(messages, io, socket);
		return;
	}
	socket->is_service = sent == reply;
	socket->role = socket->is_service ? WL_ROLE_SERVER : WL_ROLE_CLIENT;
	if (sent)
		on_message_sent(messages, io, ev, socket);
	else
		(reply ? on_reply_received : on_request_received)(messages, io, ev, socket);
	if (socket->streams)
		socket->streams->multiplexed = ev->message.flags & WL_MESSAGE_MULTIPLEXED;
}

static void tell_other_end(struct messages *messages, const struct thread_io *io,
			   const struct channel *socket, const struct substream *stream)
{
	struct channel *peer = socket->out ? *data_queue_reader(socket->out) : NULL;
	struct substream *same = peer ? find_stream(peer, stream->id) : NULL;

	if (!same && peer && peer->streams && socket->role == WL_ROLE_CLIENT &&
	    stream->outgoing & WL_MESSAGE_BEGINS)
		same = add_stream(messages, peer, stream->id);
	if (same)
		same->delivered = io->write;
}

static void write_part(struct messages *messages, struct thread_io *io, struct channel *socket,
		       struct substream *stream)
{
	struct streams *streams = socket->streams;

	if (socket->role == WL_ROLE_CLIENT) {
		/* The rest of a request is for whom its start was. */
		stream->channel.works_for.is_connect = !(stream->outgoing & WL_MESSAGE_BEGINS);
		if (socket->works_for.is_connect)
			stream->channel.works_for = socket->works_for;
		write_question(messages, io, &stream->channel);
		socket->works_for = streams->multiplexed || streams->open.length > 1 ?
					    (struct claim){} :
					    stream->channel.works_for;
		stream->channel.used_at = io->write.sent;
		if (stream->outgoing & WL_MESSAGE_RESET)
			end_stream(streams, stream);
	} else {
		write_reply(messages, io, &stream->channel);
		if (!streams->multiplexed && streams->replying && streams->replying != stream)
			end_stream(streams, streams->replying);
		streams->replying = streams->multiplexed ? NULL : stream;
		if (stream->outgoing & WL_MESSAGE_ENDS)
			end_stream(streams, stream);
		if (stream->has_ended && !streams->multiplexed && stream->link.next &&
		    io->request == &stream->channel)
			io->request = &((struct substream *)stream->link.next->data)->channel;
	}
	if (streams->multiplexed)
		tell_other_end(messages, io, socket, stream);
}

void streams_begin_write(struct messages *messages, struct thread_io *io, struct channel *channel)
{
	struct streams *streams = channel->streams;
	bool has_parts = false;
	guint kept = 0;

	remove_ended(messages, streams);
	for (guint i = 0; io->outgoing && i < io->outgoing->len; i++) {
		struct substream *stream = io->outgoing->pdata[i];

		/* Encrypted in memory, what is meant for other sockets may be written later. */
		if (stream->outgoing && stream->channel.object != channel->object) {
			io->outgoing->pdata[kept++] = stream;
			continue;
		}
		if (stream->outgoing)
			write_part(messages, io, channel, stream);
		has_parts |= stream->outgoing;
		stream->outgoing = 0;
	}
	if (io->outgoing)
		g_ptr_array_set_size(io->outgoing, (int)kept);
	if (!has_parts && streams->replying)
		write_reply(messages, io, &streams->replying->channel);
}

void streams_watch(struct messages *messages)
{
	timeline_listen_to(messages->timeline, WL_EV_MESSAGE, on_message, messages);
}

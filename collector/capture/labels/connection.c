// SPDX-License-Identifier: GPL-2.0-only
/*
 * A connection may have been open before the recording, and bytes may be missed at any time. So a
 * boundary is only ever looked for at the start of a transfer, where programs put them:
 *
 *	write	...the end of a body		like no request: passed over
 *	read	GET /a HTTP/1.1 ...		HTTP/1, and requests are received: request 1
 *	write	HTTP/1.1 200 OK ...		the first that is like a reply: reply 1
 *	write	(chunk sizes, not seen)		lost track
 *	read	GET /b HTTP/1.1 ...		request 2
 *
 * From a boundary on, the protocol's parser follows that side byte by byte. Without stream ids a
 * reply is known only by its place in the order, so when one side loses track both do.
 */
#include "capture/labels/protocol.h"

/* Of a transfer that was too short to tell, and of the next one that is looked at with it. */
#define MAX_START 48
#define MAX_JOINED 512
/* How far back in a transfer the beginning of a stream's message is looked for. */
#define MAX_INTERLEAVED 256

struct direction {
	bool is_followed;
	bool has_missed;
	u8 start_size;
	u8 start[MAX_START];
};

struct connection {
	const struct protocol *protocol;
	void *state;
	bool sends_requests;
	bool is_wary;
	bool is_unpaired;
	bool has_told; /* anything, since it last lost track */
	bool awaits_replies; /* to requests that were missed */
	struct direction directions[2]; /* received, sent */
	u64 requests, replies; /* the numbers of the last that began */
	u64 transfers;

	/* During a call. */
	GArray *found;
	guint first_found;
	u64 offset; /* in the transfer, of what the parser was last given */
};

/* The looser a protocol's likeness, the later it comes. */
static const struct protocol *const protocols[] = { &http1_protocol, &postgres_protocol,
						    &http2_protocol, &redis_protocol };

struct connection *connection_create(void)
{
	return g_new0(struct connection, 1);
}

static void drop_protocol(struct connection *connection)
{
	if (connection->protocol && connection->protocol->release)
		connection->protocol->release(connection->state);
	g_clear_pointer(&connection->state, g_free);
	connection->protocol = NULL;
	connection->directions[0].is_followed = false;
	connection->directions[1].is_followed = false;
}

void connection_destroy(struct connection *connection)
{
	drop_protocol(connection);
	g_free(connection);
}

size_t connection_memory(const struct connection *connection)
{
	const struct protocol *protocol = connection->protocol;

	if (!protocol)
		return sizeof(*connection);
	return sizeof(*connection) + protocol->state_size +
	       (protocol->memory ? protocol->memory(connection->state) : 0);
}

u64 connection_transfers(const struct connection *connection)
{
	return connection->transfers;
}

static enum side side_of(const struct connection *connection, bool sent)
{
	return sent == connection->sends_requests ? REQUESTS : REPLIES;
}

static struct message *add_message(struct connection *connection, u64 stream, u32 flags)
{
	GArray *found = g_array_set_size(connection->found, connection->found->len + 1);
	struct message *message = &g_array_index(found, struct message, found->len - 1);

	message->flags = flags;
	message->stream = stream;
	message->offset = 0;
	label_clear(&message->label);
	return message;
}

static struct message *message_of(struct connection *connection, enum side side, u64 stream,
				  bool is_new)
{
	bool is_multiplexed = connection->protocol->is_multiplexed;
	guint count = connection->found->len - connection->first_found;
	u32 flags = 0;

	count = is_new ? 0 : MIN(count, is_multiplexed ? MAX_INTERLEAVED : 1);
	for (guint i = 1; i <= count; i++) {
		struct message *message = &g_array_index(connection->found, struct message,
							 connection->found->len - i);

		if (message->stream == stream)
			return message;
	}
	if (side == side_of(connection, true))
		flags |= WL_MESSAGE_SENT;
	if (side == REPLIES)
		flags |= WL_MESSAGE_REPLY;
	if (is_multiplexed)
		flags |= WL_MESSAGE_MULTIPLEXED;
	connection->has_told = true;
	return add_message(connection, stream, flags);
}

void tell(struct connection *connection, enum side side, u64 stream, u32 flags)
{
	struct message *message = message_of(connection, side, stream, flags & WL_MESSAGE_BEGINS);

	message->flags |= flags;
	if (flags & WL_MESSAGE_BEGINS && side == REQUESTS && !connection->sends_requests)
		message->offset = connection->offset;
}

void tell_label(struct connection *connection, u64 stream, const struct label *label)
{
	struct message *message = message_of(connection, REQUESTS, stream, false);

	if (!(message->flags & WL_MESSAGE_BEGINS))
		message->flags |= WL_MESSAGE_RELABELS;
	message->label = *label;
}

u64 begin_request(struct connection *connection)
{
	tell(connection, REQUESTS, ++connection->requests, WL_MESSAGE_BEGINS);
	return connection->requests;
}

u64 begin_reply(struct connection *connection)
{
	if (connection->replies == connection->requests)
		return 0;
	tell(connection, REPLIES, ++connection->replies, WL_MESSAGE_BEGINS);
	return connection->replies;
}

static void tell_lost_track(struct connection *connection)
{
	if (connection->has_told)
		add_message(connection, 0, WL_MESSAGE_LOST_TRACK);
	connection->has_told = false;
	connection->replies = connection->requests;
}

static void lose_track(struct connection *connection, bool sent)
{
	tell_lost_track(connection);
	connection->directions[sent].is_followed = false;
	connection->directions[sent].has_missed = true;
	if (connection->protocol && !connection->protocol->is_multiplexed)
		connection->directions[!sent].is_followed = false;
}

void connection_interrupt(struct connection *connection, GArray *found)
{
	connection->found = found;
	for (int sent = 0; sent < 2; sent++) {
		lose_track(connection, sent);
		connection->directions[sent].start_size = 0;
	}
}

static void stop_following(struct connection *connection, bool sent, enum parse_result why)
{
	if (why == PARSE_LEFT && connection->replies == connection->requests) {
		drop_protocol(connection);
		connection->is_wary = true;
		return;
	}
	lose_track(connection, sent);
	if (why == PARSE_LOST) {
		connection->awaits_replies = side_of(connection, sent) == REQUESTS &&
					     !connection->protocol->is_multiplexed;
		return;
	}
	connection->is_wary = true;
	connection->is_unpaired = why == PARSE_UNPAIRED;
	drop_protocol(connection);
}

static void parse(struct connection *connection, bool sent, struct piece piece)
{
	u64 end = connection->offset + piece.size;

	while (piece.size && connection->protocol && connection->directions[sent].is_followed) {
		enum parse_result result = connection->protocol->parse(
			connection->state, connection, side_of(connection, sent), &piece);

		if (result != PARSED)
			stop_following(connection, sent, result);
		connection->offset = end - piece.size;
	}
}

static void adopt(struct connection *connection, const struct protocol *protocol, bool sent)
{
	if (connection->protocol && protocol == connection->protocol)
		return;
	drop_protocol(connection);
	connection->protocol = protocol;
	connection->state = g_malloc0(protocol->state_size);
	connection->sends_requests = sent;
	/* What came before the first request is no part of a reply. */
	connection->directions[!sent].start_size = 0;
}

/* If the bytes start at a boundary, the connection has their protocol afterwards. */
static enum likeness recognise(struct connection *connection, bool sent, const u8 *bytes,
			       size_t size)
{
	const struct protocol *known = connection->protocol;
	enum likeness best = UNLIKE;

	if (known && (known->is_multiplexed || connection->directions[!sent].is_followed))
		return known->resumes(connection->state, bytes, size);
	for (size_t i = 0; i < ARRAY_SIZE(protocols) && best != ALIKE; i++) {
		bool is_wary = connection->is_wary || (known && known != protocols[i]);
		enum likeness likeness;

		/* Roles do not change, and a Redis reply whose first string is "type" is like a request. */
		if (known == protocols[i] && sent != connection->sends_requests)
			continue;
		likeness = protocols[i]->starts_request(bytes, size, is_wary);
		if (likeness == ALIKE)
			adopt(connection, protocols[i], sent);
		best = MAX(best, likeness);
	}
	return best;
}

/* The start of a message may have been cut off by an earlier transfer, and kept. */
static enum likeness recognise_with_start(struct connection *connection, bool sent,
					  const struct piece *first)
{
	struct direction *direction = &connection->directions[sent];
	size_t more = MIN(first->size, MAX_JOINED);
	u8 joined[MAX_START + MAX_JOINED];
	enum likeness likeness;

	if (direction->start_size) {
		memcpy(mempcpy(joined, direction->start, direction->start_size), first->bytes,
		       more);
		likeness = recognise(connection, sent, joined, direction->start_size + more);
		if (likeness != UNLIKE)
			return likeness;
		direction->start_size = 0;
		direction->has_missed = true;
	}
	return recognise(connection, sent, first->bytes, first->size);
}

static void look_for_boundary(struct connection *connection, bool sent, const struct piece *first,
			      bool is_all)
{
	struct direction *direction = &connection->directions[sent];
	enum likeness likeness = UNLIKE;

	/* Their replies would be taken for those of the next requests, until the turn changes. */
	if (side_of(connection, sent) == REPLIES)
		connection->awaits_replies = false;
	if (first->bytes && !connection->awaits_replies)
		likeness = recognise_with_start(connection, sent, first);

	if (likeness == TOO_SHORT && is_all && direction->start_size + first->size <= MAX_START) {
		memcpy(direction->start + direction->start_size, first->bytes, first->size);
		direction->start_size += first->size;
		return;
	}
	if (likeness == ALIKE) {
		connection->protocol->restart(connection->state, side_of(connection, sent),
					      direction->has_missed);
		direction->is_followed = true;
		parse(connection, sent, (struct piece){ direction->start, direction->start_size });
	} else if (connection->replies != connection->requests) {
		/* A reply may have gone by, and each later one would go to the wrong request. */
		lose_track(connection, sent);
	}
	direction->has_missed = !direction->is_followed;
	direction->start_size = 0;
}

void connection_add(struct connection *connection, bool sent, const struct piece *pieces,
		    u32 nr_pieces, GArray *found)
{
	if (!nr_pieces || connection->is_unpaired)
		return;
	connection->found = found;
	connection->first_found = found->len;
	connection->transfers++;
	connection->offset = 0;
	if (!connection->directions[sent].is_followed)
		look_for_boundary(connection, sent, pieces, nr_pieces == 1);
	/* That may have parsed bytes of earlier transfers. */
	connection->offset = 0;
	for (u32 i = 0; i < nr_pieces; i++)
		parse(connection, sent, pieces[i]);
}

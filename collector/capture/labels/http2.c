// SPDX-License-Identifier: GPL-2.0-only
/*
 * HTTP/2, by RFC 9113, and so gRPC. A stream is one request and its reply, and frames say which:
 *
 *	client	HEADERS 1 | HEADERS 3, END | DATA 1, END
 *	server			HEADERS 3 | DATA 3, END | HEADERS 1 | DATA 1 | HEADERS 1, END
 *
 * A frame's header is strict enough to be recognised in the middle of a connection, and the one
 * who sends :method or :scheme is the client. Streams that were opened unseen are passed over.
 */
#include "capture/labels/hpack.h"
#include "capture/labels/protocol.h"

#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
#define HEADER_SIZE 9
#define PRIORITY_SIZE 5
#define MAX_STREAMS 4096
/* Only for telling frames from other bytes. */
#define LIKELY_LENGTH (1U << 20)
#define LIKELY_NEW_STREAMS (1U << 20)

enum frame_type {
	DATA,
	HEADERS,
	PRIORITY,
	RST_STREAM,
	SETTINGS,
	PUSH_PROMISE,
	PING,
	GOAWAY,
	WINDOW_UPDATE,
	CONTINUATION,
};

#define END_STREAM 0x1
#define END_HEADERS 0x4
#define PADDED 0x8
#define HAS_PRIORITY 0x20

/* The state of an open stream. */
#define STREAM_IS_OPEN 0x1
#define REQUEST_HAS_ENDED 0x2
#define REPLY_HAS_BEGUN 0x4
#define REPLY_HAS_ENDED 0x8

struct frame {
	u32 length;
	u8 type;
	u8 flags;
	u32 stream;
};

struct framing {
	u8 header[HEADER_SIZE];
	u8 have;
	bool in_frame;
	struct frame frame;
	u32 done; /* of its payload */
	u8 padding;
	bool block_ends_stream; /* once its CONTINUATION frames are over */
};

struct http2 {
	struct framing sides[2];
	GHashTable *streams;
	u32 last_stream;
	u32 unlabelled; /* the stream whose first header block is being read */
	struct hpack *hpack;
	bool block_is_spoilt;
	u64 failed_in; /* the transfer in which decoding last failed */
};

static struct frame read_frame(const u8 *header)
{
	return (struct frame){ big_endian32(header) >> 8, header[3], header[4],
			       big_endian32(header + 5) };
}

static bool is_valid(const struct frame *frame)
{
	static const u8 flags[] = { [DATA] = END_STREAM | PADDED,
				    [HEADERS] = END_STREAM | END_HEADERS | PADDED | HAS_PRIORITY,
				    [SETTINGS] = 0x1,
				    [PUSH_PROMISE] = END_HEADERS | PADDED,
				    [PING] = 0x1,
				    [CONTINUATION] = END_HEADERS };

	if (frame->type > CONTINUATION || frame->flags & ~flags[frame->type] || frame->stream >> 31)
		return false;
	switch (frame->type) {
	case PRIORITY:
		return frame->stream && frame->length == PRIORITY_SIZE;
	case RST_STREAM:
		return frame->stream && frame->length == 4;
	case SETTINGS:
		return !frame->stream && frame->length % 6 == 0;
	case PING:
		return !frame->stream && frame->length == 8;
	case GOAWAY:
		return !frame->stream && frame->length >= 8;
	case WINDOW_UPDATE:
		return frame->length == 4;
	default:
		return frame->stream;
	}
}

/* Where the header block starts in the payload of a HEADERS frame. */
static u32 block_offset(const struct frame *frame)
{
	if (frame->type != HEADERS)
		return 0;
	return !!(frame->flags & PADDED) + (frame->flags & HAS_PRIORITY ? PRIORITY_SIZE : 0);
}

/* A request's four pseudo-headers come first, and have places 1 to 7 in HPACK's fixed table. */
static enum likeness block_is_request(const u8 *at, const u8 *end)
{
	for (int i = 0; i < 4; i++, at++) {
		u8 index;

		if (at >= end)
			return TOO_SHORT;
		if (*at >= 0x80 + 62 && *at != 0xff)
			continue;
		index = *at & (*at & 0x80 ? 0x7f : *at & 0x40 ? 0x3f : 0x2f);
		return index >= 1 && index <= 7 ? ALIKE : UNLIKE;
	}
	return UNLIKE;
}

/* Follows the frames as far as they are there. *request says whether any opens a request. */
static enum likeness are_frames(const u8 *bytes, size_t size, u64 max_stream,
				enum likeness *request)
{
	*request = UNLIKE;
	if (size < HEADER_SIZE)
		return *bytes < LIKELY_LENGTH >> 16 ? (*request = TOO_SHORT) : UNLIKE;
	for (size_t at = 0; at + HEADER_SIZE <= size;) {
		struct frame frame = read_frame(bytes + at);

		if (!is_valid(&frame) || frame.length > LIKELY_LENGTH || frame.stream > max_stream)
			return UNLIKE;
		at += HEADER_SIZE;
		if (frame.type == HEADERS && frame.stream % 2 && *request != ALIKE)
			*request = block_is_request(bytes + MIN(size, at + block_offset(&frame)),
						    bytes + MIN(size, at + frame.length));
		at += frame.length;
	}
	return ALIKE;
}

static enum likeness http2_starts_request(const u8 *bytes, size_t size, bool is_wary)
{
	enum likeness request;

	if (*bytes == *PREFACE)
		return starts_with(bytes, size, PREFACE);
	return are_frames(bytes, size, UINT32_MAX, &request) == UNLIKE ? UNLIKE : request;
}

static enum likeness http2_resumes(const void *state, const u8 *bytes, size_t size)
{
	const struct http2 *http = state;
	enum likeness request;

	return are_frames(bytes, size,
			  http->last_stream ? http->last_stream + LIKELY_NEW_STREAMS : UINT32_MAX,
			  &request);
}

static void http2_restart(void *state, enum side side, bool missed)
{
	struct http2 *http = state;

	http->sides[side] = (struct framing){};
	http->streams = http->streams ?: g_hash_table_new(NULL, NULL);
	if (side == REPLIES)
		return;
	/* Each entry that was added unseen has moved all the others. */
	g_clear_pointer(&http->hpack, hpack_destroy);
	http->unlabelled = 0;
	http->block_is_spoilt = true;
}

static u32 stream_state(const struct http2 *http, u32 stream)
{
	return KEY_INT(g_hash_table_lookup(http->streams, INT_KEY(stream)));
}

static void set_stream_state(struct http2 *http, u32 stream, u32 state)
{
	if (state & REQUEST_HAS_ENDED && state & REPLY_HAS_ENDED)
		g_hash_table_remove(http->streams, INT_KEY(stream));
	else
		g_hash_table_insert(http->streams, INT_KEY(stream), INT_KEY(state));
}

/* Ids go up by two, so at most half of a full table stays. */
static gboolean is_old(void *stream, void *state, void *newest)
{
	return KEY_INT(stream) + MAX_STREAMS <= KEY_INT(newest);
}

static void begin_request_block(struct http2 *http, struct connection *connection, u32 stream)
{
	/* A decoder is dear to make, and a stranger could spoil one with every frame. */
	if (!http->hpack && http->failed_in != connection_transfers(connection))
		http->hpack = hpack_create();
	http->block_is_spoilt = !http->hpack;
	http->unlabelled = 0;
	/* Trailers */
	if (stream <= http->last_stream)
		return;
	/* Each whose end was not seen stays, so in time any connection may get here. */
	if (g_hash_table_size(http->streams) >= MAX_STREAMS)
		g_hash_table_foreach_remove(http->streams, is_old, INT_KEY(stream));
	http->last_stream = http->unlabelled = stream;
	set_stream_state(http, stream, STREAM_IS_OPEN);
	tell(connection, REQUESTS, stream, WL_MESSAGE_BEGINS);
}

/* Labels what was decoded. Unless that went well, the table is no longer to be trusted. */
static void end_request_block(struct http2 *http, struct connection *connection, bool is_whole)
{
	struct label label;

	if (!http->block_is_spoilt) {
		is_whole &= hpack_end_block(http->hpack, &label);
		if (http->unlabelled && (label.length || *label.traceparent))
			tell_label(connection, http->unlabelled, &label);
	}
	if (!is_whole || http->block_is_spoilt) {
		g_clear_pointer(&http->hpack, hpack_destroy);
		http->failed_in = connection_transfers(connection);
	}
	http->block_is_spoilt = true;
}

static enum parse_result begin_frame(struct http2 *http, struct connection *connection,
				     enum side side)
{
	struct framing *framing = &http->sides[side];
	const struct frame *frame = &framing->frame;
	u32 state;

	framing->frame = read_frame(framing->header);
	framing->in_frame = true;
	framing->done = 0;
	framing->padding = 0;
	if (side == REQUESTS && !memcmp(framing->header, PREFACE, HEADER_SIZE)) {
		/* As a frame of an extension, which is skipped. */
		framing->frame = (struct frame){ strlen(PREFACE) - HEADER_SIZE, UINT8_MAX };
		return PARSED;
	}
	/* Extensions have the types that come next. */
	if (frame->type > CONTINUATION ? frame->type > 0x20 : !is_valid(frame))
		return PARSE_INVALID;
	if (frame->type != HEADERS)
		return PARSED;
	framing->block_ends_stream = frame->flags & END_STREAM;
	if (side == REQUESTS) {
		if (frame->stream % 2 == 0)
			return PARSE_INVALID;
		begin_request_block(http, connection, frame->stream);
		return PARSED;
	}
	state = stream_state(http, frame->stream);
	if (state && !(state & REPLY_HAS_BEGUN)) {
		set_stream_state(http, frame->stream, state | REPLY_HAS_BEGUN);
		tell(connection, REPLIES, frame->stream, WL_MESSAGE_BEGINS);
	}
	return PARSED;
}

static void reset_stream(struct http2 *http, struct connection *connection, enum side side,
			 u32 stream)
{
	u32 state = stream_state(http, stream), flags = WL_MESSAGE_RESET;

	g_hash_table_remove(http->streams, INT_KEY(stream));
	if (!state || state & REPLY_HAS_ENDED)
		return;
	/* A server's is its whole answer, or the end of it. */
	if (side == REPLIES && !(state & REPLY_HAS_BEGUN))
		flags |= WL_MESSAGE_BEGINS;
	if (side == REPLIES || !(state & REQUEST_HAS_ENDED))
		flags |= WL_MESSAGE_ENDS;
	tell(connection, side, stream, flags);
}

static bool has_block(const struct frame *frame)
{
	return frame->type == HEADERS || frame->type == CONTINUATION;
}

static void end_frame(struct http2 *http, struct connection *connection, enum side side)
{
	u32 ended = side == REQUESTS ? REQUEST_HAS_ENDED : REPLY_HAS_ENDED, state;
	struct framing *framing = &http->sides[side];
	const struct frame *frame = &framing->frame;
	bool ends = frame->type == DATA && frame->flags & END_STREAM;

	framing->in_frame = false;
	if (frame->type == RST_STREAM)
		reset_stream(http, connection, side, frame->stream);
	if (has_block(frame) && frame->flags & END_HEADERS) {
		if (side == REQUESTS)
			end_request_block(http, connection, true);
		ends = framing->block_ends_stream;
		framing->block_ends_stream = false;
	}
	state = ends ? stream_state(http, frame->stream) : 0;
	if (state && !(state & ended)) {
		set_stream_state(http, frame->stream, state | ended);
		tell(connection, side, frame->stream, WL_MESSAGE_ENDS);
	}
}

/* Of a client's HEADERS or CONTINUATION frame: how much of the piece is of one kind. */
static u64 take_block(struct http2 *http, struct connection *connection, const struct piece *piece)
{
	struct framing *framing = &http->sides[REQUESTS];
	const struct frame *frame = &framing->frame;
	u32 end = frame->length - MIN(frame->length, framing->padding);
	u64 size = MIN(piece->size, end - MIN(end, framing->done));

	if (!size || http->block_is_spoilt)
		return frame->length - framing->done;
	if (piece->bytes && framing->done < block_offset(frame)) {
		if (!framing->done && frame->flags & PADDED)
			framing->padding = *piece->bytes;
		return 1;
	}
	if (!piece->bytes || !hpack_add(http->hpack, piece->bytes, size))
		end_request_block(http, connection, false);
	return size;
}

static enum parse_result http2_parse(void *state, struct connection *connection, enum side side,
				     struct piece *piece)
{
	struct http2 *http = state;
	struct framing *framing = &http->sides[side];
	u64 size = framing->frame.length - framing->done;
	enum parse_result result;

	if (framing->in_frame) {
		if (side == REQUESTS && has_block(&framing->frame))
			size = take_block(http, connection, piece);
		framing->done += piece_skip(piece, size);
	} else if (!piece->bytes) {
		return PARSE_LOST;
	} else if (piece_fill(piece, framing->header, &framing->have, HEADER_SIZE)) {
		result = begin_frame(http, connection, side);
		if (result != PARSED)
			return result;
	}
	if (framing->in_frame && framing->done == framing->frame.length)
		end_frame(http, connection, side);
	return PARSED;
}

static size_t http2_memory(const void *state)
{
	const struct http2 *http = state;

	return (http->streams ? g_hash_table_size(http->streams) : 0) * 4 * sizeof(u64) +
	       (http->hpack ? hpack_memory(http->hpack) : 0);
}

static void http2_release(void *state)
{
	struct http2 *http = state;

	g_clear_pointer(&http->hpack, hpack_destroy);
	g_clear_pointer(&http->streams, g_hash_table_unref);
}

const struct protocol http2_protocol = {
	.state_size = sizeof(struct http2),
	.is_multiplexed = true,
	.starts_request = http2_starts_request,
	.resumes = http2_resumes,
	.restart = http2_restart,
	.parse = http2_parse,
	.memory = http2_memory,
	.release = http2_release,
};

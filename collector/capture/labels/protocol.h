/* SPDX-License-Identifier: GPL-2.0-only */
/* Between a connection and the parser of its protocol. */
#ifndef CAPTURE_LABELS_PROTOCOL_H
#define CAPTURE_LABELS_PROTOCOL_H

#include "capture/labels/connection.h"

enum side {
	REQUESTS,
	REPLIES
};

enum likeness {
	UNLIKE,
	TOO_SHORT, /* to tell */
	ALIKE,
};

enum parse_result {
	PARSED,
	PARSE_LOST, /* a boundary was among the bytes that were not seen, or a limit was reached */
	PARSE_INVALID, /* this is not the protocol after all */
	PARSE_LEFT, /* the connection goes on in another one */
	PARSE_UNPAIRED, /* from now on replies do not answer requests */
};

struct protocol {
	size_t state_size; /* it starts zeroed */
	bool is_multiplexed;

	/*
	 * Whether a transfer that starts like this starts with a request. is_wary: the connection
	 * was taken for something else before, so a loose likeness is not enough.
	 */
	enum likeness (*starts_request)(const u8 *bytes, size_t size, bool is_wary);
	/* The same for a reply; where it is multiplexed, for a frame of either side. */
	enum likeness (*resumes)(const void *state, const u8 *bytes, size_t size);

	/* The side's next byte is at a boundary. missed: some that came before it were not parsed. */
	void (*restart)(void *state, enum side side, bool missed);
	/* Takes some of the piece off its front, or moves on to a state that will. */
	enum parse_result (*parse)(void *state, struct connection *connection, enum side side,
				   struct piece *piece);

	size_t (*memory)(const void *state); /* besides the state itself; optional */
	void (*release)(void *state); /* optional */
};

extern const struct protocol http1_protocol, http2_protocol, postgres_protocol, redis_protocol;

/* flags are WL_MESSAGE_*. What one transfer has of a message is told in one. */
void tell(struct connection *connection, enum side side, u64 stream, u32 flags);
void tell_label(struct connection *connection, u64 stream, const struct label *label);

/* Where replies come in the order of their requests, the connection numbers them. */
u64 begin_request(struct connection *connection);
/* The oldest request with no reply yet, which this one takes; 0 if there is none. */
u64 begin_reply(struct connection *connection);
/* Counts the transfers. */
u64 connection_transfers(const struct connection *connection);

/* Takes up to size bytes off a piece, and returns how many. */
static inline u64 piece_skip(struct piece *piece, u64 size)
{
	size = MIN(size, piece->size);
	piece->size -= size;
	if (piece->bytes)
		piece->bytes += size;
	return size;
}

/* Moves bytes into a header of this size. Returns whether it is complete; then *have is 0 again. */
static inline bool piece_fill(struct piece *piece, u8 *header, u8 *have, u8 size)
{
	const u8 *bytes = piece->bytes;
	u64 taken = piece_skip(piece, size - *have);

	memcpy(header + *have, bytes, taken);
	*have = (*have + taken) % size;
	return !*have;
}

static inline enum likeness starts_with(const u8 *bytes, size_t size, const char *text)
{
	size_t length = strlen(text);

	if (memcmp(bytes, text, MIN(size, length)) != 0)
		return UNLIKE;
	return size < length ? TOO_SHORT : ALIKE;
}

static inline u32 big_endian32(const u8 *bytes)
{
	return (u32)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

#endif

// SPDX-License-Identifier: GPL-2.0-only
/*
 * PostgreSQL's protocol, version 3. Each message is a type and a length. The server answers every
 * Query and every Sync with one ReadyForQuery, so those end the requests and the replies:
 *
 *	Parse s1 "SELECT 1"  Sync | Bind s1  Execute  Sync | Query "END"
 *	'--- PREPARE SELECT ? ---' '------ SELECT ? ------' '--- END ---'
 *	ParseComplete  Ready | BindComplete  DataRow  CommandComplete  Ready | ...  Ready
 *
 * A request that runs several statements is named after the first that is not a BEGIN.
 */
#include "capture/labels/protocol.h"

#define REQUEST_TYPES "QPBDECHSF"
#define OTHER_CLIENT_TYPES "Xpdcf"
#define SERVER_TYPES "RKSZTDCIEN123nstAGHWdcVv"

#define HEADER_SIZE 5
#define MAX_LENGTH (1U << 30)
#define MAX_STARTUP 10000
/* How much of a message is looked at. */
#define MAX_STATEMENT 8192
#define MAX_NAMES 256
#define MAX_PREPARED 1024
#define NAME_SIZE 64 /* the server's NAMEDATALEN */

/* What a request's label says so far. A later message replaces it only with something better. */
enum label_rank {
	RANK_NONE,
	RANK_BEGIN,
	RANK_PREPARE,
	RANK_STATEMENT,
};

struct framing {
	u8 header[HEADER_SIZE];
	u8 have;
	bool in_body;
	u32 left;
	u64 stream; /* 0 between requests, or replies */
};

struct postgres {
	struct framing sides[2];
	GByteArray *body; /* the start of the client's message, while more of it is wanted */
	enum label_rank rank;
	u8 last_ending; /* the type that ended the last request */
	bool after_copy;
	struct label unnamed;
	GHashTable *prepared; /* by name: struct label */
};

static enum likeness starts_session(const u8 *bytes, size_t size)
{
	if (size < 8)
		return size < 2 || !bytes[1] ? TOO_SHORT : UNLIKE;
	return big_endian32(bytes) > 8 && big_endian32(bytes) <= MAX_STARTUP &&
			       big_endian32(bytes + 4) >> 8 == 0x300 ?
		       ALIKE :
		       UNLIKE;
}

static void label_statement(struct label *label, struct piece body)
{
	size_t size = body.size ? strnlen((const char *)body.bytes, body.size) : 0;

	label_clear(label);
	if (size)
		label_add_sql(label, (const char *)body.bytes, size, size < body.size);
	if (!starts_with_command(label))
		label_clear(label);
}

/*
 * Where the message's end is not there to be checked, its header proves little: that of a protocol
 * which puts a little-endian length before 81 bytes of text is "Q\0\0\0" too.
 */
static enum likeness starts_long_request(const u8 *bytes, size_t size, size_t name_end)
{
	size_t at = *bytes == 'Q' ? HEADER_SIZE : name_end + 1;
	struct label label;

	if (*bytes == 'B' || at >= size)
		return TOO_SHORT;
	label_statement(&label, (struct piece){ bytes + at, size - at });
	return label.length ? ALIKE : TOO_SHORT;
}

static enum likeness postgres_starts_request(const u8 *bytes, size_t size, bool is_wary)
{
	size_t end, at = HEADER_SIZE;

	if (!*bytes)
		return starts_session(bytes, size);
	/* Only clients send these, and each starts with a string. */
	if (!is_among(*bytes, "QPB") || (size > 1 && bytes[1]))
		return UNLIKE;
	if (size <= HEADER_SIZE + 1)
		return TOO_SHORT;
	end = 1 + big_endian32(bytes + 1);
	while (at < MIN(size, end) && (bytes[at] >= ' ' || g_ascii_isspace(bytes[at])))
		at++;
	if (at >= end || (at < size && (bytes[at] || (*bytes == 'Q') != (at + 1 == end))))
		return UNLIKE;
	if (end > size)
		return starts_long_request(bytes, size, at);
	return end == size || is_among(bytes[end], REQUEST_TYPES OTHER_CLIENT_TYPES) ? ALIKE :
										       UNLIKE;
}

static enum likeness postgres_resumes(const void *state, const u8 *bytes, size_t size)
{
	if (!is_among(*bytes, SERVER_TYPES))
		return UNLIKE;
	if (size < 2)
		return TOO_SHORT;
	return bytes[1] ? UNLIKE : ALIKE;
}

static void postgres_restart(void *state, enum side side, bool missed)
{
	struct postgres *postgres = state;

	postgres->sides[side] = (struct framing){};
	if (side == REPLIES)
		return;
	g_clear_pointer(&postgres->body, g_byte_array_unref);
	postgres->after_copy = false;
	/* A name may have been given to another statement meanwhile. */
	if (missed) {
		g_clear_pointer(&postgres->prepared, g_hash_table_unref);
		label_clear(&postgres->unnamed);
	}
}

/* With its modes or without, as in BEGIN READ ONLY. */
static bool is_begin(const struct label *label)
{
	const char *text = label->text;

	return (!g_ascii_strncasecmp(text, "BEGIN", 5) || !g_ascii_strncasecmp(text, "START", 5)) &&
	       !strchr(text, ';');
}

static void offer_label(struct postgres *postgres, struct connection *connection,
			const struct label *label, enum label_rank rank)
{
	if (rank == RANK_STATEMENT && is_begin(label))
		rank = RANK_BEGIN;
	if (rank <= postgres->rank || !label->length)
		return;
	postgres->rank = rank;
	tell_label(connection, postgres->sides[REQUESTS].stream, label);
}

/* Takes a name off the front, as the server shortens it. False if its end is not there. */
static bool take_name(struct piece *body, char name[NAME_SIZE])
{
	const u8 *end = body->size ? memchr(body->bytes, '\0', body->size) : NULL;

	if (!end)
		return false;
	g_strlcpy(name, (const char *)body->bytes, NAME_SIZE);
	piece_skip(body, end + 1 - body->bytes);
	return true;
}

static void prepare(struct postgres *postgres, const char *name, const struct label *label)
{
	if (!*name) {
		postgres->unnamed = *label;
		return;
	}
	if (!postgres->prepared)
		postgres->prepared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	if (g_hash_table_size(postgres->prepared) >= MAX_PREPARED)
		g_hash_table_remove_all(postgres->prepared);
	g_hash_table_insert(postgres->prepared, g_strdup(name), g_memdup2(label, sizeof(*label)));
}

static void take_parse(struct postgres *postgres, struct connection *connection, struct piece body)
{
	struct label statement = {}, label = {};
	char name[NAME_SIZE];

	if (!take_name(&body, name)) {
		g_clear_pointer(&postgres->prepared, g_hash_table_unref);
		label_clear(&postgres->unnamed);
		return;
	}
	label_statement(&statement, body);
	label_add(&label, "PREPARE ");
	label_add(&label, statement.text);
	if (statement.length && !is_begin(&statement))
		offer_label(postgres, connection, &label, RANK_PREPARE);
	/* A named statement outlives the trace context in which it was prepared. */
	if (*name)
		statement.traceparent[0] = '\0';
	prepare(postgres, name, &statement);
}

static void take_bind(struct postgres *postgres, struct connection *connection, struct piece body)
{
	const struct label *known = &postgres->unnamed;
	char portal[NAME_SIZE], name[NAME_SIZE];
	struct label label = {};

	if (!take_name(&body, portal) || !take_name(&body, name))
		return;
	if (*name)
		known = postgres->prepared ? g_hash_table_lookup(postgres->prepared, name) : NULL;
	if (!known) {
		label_add(&label, "EXECUTE ");
		label_add(&label, name);
	}
	offer_label(postgres, connection, known ?: &label, RANK_STATEMENT);
	postgres->unnamed.traceparent[0] = '\0';
}

static void take_body(struct postgres *postgres, struct connection *connection, struct piece body)
{
	u8 type = postgres->sides[REQUESTS].header[0];
	struct label label = {};

	if (type == 'P') {
		take_parse(postgres, connection, body);
	} else if (type == 'B') {
		take_bind(postgres, connection, body);
	} else {
		label_statement(&label, body);
		offer_label(postgres, connection, &label, RANK_STATEMENT);
	}
}

static void gather_body(struct postgres *postgres, struct connection *connection,
			const struct piece *piece)
{
	const struct framing *framing = &postgres->sides[REQUESTS];
	u32 wanted = framing->header[0] == 'B' ? MAX_NAMES : MAX_STATEMENT;
	GByteArray *body = postgres->body;

	wanted = MIN(wanted - body->len, framing->left);
	if (piece->bytes)
		g_byte_array_append(body, piece->bytes, MIN(wanted, piece->size));
	if (piece->bytes && piece->size < wanted)
		return;
	take_body(postgres, connection, (struct piece){ body->data, body->len });
	g_clear_pointer(&postgres->body, g_byte_array_unref);
}

static enum parse_result begin_client_message(struct postgres *postgres,
					      struct connection *connection, u8 type)
{
	struct framing *framing = &postgres->sides[REQUESTS];
	/* The server ignores the Sync that was sent before a COPY's data, and answers this one. */
	bool is_repeated = type == 'S' && postgres->after_copy && postgres->last_ending == 'S';
	struct label label = {};

	postgres->after_copy = type == 'c' || type == 'f';
	if (type && !is_among(type, REQUEST_TYPES))
		return is_among(type, OTHER_CLIENT_TYPES) ? PARSED : PARSE_INVALID;
	if (framing->stream || is_repeated || type == 'H')
		return PARSED;
	framing->stream = begin_request(connection);
	postgres->rank = RANK_NONE;
	if (!type) {
		label_add(&label, "(startup)");
		offer_label(postgres, connection, &label, RANK_STATEMENT);
	}
	return PARSED;
}

static enum parse_result begin_server_message(struct framing *framing,
					      struct connection *connection, u8 type)
{
	if (!is_among(type, SERVER_TYPES))
		return PARSE_INVALID;
	/* A notification comes unasked, and so may a notice or an error. */
	if (!framing->stream && type != 'A')
		framing->stream = begin_reply(connection);
	return framing->stream || is_among(type, "ANES") ? PARSED : PARSE_LOST;
}

static void end_message(struct postgres *postgres, struct connection *connection, enum side side)
{
	struct framing *framing = &postgres->sides[side];
	u8 type = framing->header[0];

	framing->in_body = false;
	if (!framing->stream || (side == REPLIES ? type != 'Z' : type && !is_among(type, "QSF")))
		return;
	tell(connection, side, framing->stream, WL_MESSAGE_ENDS);
	framing->stream = 0;
	if (side == REQUESTS)
		postgres->last_ending = type;
}

static enum parse_result parse_header(struct postgres *postgres, struct connection *connection,
				      enum side side, struct piece *piece)
{
	struct framing *framing = &postgres->sides[side];
	enum parse_result result = PARSED;
	const u8 *header = framing->header;
	u32 length;

	if (!piece->bytes)
		return PARSE_LOST;
	if (!framing->have)
		result = side == REQUESTS ?
				 begin_client_message(postgres, connection, *piece->bytes) :
				 begin_server_message(framing, connection, *piece->bytes);
	if (result != PARSED || !piece_fill(piece, framing->header, &framing->have, HEADER_SIZE))
		return result;
	/* The first message has no type: the zero is the top of its length, which covers all five. */
	length = header[0] ? big_endian32(header + 1) : big_endian32(header) - 1;
	if (length < 4 || length > MAX_LENGTH)
		return PARSE_INVALID;
	framing->left = length - 4;
	framing->in_body = true;
	if (!framing->left)
		end_message(postgres, connection, side);
	else if (side == REQUESTS && is_among(header[0], "QPB"))
		postgres->body = g_byte_array_new();
	return PARSED;
}

static enum parse_result postgres_parse(void *state, struct connection *connection, enum side side,
					struct piece *piece)
{
	struct postgres *postgres = state;
	struct framing *framing = &postgres->sides[side];

	if (!framing->in_body)
		return parse_header(postgres, connection, side, piece);
	if (side == REQUESTS && postgres->body)
		gather_body(postgres, connection, piece);
	framing->left -= piece_skip(piece, framing->left);
	if (!framing->left)
		end_message(postgres, connection, side);
	/* Replication: both ends copy from now on. */
	return side == REPLIES && framing->header[0] == 'W' ? PARSE_UNPAIRED : PARSED;
}

static size_t postgres_memory(const void *state)
{
	const struct postgres *postgres = state;
	size_t count = postgres->prepared ? g_hash_table_size(postgres->prepared) : 0;

	return count * (sizeof(struct label) + NAME_SIZE) + (postgres->body ? MAX_STATEMENT : 0);
}

static void postgres_release(void *state)
{
	postgres_restart(state, REQUESTS, true);
}

const struct protocol postgres_protocol = {
	.state_size = sizeof(struct postgres),
	.starts_request = postgres_starts_request,
	.resumes = postgres_resumes,
	.restart = postgres_restart,
	.parse = postgres_parse,
	.memory = postgres_memory,
	.release = postgres_release,
};

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Redis's protocol, RESP 2 and 3. However deeply a value nests, one count says when it is whole:
 *
 *			*2	$3 GET	$1 k		%1	+a	*2	:1	:2
 *	values due	1 > 2	1	0		1 > 2	1	2	1	0
 *
 * A request is an array of strings or, inline, a line of words. Its first word is its label.
 */
#include "capture/labels/protocol.h"
#include "capture/labels/redis_commands.h"

#define TYPES_WITH_LENGTH "$!="
#define TYPES_WITH_COUNT "*~>%|"
#define TYPES_WITH_LINE "+-:_#,("
#define MAX_NUMBER UINT32_MAX
/* Enough for CLIENT REPLY */
#define MAX_WORDS 2

enum place {
	BEFORE_VALUE,
	IN_NUMBER,
	IN_STRING,
	IN_LINE,
	IN_INLINE,
};

struct resp {
	enum place place;
	u8 type;
	bool is_negative;
	u64 number; /* in a string, the bytes that are left, with its CR LF */
	u64 due;
	u64 stream; /* 0 in a push, which answers no request */
};

struct redis {
	struct resp sides[2];
	/* The request's first words. One that is too long for a command has its size beyond that. */
	u32 nr_words;
	u8 word[MAX_REDIS_COMMAND + 1];
	u8 word_size;
	bool is_client_command;
};

/* Moves *at over a type, a number and the end of their line. */
static enum likeness read_header(const u8 **at, const u8 *end, u8 type, u32 *number)
{
	const u8 *digits = *at + 1;

	if (*at == end)
		return TOO_SHORT;
	if (*(*at)++ != type)
		return UNLIKE;
	for (*number = 0; *at < end && g_ascii_isdigit(**at) && *at - digits < 9; ++*at)
		*number = *number * 10 + **at - '0';
	if (end - *at < 2)
		return starts_with(*at, end - *at, "\r\n");
	*at += 2;
	return *number ? starts_with(*at - 2, 2, "\r\n") : UNLIKE;
}

static enum likeness starts_inline(const u8 *bytes, size_t size)
{
	char name[MAX_REDIS_COMMAND + 1];
	size_t length = 0;

	while (length < size && length <= MAX_REDIS_COMMAND && g_ascii_isalpha(bytes[length]))
		length++;
	if (length == size)
		return TOO_SHORT;
	if (!is_among(bytes[length], " \r\n") || !redis_command_name(bytes, length, name))
		return UNLIKE;
	return memchr(bytes, '\n', size) ? ALIKE : TOO_SHORT;
}

static enum likeness redis_starts_request(const u8 *bytes, size_t size, bool is_wary)
{
	const u8 *at = bytes, *end = bytes + size;
	char name[MAX_REDIS_COMMAND + 1];
	enum likeness likeness;
	u32 number = 0;

	if (*bytes != '*')
		return is_wary ? UNLIKE : starts_inline(bytes, size);
	likeness = read_header(&at, end, '*', &number);
	if (likeness == ALIKE)
		likeness = read_header(&at, end, '$', &number);
	if (likeness != ALIKE)
		return likeness;
	if (number > (size_t)(end - at))
		return number > MAX_REDIS_COMMAND ? UNLIKE : TOO_SHORT;
	return redis_command_name(at, number, name) ? ALIKE : UNLIKE;
}

/* Whatever else comes is found invalid, which makes the connection wary of other such lines. */
static enum likeness redis_resumes(const void *state, const u8 *bytes, size_t size)
{
	return ALIKE;
}

static void redis_restart(void *state, enum side side, bool missed)
{
	((struct redis *)state)->sides[side] = (struct resp){};
}

static void add_to_word(struct redis *redis, const u8 *bytes, u64 size)
{
	size = MIN(size, sizeof(redis->word) - redis->word_size);
	if (redis->nr_words >= MAX_WORDS || !size)
		return;
	if (bytes)
		memcpy(redis->word + redis->word_size, bytes, size);
	redis->word_size = bytes ? redis->word_size + size : sizeof(redis->word);
}

/* After these, the server sends what was not asked for, or nothing. */
static bool ends_pairing(const char *name)
{
	return g_str_has_suffix(name, "SUBSCRIBE") || !strcmp(name, "MONITOR") ||
	       !strcmp(name, "SYNC") || !strcmp(name, "PSYNC") || !strcmp(name, "REPLCONF");
}

static enum parse_result end_word(struct redis *redis, struct connection *connection)
{
	char name[MAX_REDIS_COMMAND + 1];
	size_t size = redis->word_size;
	u32 index = redis->nr_words;
	struct label label;

	redis->word_size = 0;
	redis->nr_words += index < MAX_WORDS;
	if (index == 1 && redis->is_client_command && size == 5 &&
	    !g_ascii_strncasecmp((char *)redis->word, "REPLY", size))
		return PARSE_UNPAIRED;
	if (index || !redis_command_name(redis->word, size, name))
		return PARSED;
	redis->is_client_command = !strcmp(name, "CLIENT");
	label_clear(&label);
	label_add(&label, name);
	tell_label(connection, redis->sides[REQUESTS].stream, &label);
	return ends_pairing(name) ? PARSE_UNPAIRED : PARSED;
}

static void end_value(struct resp *resp, struct connection *connection, enum side side)
{
	resp->place = BEFORE_VALUE;
	if (!--resp->due && resp->stream)
		tell(connection, side, resp->stream, WL_MESSAGE_ENDS);
}

static enum parse_result begin_message(struct redis *redis, struct connection *connection,
				       enum side side, u8 type)
{
	struct resp *resp = &redis->sides[side];

	resp->due = 1;
	if (side == REPLIES) {
		resp->stream = type == '>' ? 0 : begin_reply(connection);
		return resp->stream || type == '>' ? PARSED : PARSE_LOST;
	}
	resp->stream = begin_request(connection);
	redis->nr_words = 0;
	redis->word_size = 0;
	redis->is_client_command = false;
	return PARSED;
}

static enum parse_result begin_value(struct redis *redis, struct connection *connection,
				     enum side side, struct piece *piece)
{
	struct resp *resp = &redis->sides[side];
	u8 type = *piece->bytes;

	if (side == REQUESTS && !resp->due && g_ascii_isspace(type)) {
		piece_skip(piece, 1);
		return PARSED;
	}
	if (side == REQUESTS && !resp->due && g_ascii_isalpha(type)) {
		resp->place = IN_INLINE;
		return begin_message(redis, connection, side, type);
	}
	if (side == REQUESTS ? type != (resp->due ? '$' : '*') :
			       !is_among(type, TYPES_WITH_LENGTH TYPES_WITH_LINE TYPES_WITH_COUNT))
		return PARSE_INVALID;
	piece_skip(piece, 1);
	resp->place = is_among(type, TYPES_WITH_LINE) ? IN_LINE : IN_NUMBER;
	resp->type = type;
	resp->number = 0;
	resp->is_negative = false;
	return resp->due ? PARSED : begin_message(redis, connection, side, type);
}

static enum parse_result end_number(struct resp *resp, struct connection *connection,
				    enum side side)
{
	/* An empty request gets no reply. */
	if (side == REQUESTS && (resp->is_negative || (resp->type == '*' && !resp->number)))
		return PARSE_INVALID;
	if (!resp->is_negative && is_among(resp->type, TYPES_WITH_LENGTH)) {
		resp->number += 2;
		resp->place = IN_STRING;
		return PARSED;
	}
	if (!resp->is_negative)
		resp->due += resp->type == '%' || resp->type == '|' ? 2 * resp->number :
								      resp->number;
	/* Attributes come before a value, and are not one. */
	resp->due += resp->type == '|';
	end_value(resp, connection, side);
	return PARSED;
}

static enum parse_result parse_number(struct resp *resp, struct connection *connection,
				      enum side side, struct piece *piece)
{
	while (piece->size) {
		u8 c = *piece->bytes;

		piece_skip(piece, 1);
		if (c == '\n')
			return end_number(resp, connection, side);
		if (g_ascii_isdigit(c) && resp->number <= MAX_NUMBER)
			resp->number = resp->number * 10 + c - '0';
		else if (c == '-')
			resp->is_negative = true;
		else if (c != '\r')
			return PARSE_INVALID;
	}
	return PARSED;
}

static enum parse_result parse_string(struct redis *redis, struct connection *connection,
				      enum side side, struct piece *piece)
{
	struct resp *resp = &redis->sides[side];
	enum parse_result result = PARSED;

	if (side == REQUESTS && resp->number > 2)
		add_to_word(redis, piece->bytes, MIN(piece->size, resp->number - 2));
	resp->number -= piece_skip(piece, resp->number);
	if (resp->number)
		return PARSED;
	if (piece->bytes && piece->bytes[-1] != '\n')
		return PARSE_INVALID;
	if (side == REQUESTS)
		result = end_word(redis, connection);
	end_value(resp, connection, side);
	return result;
}

static enum parse_result parse_inline(struct redis *redis, struct connection *connection,
				      struct piece *piece)
{
	enum parse_result result = PARSED;
	u8 c = *piece->bytes;

	piece_skip(piece, 1);
	if (!g_ascii_isspace(c))
		add_to_word(redis, &c, 1);
	else if (redis->word_size)
		result = end_word(redis, connection);
	if (c == '\n')
		end_value(&redis->sides[REQUESTS], connection, REQUESTS);
	return result;
}

static enum parse_result redis_parse(void *state, struct connection *connection, enum side side,
				     struct piece *piece)
{
	struct redis *redis = state;
	struct resp *resp = &redis->sides[side];
	const u8 *end;

	if (resp->place == IN_STRING)
		return parse_string(redis, connection, side, piece);
	if (!piece->bytes)
		return PARSE_LOST;
	if (resp->place == BEFORE_VALUE)
		return begin_value(redis, connection, side, piece);
	if (resp->place == IN_NUMBER)
		return parse_number(resp, connection, side, piece);
	if (resp->place == IN_INLINE)
		return parse_inline(redis, connection, piece);
	end = memchr(piece->bytes, '\n', piece->size);
	piece_skip(piece, end ? (u64)(end + 1 - piece->bytes) : piece->size);
	if (end)
		end_value(resp, connection, side);
	return PARSED;
}

const struct protocol redis_protocol = {
	.state_size = sizeof(struct redis),
	.starts_request = redis_starts_request,
	.resumes = redis_resumes,
	.restart = redis_restart,
	.parse = redis_parse,
};

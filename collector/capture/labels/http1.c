// SPDX-License-Identifier: GPL-2.0-only
/*
 * HTTP/1, by RFC 9112. Lines have to be seen, and bodies only counted:
 *
 *	POST /a HTTP/1.1 | Content-Length: 9 | | 9 bytes | HEAD /b HTTP/1.1 | |
 *	'--------------- request 1 ---------------------' '--- request 2 ----'
 *	HTTP/1.1 100 | | HTTP/1.1 200 | chunked | | 5 | 5 bytes | 0 | | HTTP/1.1 200 | length 70 | |
 *	 (no reply)     '---------------- reply 1 -------------------' '-- reply 2: it has no body -'
 */
#include "capture/labels/protocol.h"

/* Of a longer line, the middle is dropped. */
#define LINE_START 2048
#define LINE_END 16
#define MAX_METHOD 20
#define MAX_SPECIAL 1024

enum place {
	BETWEEN_MESSAGES,
	IN_START_LINE,
	IN_HEADERS,
	IN_BODY,
	IN_CHUNK_SIZE,
	IN_CHUNK,
	AFTER_CHUNK,
	IN_TRAILERS,
	UNTIL_CLOSE,
};

struct http_message {
	enum place place;
	u64 stream; /* 0 in an interim reply */
	u64 left; /* of the body or the chunk */
	u32 status;
	bool has_length;
	bool has_coding;
	bool is_chunked;
	bool awaits_continue; /* it asked whether to send its body, and has sent none of it */
};

/* A request whose method changes what its reply's head means. */
struct special_request {
	u64 stream;
	bool is_connect; /* else HEAD */
};

struct http1 {
	struct http_message messages[2];
	GString *lines[2]; /* only while one is split between pieces */
	GQueue special;
	struct label label;
};

struct text {
	const char *at;
	size_t size;
};

static bool is_version(const char *at)
{
	return !memcmp(at, "HTTP/1.", 7) && g_ascii_isdigit(at[7]);
}

static bool ends_with_version(struct text line)
{
	return line.size > 9 && line.at[line.size - 9] == ' ' &&
	       is_version(line.at + line.size - 8);
}

static struct text trimmed(const char *at, const char *end)
{
	while (at < end && g_ascii_isspace(*at))
		at++;
	while (at < end && g_ascii_isspace(end[-1]))
		end--;
	return (struct text){ at, end - at };
}

static bool is_text(struct text text, const char *other)
{
	return text.size == strlen(other) && !g_ascii_strncasecmp(text.at, other, text.size);
}

static enum likeness http1_starts_request(const u8 *bytes, size_t size, bool is_wary)
{
	static const char *const methods[] = { "GET ",	  "POST ",   "PUT ",	 "DELETE ",
					       "HEAD ",	  "PATCH ",  "OPTIONS ", "CONNECT ",
					       "TRACE ",  "QUERY ",  "PURGE ",	 "PROPFIND ",
					       "MKCOL ",  "COPY ",   "MOVE ",	 "LOCK ",
					       "UNLOCK ", "REPORT ", "SEARCH ",	 "PROPPATCH " };
	enum likeness best = UNLIKE;
	const u8 *end;

	for (size_t i = 0; i < ARRAY_SIZE(methods) && best != ALIKE; i++)
		best = MAX(best, starts_with(bytes, size, methods[i]));
	if (best != ALIKE)
		return best;
	/* Redis has a GET too. */
	end = memchr(bytes, '\n', size);
	if (end)
		return ends_with_version(trimmed((char *)bytes, (char *)end)) ? ALIKE : UNLIKE;
	return memchr(bytes, '/', size) ? ALIKE : TOO_SHORT;
}

static enum likeness http1_resumes(const void *state, const u8 *bytes, size_t size)
{
	return starts_with(bytes, size, "HTTP/1.");
}

static void drop_line(struct http1 *http, enum side side)
{
	if (http->lines[side])
		g_string_free(g_steal_pointer(&http->lines[side]), TRUE);
}

static void http1_restart(void *state, enum side side, bool missed)
{
	struct http1 *http = state;

	http->messages[side] = (struct http_message){};
	drop_line(http, side);
	if (side == REQUESTS)
		g_queue_clear_full(&http->special, g_free);
}

static enum parse_result end_message(struct http1 *http, struct connection *connection,
				     enum side side)
{
	const struct http_message *request = &http->messages[REQUESTS];
	u64 stream = http->messages[side].stream;

	if (stream)
		tell(connection, side, stream, WL_MESSAGE_ENDS);
	http->messages[side] = (struct http_message){};
	/* The client was refused, and may or may not send the body. */
	return stream && stream == request->stream && request->awaits_continue ? PARSE_LOST :
										 PARSED;
}

static enum parse_result take_request_line(struct http1 *http, struct connection *connection,
					   struct text line)
{
	struct special_request special = { http->messages[REQUESTS].stream };
	struct text method = { line.at };

	while (method.size < line.size &&
	       (g_ascii_isupper(line.at[method.size]) || line.at[method.size] == '-'))
		method.size++;
	if (!ends_with_version(line) || !method.size || method.size > MAX_METHOD ||
	    line.at[method.size] != ' ' || method.size + 10 >= line.size)
		return PARSE_INVALID;

	special.is_connect = is_text(method, "CONNECT");
	label_add_bytes(&http->label, method.at, method.size);
	if (!special.is_connect) {
		label_add(&http->label, " ");
		label_add_path(&http->label, line.at + method.size + 1,
			       MIN(line.size - 9, LINE_START) - method.size - 1);
	}
	tell_label(connection, special.stream, &http->label);
	if (special.is_connect || is_text(method, "HEAD"))
		g_queue_push_tail(&http->special, g_memdup2(&special, sizeof(special)));
	return http->special.length > MAX_SPECIAL ? PARSE_LOST : PARSED;
}

static enum parse_result take_status_line(struct http_message *reply, struct connection *connection,
					  struct text line)
{
	if (line.size < 12 || !is_version(line.at) || line.at[8] != ' ')
		return PARSE_INVALID;
	for (int i = 9; i < 12; i++) {
		if (!g_ascii_isdigit(line.at[i]))
			return PARSE_INVALID;
		reply->status = reply->status * 10 + line.at[i] - '0';
	}
	if (reply->status < 200 && reply->status != 101)
		return PARSED;
	reply->stream = begin_reply(connection);
	return reply->stream ? PARSED : PARSE_LOST;
}

/* Returns how many digits there were: 0 also if there are too many. */
static size_t read_number(struct text text, int base, u64 *number)
{
	size_t count = 0;

	for (*number = 0; count < text.size; count++) {
		int digit = g_ascii_xdigit_value(text.at[count]);

		if (digit < 0 || digit >= base)
			break;
		if (*number >> 56)
			return 0;
		*number = *number * base + digit;
	}
	return count;
}

static enum parse_result take_header(struct http1 *http, struct connection *connection,
				     enum side side, struct text line)
{
	struct http_message *message = &http->messages[side];
	const char *colon = memchr(line.at, ':', line.size);
	struct text name, value;

	/* The continuation of a folded one. */
	if (!colon)
		return PARSED;
	name = (struct text){ line.at, colon - line.at };
	value = trimmed(colon + 1, line.at + line.size);
	if (is_text(name, "content-length")) {
		message->has_length = true;
		return read_number(value, 10, &message->left) ? PARSED : PARSE_INVALID;
	}
	if (is_text(name, "transfer-encoding")) {
		message->has_coding = true;
		message->is_chunked =
			value.size >= 7 &&
			is_text((struct text){ value.at + value.size - 7, 7 }, "chunked");
	} else if (side == REQUESTS && is_text(name, "expect")) {
		message->awaits_continue = true;
	} else if (side == REQUESTS && is_text(name, "traceparent")) {
		label_set_traceparent(&http->label, value.at, value.size);
		if (*http->label.traceparent)
			tell_label(connection, message->stream, &http->label);
	}
	return PARSED;
}

static enum parse_result end_head(struct http1 *http, struct connection *connection, enum side side)
{
	struct http_message *message = &http->messages[side];
	struct special_request *oldest = g_queue_peek_head(&http->special);
	bool is_special = side == REPLIES && oldest && oldest->stream == message->stream;
	bool is_connect = is_special && oldest->is_connect;

	if (is_special)
		g_free(g_queue_pop_head(&http->special));
	if (message->status == 101 || (is_connect && message->status / 100 == 2)) {
		end_message(http, connection, side);
		return PARSE_LEFT;
	}
	if (!message->stream || message->status == 204 || message->status == 304 ||
	    (is_special && !is_connect))
		return end_message(http, connection, side);

	if (message->is_chunked)
		message->place = IN_CHUNK_SIZE;
	else if (message->has_coding || (side == REPLIES && !message->has_length))
		message->place = UNTIL_CLOSE;
	else if (message->left)
		message->place = IN_BODY;
	else
		return end_message(http, connection, side);
	return PARSED;
}

static enum parse_result take_line(struct http1 *http, struct connection *connection,
				   enum side side, struct text line)
{
	struct http_message *message = &http->messages[side];

	line.size -= line.size && line.at[line.size - 1] == '\r';
	switch (message->place) {
	case IN_START_LINE:
		message->place = IN_HEADERS;
		return side == REQUESTS ? take_request_line(http, connection, line) :
					  take_status_line(message, connection, line);
	case IN_HEADERS:
		return line.size ? take_header(http, connection, side, line) :
				   end_head(http, connection, side);
	case IN_CHUNK_SIZE:
		if (!read_number(line, 16, &message->left))
			return PARSE_INVALID;
		message->place = message->left ? IN_CHUNK : IN_TRAILERS;
		return PARSED;
	case AFTER_CHUNK:
		message->place = IN_CHUNK_SIZE;
		return line.size ? PARSE_INVALID : PARSED;
	default:
		return line.size ? PARSED : end_message(http, connection, side);
	}
}

static enum parse_result parse_line(struct http1 *http, struct connection *connection,
				    enum side side, struct piece *piece)
{
	const char *at = (const char *)piece->bytes, *end = memchr(at, '\n', piece->size);
	struct text text = { at, end ? (size_t)(end - at) : piece->size };
	GString **line = &http->lines[side];
	enum parse_result result;

	piece_skip(piece, text.size + 1);
	if (end && !*line)
		return take_line(http, connection, side, text);

	*line = *line ?: g_string_new(NULL);
	/* In two steps, so that the buffer never grows with the piece. */
	if (text.size > LINE_START + LINE_END) {
		g_string_append_len(*line, text.at, LINE_START);
		text = (struct text){ text.at + text.size - LINE_END, LINE_END };
	}
	g_string_append_len(*line, text.at, (gssize)text.size);
	if ((*line)->len > LINE_START + LINE_END)
		g_string_erase(*line, LINE_START, (gssize)((*line)->len - LINE_START - LINE_END));
	if (!end)
		return PARSED;
	result = take_line(http, connection, side, (struct text){ (*line)->str, (*line)->len });
	drop_line(http, side);
	return result;
}

static enum parse_result http1_parse(void *state, struct connection *connection, enum side side,
				     struct piece *piece)
{
	struct http1 *http = state;
	struct http_message *message = &http->messages[side];

	if (message->place > IN_HEADERS)
		message->awaits_continue = false;
	switch (message->place) {
	case UNTIL_CLOSE:
		piece_skip(piece, piece->size);
		return PARSED;
	case IN_BODY:
		message->left -= piece_skip(piece, message->left);
		return message->left ? PARSED : end_message(http, connection, side);
	case IN_CHUNK:
		message->left -= piece_skip(piece, message->left);
		if (!message->left)
			message->place = AFTER_CHUNK;
		return PARSED;
	default:
		break;
	}
	if (!piece->bytes)
		return PARSE_LOST;
	if (message->place != BETWEEN_MESSAGES)
		return parse_line(http, connection, side, piece);
	if (*piece->bytes == '\r' || *piece->bytes == '\n') {
		piece_skip(piece, 1);
		return PARSED;
	}
	if (!g_ascii_isupper(*piece->bytes))
		return PARSE_INVALID;
	message->place = IN_START_LINE;
	if (side == REQUESTS) {
		message->stream = begin_request(connection);
		label_clear(&http->label);
	}
	return PARSED;
}

static size_t http1_memory(const void *state)
{
	const struct http1 *http = state;
	size_t size = http->special.length * (sizeof(GList) + sizeof(struct special_request));

	for (int side = 0; side < 2; side++)
		size += http->lines[side] ? http->lines[side]->allocated_len : 0;
	return size;
}

static void http1_release(void *state)
{
	http1_restart(state, REQUESTS, false);
	http1_restart(state, REPLIES, false);
}

const struct protocol http1_protocol = {
	.state_size = sizeof(struct http1),
	.starts_request = http1_starts_request,
	.resumes = http1_resumes,
	.restart = http1_restart,
	.parse = http1_parse,
	.memory = http1_memory,
	.release = http1_release,
};

// SPDX-License-Identifier: GPL-2.0-only
/*
 * The requests and replies that are found in a connection's bytes. What a transfer gives is written
 * out as "(Q1 GET /a)" for a whole request, "(R1" and "R1)" for the ends of a reply, "lost" ...
 */
#include "capture/labels/sockets.h"
#include "capture/pipeline.h"
#include "test.h"

#define PARENT "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
/* A byte that was not seen. */
#define UNSEEN 0xf8

struct step {
	bool by_client;
	GString *bytes;
	const char *expected;
};

#define BYTES(literal) g_string_new_len(literal, sizeof(literal) - 1)
#define CLIENT(bytes, expected) ((struct step){ true, bytes, expected })
#define SERVER(bytes, expected) ((struct step){ false, bytes, expected })
#define ASKS(literal, expected) CLIENT(BYTES(literal), expected)
#define SAYS(literal, expected) SERVER(BYTES(literal), expected)
#define STEPS(...) ((const struct step[]){ __VA_ARGS__, {} })
#define JOIN(...) join((GString *[]){ __VA_ARGS__, NULL })

static GString *join(GString **parts)
{
	GString *all = g_string_new("");

	for (; *parts; parts++)
		g_string_append_len(all, (*parts)->str, (gssize)(*parts)->len);
	return all;
}

static GString *repeated(u8 byte, size_t count)
{
	return g_string_new(g_strnfill(count, (char)byte));
}

static GArray *messages_create(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct message));
}

static void feed(struct connection *connection, bool sent, const char *text, size_t size,
		 GArray *found)
{
	g_autofree u8 *bytes = g_memdup2(text, size);
	struct piece pieces[MAX_PIECES];
	u32 count = 0;

	for (size_t at = 0; at < size; at++) {
		if (!at || (bytes[at] == UNSEEN) != (bytes[at - 1] == UNSEEN))
			pieces[count++] = (struct piece){ bytes[at] == UNSEEN ? NULL : bytes + at };
		pieces[count - 1].size++;
	}
	connection_add(connection, sent, pieces, count, found);
}

static char *written_out(const GArray *found)
{
	GString *text = g_string_new("");

	for (guint i = 0; i < found->len; i++) {
		const struct message *message = &g_array_index(found, struct message, i);
		u32 flags = message->flags;

		g_string_append(text, i ? " " : "");
		if (flags == WL_MESSAGE_LOST_TRACK) {
			g_string_append(text, "lost");
			continue;
		}
		g_string_append_printf(
			text, "%s%c%" PRIu64 "%s%s%s%s%s%s%s", flags & WL_MESSAGE_BEGINS ? "(" : "",
			flags & WL_MESSAGE_REPLY ? 'R' : 'Q', message->stream,
			flags & WL_MESSAGE_RELABELS ? " is" : "", message->label.length ? " " : "",
			message->label.text, *message->label.traceparent ? " " : "",
			message->label.traceparent, flags & WL_MESSAGE_RESET ? " reset" : "",
			flags & WL_MESSAGE_ENDS ? ")" : "");
	}
	return text->str;
}

/* Makes one of the events about each message, as a reader would. */
static char *folded(const GArray *found)
{
	g_autoptr(GArray) whole = messages_create();

	for (guint i = 0; i < found->len; i++) {
		struct message *part = &g_array_index(found, struct message, i), *first = NULL;

		for (guint n = 0; n < whole->len && !(part->flags & WL_MESSAGE_BEGINS); n++) {
			struct message *other = &g_array_index(whole, struct message, n);

			if (other->stream == part->stream &&
			    !((other->flags ^ part->flags) & WL_MESSAGE_REPLY))
				first = other;
		}
		if (!first) {
			g_array_append_vals(whole, part, 1);
			continue;
		}
		first->flags |= part->flags & ~WL_MESSAGE_RELABELS;
		if (part->flags & WL_MESSAGE_RELABELS)
			first->label = part->label;
	}
	return written_out(whole);
}

/* As the client and as the server. Returns all messages, folded. */
static char *check_whole(struct __test_metadata *_metadata, const struct step *steps)
{
	g_autoptr(GArray) all = messages_create();

	for (int is_client = 0; is_client < 2; is_client++) {
		struct connection *connection = connection_create();

		g_array_set_size(all, 0);
		for (const struct step *step = steps; step->bytes; step++) {
			g_autoptr(GArray) found = messages_create();
			bool sent = step->by_client == is_client;

			feed(connection, sent, step->bytes->str, step->bytes->len, found);
			EXPECT_STREQ(step->expected, written_out(found))
			TH_LOG("in step %td", step - steps + 1);
			for (guint i = 0; i < found->len; i++) {
				u32 flags = g_array_index(found, struct message, i).flags;

				EXPECT_TRUE(flags == WL_MESSAGE_LOST_TRACK ||
					    sent == !!(flags & WL_MESSAGE_SENT));
			}
			g_array_append_vals(all, found->data, found->len);
		}
		connection_destroy(connection);
	}
	return folded(all);
}

/* The step is cut at this offset; with no step, all are cut after every byte. */
static char *play_split(const struct step *steps, const struct step *cut, size_t offset)
{
	struct connection *connection = connection_create();
	g_autoptr(GArray) found = messages_create();

	for (const struct step *step = steps; step->bytes; step++) {
		size_t size = step->bytes->len, next;
		guint before_last = 0;

		for (size_t at = 0; at < size; at = next) {
			next = !cut ? at + 1 : step == cut && !at ? offset : size;
			before_last = found->len;
			feed(connection, step->by_client, step->bytes->str + at, next - at, found);
		}
		if (g_str_has_suffix(step->expected, ")") &&
		    (found->len == before_last ||
		     !(g_array_index(found, struct message, found->len - 1).flags &
		       WL_MESSAGE_ENDS)))
			test_fail("step %td does not end with its last byte", step - steps + 1);
	}
	connection_destroy(connection);
	return folded(found);
}

static void check_every_split(struct __test_metadata *_metadata, const struct step *steps)
{
	const char *whole = check_whole(_metadata, steps);

	for (const struct step *step = steps; step->bytes; step++)
		for (size_t offset = 1; offset < step->bytes->len; offset++) {
			ASSERT_STREQ(whole, play_split(steps, step, offset))
			TH_LOG("with step %td cut at %zu", step - steps + 1, offset);
		}
	EXPECT_STREQ(whole, play_split(steps, NULL, 0));
}

#define CHECK(...) check_whole(_metadata, STEPS(__VA_ARGS__))
#define CHECK_EVERY_SPLIT(...) check_every_split(_metadata, STEPS(__VA_ARGS__))

/* HTTP/1 */

#define OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
#define CHUNKED "HTTP/1.1 200 OK\r\ntransfer-encoding: gzip, Chunked\r\n\r\n"

TEST(http1_has_pipelines_lengths_chunks_and_replies_without_bodies)
{
	CHECK_EVERY_SPLIT(
		ASKS("POST /users/7?pw=x HTTP/1.1\r\nTraceParent: " PARENT "\r\n"
		     "content-length: 19\r\n\r\nGET /x HTTP/1.1\r\n\r\n"
		     "\r\nHEAD /b HTTP/1.1\r\n\r\nGET /c HTTP/1.0\n\n",
		     "(Q1 POST /users/:id " PARENT ") (Q2 HEAD /b) (Q3 GET /c)"),
		SAYS(CHUNKED "5;a=b\r\n0\r\n\r\n\r\n", "(R1"),
		SAYS("0\r\nTrailer: x\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 70\r\n\r\n"
		     "HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n",
		     "R1) (R2) (R3)"),
		ASKS("PUT /d HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n",
		     "(Q4 PUT /d"),
		SAYS("HTTP/1.1 100 Continue\r\n\r\n", ""), ASKS("1\r\nx\r\n0\r\n\r\n", "Q4)"),
		SAYS("HTTP/1.1 204\r\n\r\n", "(R4)"), ASKS("GET / HTTP/1.1\r\n\r\n", "(Q5 GET /)"),
		SAYS("HTTP/1.0 200 OK\r\n\r\nuntil the end " OK, "(R5"));
}

TEST(http1_keeps_no_more_of_an_endless_line_than_its_ends)
{
	CHECK_EVERY_SPLIT(CLIENT(JOIN(BYTES("GET /a?"), repeated('/', 2100),
				      BYTES("secret HTTP/1.1\r\nCookie: "), repeated('c', 2100),
				      BYTES("\r\n\r\n")),
				 "(Q1 GET /a)"),
			  SAYS(OK, "(R1)"));
}

TEST(a_label_that_comes_late_is_told_late)
{
	CHECK(ASKS("GET /a", "(Q1"), ASKS("b HTTP/1.1\r\n", "Q1 is GET /ab"), ASKS("\r\n", "Q1)"));
}

TEST(http1_counts_unseen_bodies_and_says_when_it_lost_a_boundary)
{
	CHECK(SAYS("the end of a body", ""), SAYS(OK, ""),
	      ASKS("GET /a HTTP/1.1\r\n\r\n", "(Q1 GET /a)"),
	      SERVER(JOIN(BYTES(CHUNKED "1000\r\n"), repeated(UNSEEN, 0x1000),
			  BYTES("\r\n0\r\n\r\n")),
		     "(R1)"),
	      ASKS("GET /b HTTP/1.1\r\n\r\n", "(Q2 GET /b)"),
	      SERVER(JOIN(BYTES(CHUNKED "1\r\nx\r\n"), repeated(UNSEEN, 99)), "(R2 lost"),
	      SAYS(OK, ""), ASKS("GET /c HTTP/1.1\r\n\r\n", "(Q3 GET /c)"), SAYS(OK, "(R3)"));
}

TEST(a_reply_that_went_by_unseen_is_not_made_up_for_by_the_next)
{
	CHECK(ASKS("GET /a HTTP/1.1\r\n\r\n", "(Q1 GET /a)"), SERVER(repeated(UNSEEN, 40), "lost"),
	      ASKS("GET /b HTTP/1.1\r\n\r\n", "(Q2 GET /b)"), SAYS(OK, "(R2)"));
}

TEST(a_refused_upload_does_not_swallow_the_next_request)
{
	CHECK(ASKS("PUT /a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 99\r\n\r\n",
		   "(Q1 PUT /a"),
	      SAYS("HTTP/1.1 417 No\r\nContent-Length: 0\r\n\r\n", "(R1) lost"),
	      ASKS("GET /b HTTP/1.1\r\n\r\n", "(Q2 GET /b)"), SAYS(OK, "(R2)"));
}

TEST(after_an_upgrade_or_a_tunnel_the_bytes_are_no_longer_http1)
{
	CHECK_EVERY_SPLIT(ASKS("CONNECT secret:443 HTTP/1.1\r\n\r\n", "(Q1 CONNECT)"),
			  SAYS("HTTP/1.1 200 OK\r\n\r\n", "(R1)"),
			  ASKS("GET /chat HTTP/1.1\r\nUpgrade: websocket\r\n\r\n",
			       "(Q2 GET /chat)"),
			  SAYS("HTTP/1.1 101 Switching\r\n\r\n", "(R2)"), ASKS("\x81\x05hello", ""),
			  SAYS("\x81\x02ok", ""));
}

/* Redis */

#define GET "*2\r\n$3\r\nget\r\n$6\r\nsecret\r\n"

TEST(redis_has_nested_values_pushes_and_inline_commands)
{
	CHECK_EVERY_SPLIT(
		ASKS(GET "*3\r\n$3\r\nSET\r\n$0\r\n\r\n$14\r\n*1\r\n$4\r\nPING\r\n\r\n"
			 "\r\nexists  secret\r\n*1\r\n$6\r\nsecret\r\n*1\r\n$8\r\njson.get\r\n",
		     "(Q1 GET) (Q2 SET) (Q3 EXISTS) (Q4) (Q5 JSON.GET)"),
		SAYS("$-1\r\n>2\r\n+invalidate\r\n*1\r\n$1\r\nk\r\n+OK\r\n", "(R1) (R2)"),
		SAYS("|1\r\n+ttl\r\n:3\r\n%2\r\n+a\r\n*0\r\n=5\r\ntxt:x\r\n~2\r\n_\r\n", "(R3"),
		SAYS(",1.5\r\n-ERR unknown\r\n*-1\r\n", "R3) (R4) (R5)"));
	CHECK_EVERY_SPLIT(ASKS("GET secret\r\n", "(Q1 GET)"), SAYS("$1\r\nx\r\n", "(R1)"));
	CHECK(ASKS("GET /secret\r\n", "(Q1 GET)"), SAYS("$1\r\nx\r\n", "(R1)"));
}

TEST(redis_counts_each_command_of_a_pipeline)
{
	GString *requests = g_string_new(""), *replies = g_string_new("");
	GString *asked = g_string_new(""), *answered = g_string_new("");

	for (int i = 1; i <= 41; i++) {
		g_string_append(requests, GET);
		g_string_append(replies, "$1\r\nx\r\n");
		g_string_append_printf(asked, " (Q%d GET)", i);
		g_string_append_printf(answered, " (R%d)", i);
	}
	CHECK(CLIENT(requests, asked->str + 1), SERVER(replies, answered->str + 1));
}

TEST(a_redis_reply_that_looks_like_a_request_gives_no_label)
{
	CHECK(SAYS("*2\r\n$6\r\nsecret\r\n$1\r\nx\r\n", ""), ASKS(GET, "(Q1 GET)"),
	      SAYS("*1\r\n$4\r\nping\r\n", "(R1)"));
}

TEST(a_key_is_not_taken_for_the_command_of_a_module)
{
	CHECK(SAYS("*1\r\n$9\r\nts.secret\r\n", ""), ASKS("*1\r\n$6\r\nts.get\r\n", "(Q1 TS.GET)"));
}

TEST(client_and_server_do_not_change_places_after_a_lost_boundary)
{
	CHECK(ASKS(GET, "(Q1 GET)"),
	      SERVER(JOIN(BYTES("*9\r\n"), repeated(UNSEEN, 50)), "(R1 lost"),
	      SAYS("*2\r\n$4\r\ntype\r\n$1\r\nx\r\n", ""), ASKS(GET, "(Q2 GET)"),
	      SAYS(":1\r\n", "(R2)"));
}

TEST(requests_that_were_not_seen_do_not_get_the_replies_of_later_ones)
{
	CHECK(CLIENT(JOIN(BYTES(GET), repeated(UNSEEN, 50)), "(Q1 GET) lost"), ASKS(GET, ""),
	      SAYS(":1\r\n:2\r\n:3\r\n:4\r\n", ""), ASKS(GET, "(Q2 GET)"), SAYS(":5\r\n", "(R2)"),
	      SAYS(":6\r\n", "lost"));
}

TEST(a_subscriber_and_a_look_alike_are_given_up)
{
	CHECK(ASKS("*2\r\n$9\r\nsubscribe\r\n$1\r\nc\r\n", "(Q1 SUBSCRIBE lost"), ASKS(GET, ""));
	CHECK(ASKS("CLIENT REPLY OFF\r\n", "(Q1 CLIENT lost"), ASKS(GET, ""));
	/* memcached */
	CHECK(ASKS("get k\r\n", "(Q1 GET)"), SAYS("END\r\n", "lost"), ASKS("get k\r\n", ""));
}

/* PostgreSQL */

static GString *pg_message(char type, GString *body)
{
	u32 length = GUINT32_TO_BE(body->len + 4);

	g_string_prepend_len(body, (char *)&length, 4);
	return type ? g_string_prepend_c(body, type) : body;
}

#define PG(type, body) pg_message(type, BYTES(body))
#define READY PG('Z', "I")
#define RUN_PORTAL PG('E', "\0\0\0\0\0")
#define SYNC PG('S', "")

TEST(postgres_has_a_startup_queries_prepared_statements_and_pipelines)
{
	CHECK_EVERY_SPLIT(
		CLIENT(PG(0, "\x04\xd2\x16\x2f"), ""), SAYS("N", ""),
		CLIENT(PG(0, "\0\3\0\0user\0secret\0\0"), "(Q1 (startup))"),
		SERVER(PG('R', "\0\0\0\3"), "(R1"), CLIENT(PG('p', "secret\0"), ""),
		SERVER(JOIN(PG('R', "\0\0\0\0"), PG('S', "a\0b\0"), READY), "R1)"),
		CLIENT(PG('Q', "select 'secret';\0"), "(Q2 select ?)"),
		SERVER(JOIN(PG('T', "x"), PG('D', "Z"), PG('C', "SELECT 1\0"), READY), "(R2)"),
		SERVER(JOIN(PG('A', "channel"), PG('N', "notice")), ""),
		CLIENT(JOIN(PG('P', "s1\0select $1\0\0\0"), SYNC, PG('P', "\0BEGIN\0\0\0"),
			    PG('B', "\0\0"), RUN_PORTAL, PG('B', "\0s1\0secret"), RUN_PORTAL, SYNC,
			    PG('P', "\0delete from t\0\0\0"), PG('B', "\0\0"), RUN_PORTAL, SYNC),
		       "(Q3 PREPARE select ?) (Q4 select ?) (Q5 delete from t)"),
		SERVER(JOIN(PG('1', ""), READY, PG('E', "error"), READY, PG('1', "")),
		       "(R3) (R4) (R5"),
		SERVER(READY, "R5)"), CLIENT(PG('X', ""), ""));
}

TEST(postgres_answers_only_one_of_the_syncs_around_a_copy)
{
	CHECK_EVERY_SPLIT(CLIENT(JOIN(PG('P', "\0copy t from stdin\0\0\0"), PG('B', "\0\0"),
				      RUN_PORTAL, SYNC),
				 "(Q1 copy t from stdin)"),
			  SERVER(PG('G', "\0\0\0"), "(R1"),
			  CLIENT(JOIN(PG('d', "secret"), PG('c', ""), SYNC), ""),
			  SERVER(JOIN(PG('C', "COPY 1\0"), READY), "R1)"),
			  CLIENT(PG('Q', "end\0"), "(Q2 end)"), SERVER(READY, "(R2)"));
}

TEST(postgres_names_a_statement_only_if_it_saw_all_that_was_prepared)
{
	GString *run = JOIN(PG('B', "\0s1\0"), RUN_PORTAL, SYNC);

	CHECK(SERVER(JOIN(PG('D', "row"), READY), ""), CLIENT(run, "(Q1 EXECUTE s1)"),
	      SERVER(READY, "(R1)"),
	      CLIENT(JOIN(PG('P', "s1\0select a\0\0\0"), SYNC), "(Q2 PREPARE select a)"),
	      SERVER(JOIN(PG('1', ""), repeated(UNSEEN, 20)), "(R2 lost"),
	      CLIENT(run, "(Q3 select a)"), SERVER(READY, "(R3)"),
	      CLIENT(repeated(UNSEEN, 20), "lost"), SERVER(READY, ""),
	      CLIENT(run, "(Q4 EXECUTE s1)"), SERVER(READY, "(R4)"),
	      CLIENT(pg_message('Q',
				JOIN(BYTES("select 'sec"), repeated(UNSEEN, 9), BYTES("ret'\0"))),
		     "(Q5 select ?...)"));
}

TEST(a_begin_with_modes_does_not_name_a_request)
{
	CHECK(CLIENT(JOIN(PG('P', "\0BEGIN READ ONLY\0\0\0"), PG('B', "\0\0"), RUN_PORTAL,
			  PG('P', "\0select a\0\0\0"), PG('B', "\0\0"), RUN_PORTAL, SYNC),
		     "(Q1 select a)"));
}

/* Lengths of 66, 80 and 81 begin with B, P and Q. */
TEST(text_behind_a_little_endian_length_is_not_taken_for_sql)
{
	for (u8 size = 20; size < 120; size++) {
		GString *message = JOIN(repeated(size, 1), BYTES("\0\0\0{\"pw\":\"secret\"}"),
					repeated(' ', size - 15));

		CHECK(CLIENT(message, ""), CLIENT(message, ""), SERVER(message, ""));
	}
	CHECK(CLIENT(PG('Q', "{\"pw\":\"secret\"}\0"), "(Q1)"));
	CHECK_EVERY_SPLIT(CLIENT(PG('Q', "/* a */ (select 'secret')\0"), "(Q1 (select ?))"));
}

/* HTTP/2 */

static GString *frame(u8 type, u8 flags, u32 stream, GString *payload)
{
	const char header[] = {
		0, (char)(payload->len >> 8), (char)payload->len, (char)type, (char)flags, 0,
		0, (char)(stream >> 8),	      (char)stream
	};

	return g_string_prepend_len(payload, header, sizeof(header));
}

#define PREFACE JOIN(BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), frame(4, 0, 0, BYTES("")))
#define HEADERS(flags, stream, block) frame(1, flags, stream, BYTES(block))
#define DATA(flags, stream) frame(0, flags, stream, BYTES("secret"))
#define RESET(stream) frame(3, 0, stream, BYTES("\0\0\0\x08"))

/* The first block is that of RFC 7541, C.4.1, with its Huffman code. */
TEST(http2_has_streams_that_overtake_each_other)
{
	CHECK_EVERY_SPLIT(
		SERVER(frame(4, 0, 0, BYTES("")), ""), CLIENT(PREFACE, ""),
		CLIENT(JOIN(HEADERS(0x5, 1,
				    "\x82\x86\x84\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff"),
			    HEADERS(0x28, 3, "\x02\0\0\0\0\x10\x83\x86\x44\x0a/a/\0\0"),
			    frame(9, 0x4, 3, BYTES("77?pw=x\x40\x0btraceparent\x37" PARENT))),
		       "(Q1 GET /) (Q3 POST /a/:id " PARENT),
		CLIENT(JOIN(DATA(0, 3), DATA(0x1, 3), HEADERS(0x5, 5, "\x82\x86\xbf")),
		       "Q3) (Q5 GET /a/:id)"),
		SERVER(JOIN(HEADERS(0x4, 5, "\x88"), HEADERS(0x4, 3, "\x88"), DATA(0x1, 3)),
		       "(R5 (R3)"),
		SERVER(JOIN(frame(6, 0, 0, BYTES("12345678")), DATA(0, 5), HEADERS(0x5, 5, "\xbe")),
		       "R5)"),
		SERVER(RESET(1), "(R1 reset)"));
}

TEST(a_client_that_gives_a_stream_up_says_so)
{
	CHECK(CLIENT(JOIN(PREFACE, HEADERS(0x5, 1, "\x82\x86\x84")), "(Q1 GET /)"),
	      CLIENT(RESET(1), "Q1 reset"), SERVER(HEADERS(0x5, 1, "\x88"), ""));
}

TEST(in_mid_connection_http2_labels_say_only_what_is_known)
{
	CHECK(SAYS("the rest of a frame", ""), SERVER(HEADERS(0x5, 99, "\x88"), ""),
	      CLIENT(HEADERS(0x5, 101, "\xc0\x83\x86\xbe"), "(Q101 POST (unknown path))"),
	      SERVER(JOIN(DATA(0x1, 97), HEADERS(0x5, 101, "\x88")), "(R101)"),
	      CLIENT(HEADERS(0x5, 103, "\x82\x86\x44\x02/a"), "(Q103 GET /a)"),
	      /* The name of this one is an unknown entry's, yet it takes a place in the table. */
	      CLIENT(HEADERS(0x5, 105, "\x82\x86\x7f\x01\x07/secret"), "(Q105 GET (unknown path))"),
	      CLIENT(HEADERS(0x5, 107, "\x82\x86\xbf"), "(Q107 GET /a)"),
	      /* Here an entry is added unseen, so that /a is no longer where it was. */
	      CLIENT(frame(1, 0x5, 109, JOIN(BYTES("\x82\x86"), repeated(UNSEEN, 4))),
		     "(Q109 GET (unknown path))"),
	      CLIENT(HEADERS(0x5, 111, "\x82\x86\xbf"), "(Q111 GET (unknown path))"),
	      CLIENT(HEADERS(0x5, 113, "\x82\x86\xff\xff\x03"), "(Q113 GET (unknown path))"),
	      CLIENT(HEADERS(0x5, 115, "\x82\x86\x04\x02/b"), "(Q115 GET /b)"));
}

TEST(http2_finds_its_frames_again)
{
	CHECK(CLIENT(JOIN(PREFACE, HEADERS(0x5, 1, "\x82\x86\x44\x02/a")), "(Q1 GET /a)"),
	      SERVER(JOIN(HEADERS(0x4, 1, "\x88"), repeated(UNSEEN, 99)), "(R1 lost"),
	      CLIENT(HEADERS(0x5, 3, "\x82\x86\xbe"), "(Q3 GET /a)"), SAYS("more of a body", ""),
	      SERVER(JOIN(DATA(0x1, 1), HEADERS(0x5, 3, "\x88")), "R1) (R3)"),
	      CLIENT(repeated(UNSEEN, 20), "lost"),
	      CLIENT(HEADERS(0x5, 7, "\x82\x86\xbe"), "(Q7 GET (unknown path))"));
}

TEST(of_too_many_open_streams_only_the_oldest_are_forgotten)
{
	GString *requests = JOIN(PREFACE, HEADERS(0x5, 1, "\x82\x86\x44\x02/a"));
	GString *asked = g_string_new("(Q1 GET /a)");

	for (u32 stream = 3; stream < 10000; stream += 2) {
		GString *request = HEADERS(0x5, stream, "\x82\x86\xbe");

		g_string_append_len(requests, request->str, (gssize)request->len);
		g_string_append_printf(asked, " (Q%u GET /a)", stream);
	}
	CHECK(CLIENT(requests, asked->str),
	      SERVER(JOIN(HEADERS(0x5, 1, "\x88"), HEADERS(0x5, 8001, "\x88")), "(R8001)"));
}

/* All of them */

TEST(other_protocols_give_nothing)
{
	GRand *random = g_rand_new_with_seed(1);
	g_autoptr(GArray) found = messages_create();
	struct connection *connection = connection_create();

	CHECK(ASKS("SSH-2.0-OpenSSH\r\n", ""), SAYS("220 mail ESMTP\r\n", ""),
	      ASKS("\x16\x03\x01\x02\0\x01", ""), ASKS("{\"get\": 1}\n", ""),
	      ASKS("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", ""), ASKS("\x09\0\0\0\x03select 1", ""));
	for (int i = 0; i < 200000; i++) {
		u32 words[16];

		for (size_t n = 0; n < ARRAY_SIZE(words); n++)
			words[n] = g_rand_int(random);
		connection_add(connection, i % 2, &(struct piece){ (u8 *)words, sizeof(words) }, 1,
			       found);
	}
	EXPECT_EQ(0, found->len);
}

static void count_flags(void *counts, struct event *ev)
{
	((int *)counts)[ev->message.flags == WL_MESSAGE_LOST_TRACK]++;
}

TEST(connections_are_forgotten_to_keep_within_memory_and_closed_ones_first)
{
	static char request[] = "GET / HTTP/1.1\r\n\r\n";
	struct transfer transfer = { .bytes = (u8 *)request,
				     .nr_stretches = 1,
				     .stretches = { { 0, sizeof(request) - 1 } } };
	int counts[2] = {};
	struct sockets *sockets = sockets_create(100000, count_flags, counts);

	for (u64 object = 1; object <= 10000; object++) {
		sockets_add(sockets, object, &transfer, &transfer, 0, strlen(request));
		if (object > 10)
			sockets_close(sockets, object);
	}
	EXPECT_EQ(10000, counts[0]);
	EXPECT_EQ(0, counts[1]);
	for (u64 object = 20000; object < 30000; object++)
		sockets_add(sockets, object, &transfer, &transfer, 0, strlen(request));
	EXPECT_GT(counts[1], 9500);
	sockets_destroy(sockets);
}

static void count_transfer(void *count, struct transfer *transfer)
{
	++*(int *)count;
}

TEST(what_piles_up_behind_a_blocked_write_is_bounded)
{
	static const u8 bytes[WL_DATA_BUDGET];
	struct capture capture = { .pipeline = pipeline_create(&capture) };
	struct event write = { .time = 1,
			       .tid = 1,
			       .socket_data = { 7, WL_DATA_FIRST | WL_DATA_SENT, 0,
						WL_DATA_ANY_SIZE } };
	struct event read = { .time = 2,
			      .tid = 2,
			      .size = sizeof(bytes),
			      .data = bytes,
			      .socket_data = { 8, WL_DATA_FIRST, 0, sizeof(bytes) } };
	int taken = 0, most_waiting = 0;
	struct transfers *transfers = transfers_create(&capture, count_transfer, &taken);

	transfers_add_piece(transfers, &write);
	for (int added = 2; added <= 5000; added++) {
		transfers_add_piece(transfers, &read);
		most_waiting = MAX(most_waiting, added - taken);
	}
	EXPECT_EQ(5000, taken);
	EXPECT_EQ(32, most_waiting * sizeof(bytes) >> 20);
	transfers_destroy(transfers);
	pipeline_destroy(capture.pipeline);
}

static void spell_transfer(void *letters, struct transfer *transfer)
{
	g_string_append_c(letters, transfer->kind == TRANSFER_LOSS ? '!' : 't');
}

TEST(no_two_transfers_are_taken_for_neighbours_if_a_drop_may_lie_between)
{
	struct capture capture = { .pipeline = pipeline_create(&capture) };
	struct event loss = { .time = 15, .lost = { 9, WL_LOSS_RING_FULL, 20 } };
	struct event read = {
		.tid = 1, .size = 1, .data = "x", .socket_data = { 7, WL_DATA_FIRST, 0, 1 }
	};
	g_autoptr(GString) letters = g_string_new(NULL);
	struct transfers *transfers = transfers_create(&capture, spell_transfer, letters);

	for (read.time = 10; read.time <= 60; read.time += 10) {
		if (read.time == 20)
			transfers_lose(transfers, &loss);
		transfers_add_piece(transfers, &read);
	}
	EXPECT_STREQ("t!!t!t!ttt", letters->str);
	transfers_destroy(transfers);
	pipeline_destroy(capture.pipeline);
}

TEST_HARNESS_MAIN

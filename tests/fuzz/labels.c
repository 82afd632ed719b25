// SPDX-License-Identifier: GPL-2.0-only
/*
 * What strangers send, through every parser of --labels. An input is the life of one socket: steps
 * that are parted by NEXT, each a letter and then its bytes. See take_step() for the letters.
 */
#include <stdlib.h>

#include "capture/labels/tls.h"

#define NEXT "\n~"
#define UNSEEN 0xf8 /* stands for a byte that the back end did not copy */
#define SOCKET 7
#define SESSION 0x1000
#define MAX_MEMORY 200000

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

static void check_text(const char *text, size_t size)
{
	if (size > MAX_LABEL || !g_utf8_validate(text, (gssize)size, NULL))
		abort();
	for (const char *at = text; at < text + size; at = g_utf8_next_char(at))
		if (!g_unichar_isprint(g_utf8_get_char(at)))
			abort();
}

static void check_message(void *begun, struct event *ev)
{
	size_t length = strnlen(ev->data, ev->size);
	void *stream = INT_KEY(ev->message.stream);
	u64 flags = ev->message.flags;

	check_text(ev->data, length);
	if (ev->size != length && ev->size != length + 1 + TRACEPARENT_LENGTH)
		abort();
	/* Nothing of a reply is kept, and each is that of a request that was told. */
	if ((flags & (WL_MESSAGE_BEGINS | WL_MESSAGE_REPLY)) == WL_MESSAGE_BEGINS)
		g_hash_table_add(begun, stream);
	else if (flags & WL_MESSAGE_REPLY && (ev->size || !g_hash_table_contains(begun, stream)))
		abort();
}

static struct transfer transfer_of(const u8 *bytes, size_t size, u32 flags)
{
	struct transfer transfer = { .object = flags & WL_DATA_PLAINTEXT ? SESSION : SOCKET,
				     .flags = flags,
				     .tid = 1,
				     .size = size,
				     .offered = size,
				     .bytes = g_malloc(size) };

	for (size_t at = 0; at < size; at++) {
		bool starts = !at || bytes[at - 1] == UNSEEN;

		if (bytes[at] == UNSEEN)
			continue;
		if (starts && transfer.nr_stretches == MAX_STRETCHES)
			break;
		if (starts)
			transfer.stretches[transfer.nr_stretches++] = (struct stretch){ at };
		transfer.stretches[transfer.nr_stretches - 1].size++;
		transfer.bytes[transfer.nr_bytes++] = bytes[at];
	}
	transfer.bytes = g_realloc(transfer.bytes, transfer.nr_bytes);
	return transfer;
}

static void take_text(u8 letter, const u8 *bytes, size_t size)
{
	/* Of the exact size, so that the sanitizer sees a read beyond it. */
	g_autofree char *text = g_memdup2(bytes, size);
	struct label label = {};

	if (letter == 's')
		label_add_sql(&label, text, size, size % 2);
	else
		label_add_path(&label, text, size);
	check_text(label.text, label.length);
	if (letter != 's' && strpbrk(label.text, "?#;=@%"))
		abort();
}

static void take_step(struct sockets *sockets, struct tls *tls, u8 letter, const u8 *bytes,
		      size_t size)
{
	static const u32 flags[UINT8_MAX + 1] = {
		['>'] = WL_DATA_SENT, /* write(); any letter that has no other use is a read() */
		['w'] = WL_DATA_PLAINTEXT | WL_DATA_SENT,
		['r'] = WL_DATA_PLAINTEXT | WL_DATA_RECEIVES,
		['='] = WL_DATA_PLAINTEXT | WL_DATA_RETURNS,
		['?'] = WL_DATA_PLAINTEXT | WL_DATA_RETURNS | WL_DATA_UNCOUNTED,
		['h'] = WL_DATA_PLAINTEXT,
		['f'] = WL_DATA_PLAINTEXT | WL_DATA_FREES,
	};
	struct transfer transfer = transfer_of(bytes, size, flags[letter]);

	if (letter == '!') {
		sockets_interrupt_all(sockets);
		tls_interrupt(tls);
	} else if (letter == 'x') {
		sockets_close(sockets, SOCKET);
		tls_close(tls, SOCKET);
	} else if ((letter == 's' || letter == 'p') && size) {
		take_text(letter, bytes, size);
	} else if (transfer.flags & WL_DATA_PLAINTEXT) {
		tls_take_call(tls, 1, &transfer);
	} else if (!tls_take_transfer(tls, &transfer)) {
		sockets_add(sockets, SOCKET, &transfer, &transfer, 0, size);
	}
	g_free(transfer.bytes);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	g_autoptr(GHashTable) begun = g_hash_table_new(NULL, NULL);
	struct sockets *sockets = sockets_create(MAX_MEMORY, check_message, begun);
	struct tls *tls = tls_create(sockets);

	for (size_t at = 0, end; at < size; at = end + strlen(NEXT)) {
		const u8 *next = memmem(bytes + at + 1, size - at - 1, NEXT, strlen(NEXT));

		end = next ? (size_t)(next - bytes) : size;
		take_step(sockets, tls, bytes[at], bytes + at + 1, end - at - 1);
	}
	tls_destroy(tls);
	sockets_destroy(sockets);
	return 0;
}

#define PARENT "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
#define RECORD           \
	"\x17\3\3\0\x20" \
	"0123456789abcdef0123456789abcdef"
#define SEED(literal)                        \
	{                                    \
		literal, sizeof(literal) - 1 \
	}

/* clang-format off */
static const struct {
	const char *bytes;
	size_t size;
} seeds[] = {
	SEED("<POST /v1/users/7?a=b HTTP/1.1\r\ntraceparent: " PARENT "\r\nExpect: 100-continue\r\n"
	     "Content-Length: 3\r\n\r\n" NEXT ">HTTP/1.1 100 Continue\r\n\r\n" NEXT
	     "<\xf8\xf8\xf8HEAD http://h/ HTTP/1.1\r\n\r\nCONNECT h:1 HT" NEXT "<TP/1.1\r\n\r\n" NEXT
	     ">HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nA: b\r\n\r\n"
	     "HTTP/1.1 304 Same\r\n\r\nHTTP/1.1 200 OK\r\n\r\n" NEXT "x"),
	SEED(">*2\r\n$3\r\nGET\r\n$1\r\nk\r\nping\r\n*1\r\n$8\r\njson.get\r\n" NEXT
	     "<$-1\r\n>1\r\n+a\r\n|1\r\n+t\r\n:3\r\n%1\r\n+a\r\n=5\r\ntxt:x\r\n-ERR\r\n" NEXT "!" NEXT
	     ">*2\r\n$6\r\nCLIENT\r\n$5\r\nREPLY\r\n"),
	SEED("<\0\0\0\x09\0\3\0\0\0" NEXT ">R\0\0\0\x08\0\0\0\0Z\0\0\0\5I" NEXT
	     "<Q\0\0\0\x0dselect 1\0" NEXT ">D\0\0\0\5\xf8Z\0\0\0\5I" NEXT
	     "<P\0\0\0\x12s\0select $1\0\0\0B\0\0\0\7\0s\0E\0\0\0\4S\0\0\0\4" NEXT ">G\0\0\0\4" NEXT
	     "<d\0\0\0\5xc\0\0\0\4S\0\0\0\4" NEXT ">Z\0\0\0\5I"),
	SEED("<PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
	     "\0\0\6\1\5\0\0\0\1\x82\x86\x44\2/a"
	     "\0\0\x09\1\x28\0\0\0\3\1\0\0\0\0\x10\x83\x86\0"
	     "\0\0\x46\x09\4\0\0\0\3\xbe\x40\x0btraceparent\x37" PARENT NEXT
	     ">\0\0\1\1\4\0\0\0\1\x88\0\0\2\0\1\0\0\0\1\xf8\xf8\0\0\4\3\0\0\0\0\3\0\0\0\x08"),
	SEED(">\0\0\4\1\5\0\0\0\x65\xc0\x83\x86\xbe" NEXT "<\0\0\1\1\5\0\0\0\x65\x88" NEXT "!" NEXT
	     ">\0\0\4\1\5\0\0\0\x67\x82\x86\xf8\xf8"),
	SEED("h" NEXT "<\x16\3\1\0\0" NEXT ">\x16\3\3\0\0" NEXT
	     "r" NEXT "<" RECORD RECORD NEXT "=GET /a HTTP/1.1\r\n\r\n" NEXT "r" NEXT "=GET /b" NEXT
	     "wHTTP/1.1 204 \r\n\r\n" NEXT ">" RECORD NEXT "=HTTP/1.1 204 \r\n\r\n" NEXT "r" NEXT "?"
	     NEXT "f"),
	SEED("<" RECORD NEXT "r" NEXT "=" NEXT ">" RECORD NEXT "<" RECORD NEXT "r" NEXT "=PING\r\n"
	     NEXT "w+PONG\r\n" NEXT "=+PONG\r\n" NEXT ">" RECORD),
	SEED("sselect E'a\\'', $t$x$t$, -1.5e-3, \"caf\xc3\xa9\" from t /* /* */ traceparent='" PARENT
	     "' */ where a in (1, $2), (null) -- c\n; set x to y;" NEXT
	     "phttp://u:p@h/v1.2/v1beta1/sha256/getUserById;s=1/deadbeef/a.b?q#f"),
};
/* clang-format on */

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *folder = getenv("WAKELINE_FUZZ_SEEDS");

	for (size_t i = 0; folder && i < ARRAY_SIZE(seeds); i++) {
		g_autofree char *path = g_strdup_printf("%s/seed%zu", folder, i);

		g_file_set_contents(path, seeds[i].bytes, (gssize)seeds[i].size, NULL);
	}
	return 0;
}

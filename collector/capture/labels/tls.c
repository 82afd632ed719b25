// SPDX-License-Identifier: GPL-2.0-only
/*
 * A session does not say which socket it is on, but its thread's syscalls do. Most programs let the
 * library make them, and then one record is proof:
 *
 *	SSL_read(A) ... read(7), a record ... returns		A is on 7
 *
 * Node and asyncio make them themselves. There it takes two neighbours that agree:
 *
 *	read(7), a record | SSL_read(A) ... SSL_write(A) | write(7), a record
 *
 * A server may get its first request with the end of the handshake, and then SSL_read() makes no
 * syscall. SSL_do_handshake() ends in a jump, so its return is not seen, but this is its pattern:
 *
 *	SSL_do_handshake(A) | read(7), a hello | write(7), a hello
 *
 * What a read gives is parsed when it returns. What a write is given is parsed a record at a time,
 * each at the syscall that sends it off, or at the return if there was none.
 */
#include "capture/labels/tls.h"

#define RECORD_HEADER 5
#define FIRST_RECORD_TYPE 20
#define HANDSHAKE 22
#define APPLICATION_DATA 23
#define MAX_PLAINTEXT 16384
#define MAX_CIPHERTEXT (MAX_PLAINTEXT + 2048)
/* Beyond so many, a table starts again: what is still alive is soon found anew. */
#define MAX_ENTRIES 262144

/* Of one read from a socket. Any that follow are taken for a part of the last. */
#define MAX_RECORDS 64
/* What a record has besides its text, with the ciphers in use: a header, a nonce and a tag. */
#define MAX_RECORD_OVERHEAD (RECORD_HEADER + 8 + 16)

struct session_key {
	u64 address;
	u32 pid;
};

struct session {
	struct session_key key;
	u64 socket; /* 0 until it is known */
	u64 read_before, written_after; /* the sockets that were used next to its calls */
	bool makes_syscalls;
	bool in_record; /* a write was short */
	u32 ciphertext; /* written since plaintext was last parsed */
	u64 parsed; /* of what the write in progress, or its repetition, was given */
};

struct caller {
	struct session_key session; /* of its present or last call */
	bool in_call;
	bool has_returned; /* and has used no socket since */
	u64 has_read; /* the socket, if a record from it was the last thing */
	u64 has_read_hello; /* the socket, if it has since that call began */
	struct transfer call;

	/* The records in its latest read from a socket, which its next calls give out one by one. */
	u32 record_offsets[MAX_RECORDS];
	u32 nr_records;
	u32 record; /* the one that comes next */
	u32 given; /* of that one's text */
};

struct tls {
	struct sockets *sockets;
	GHashTable *sessions;
	GHashTable *by_socket;
	GHashTable *callers; /* by thread */
	GHashTable *unlabelled; /* open sockets */
	u64 nr_unlabelled; /* besides those */
};

static guint hash_key(const void *pointer)
{
	const struct session_key *key = pointer;

	return key->address / 16 + key->pid * 31;
}

static gboolean keys_are_equal(const void *left, const void *right)
{
	const struct session_key *a = left, *b = right;

	return a->address == b->address && a->pid == b->pid;
}

static void caller_destroy(void *caller)
{
	g_free(((struct caller *)caller)->call.bytes);
	g_free(caller);
}

struct tls *tls_create(struct sockets *sockets)
{
	struct tls *tls = g_new0(struct tls, 1);

	tls->sockets = sockets;
	tls->sessions = g_hash_table_new_full(hash_key, keys_are_equal, NULL, g_free);
	tls->by_socket = g_hash_table_new(NULL, NULL);
	tls->callers = g_hash_table_new_full(NULL, NULL, NULL, caller_destroy);
	tls->unlabelled = g_hash_table_new(NULL, NULL);
	return tls;
}

void tls_destroy(struct tls *tls)
{
	g_hash_table_unref(tls->sessions);
	g_hash_table_unref(tls->by_socket);
	g_hash_table_unref(tls->callers);
	g_hash_table_unref(tls->unlabelled);
	g_free(tls);
}

/* An SSL_free() may be among them, after which an address is another session's. */
void tls_interrupt(struct tls *tls)
{
	g_hash_table_remove_all(tls->by_socket);
	g_hash_table_remove_all(tls->sessions);
	g_hash_table_remove_all(tls->callers);
}

void tls_close(struct tls *tls, u64 object)
{
	tls->nr_unlabelled += g_hash_table_remove(tls->unlabelled, INT_KEY(object));
}

u64 tls_count_unlabelled(const struct tls *tls)
{
	return tls->nr_unlabelled + g_hash_table_size(tls->unlabelled);
}

bool starts_tls_record(const struct transfer *transfer)
{
	const u8 *bytes = transfer->bytes;

	return transfer->nr_stretches && !transfer->stretches[0].offset &&
	       MIN(transfer->size, transfer->stretches[0].size) >= RECORD_HEADER &&
	       bytes[0] >= FIRST_RECORD_TYPE && bytes[0] <= APPLICATION_DATA && bytes[1] == 3 &&
	       bytes[2] <= 3 && (bytes[3] << 8 | bytes[4]) <= MAX_CIPHERTEXT;
}

static void untie(struct tls *tls, struct session *session)
{
	if (session && session->socket) {
		g_hash_table_remove(tls->by_socket, INT_KEY(session->socket));
		session->socket = 0;
	}
}

static void tie(struct tls *tls, struct session *session, u64 socket)
{
	if (session->socket == socket)
		return;
	untie(tls, session);
	untie(tls, g_hash_table_lookup(tls->by_socket, INT_KEY(socket)));
	session->socket = socket;
	g_hash_table_insert(tls->by_socket, INT_KEY(socket), session);
	g_hash_table_remove(tls->unlabelled, INT_KEY(socket));
}

static void tie_if_agreed(struct tls *tls, struct session *session)
{
	if (!session->makes_syscalls && !session->socket && session->read_before &&
	    session->read_before == session->written_after)
		tie(tls, session, session->read_before);
}

static struct caller *caller_of(struct tls *tls, u32 tid)
{
	struct caller *caller = g_hash_table_lookup(tls->callers, INT_KEY(tid));

	if (!caller) {
		caller = g_new0(struct caller, 1);
		g_hash_table_insert(tls->callers, INT_KEY(tid), caller);
	}
	return caller;
}

static void enter_call(struct tls *tls, struct caller *caller, struct session_key key,
		       struct transfer *call)
{
	struct session *session = g_hash_table_lookup(tls->sessions, &key);

	if (call->flags & WL_DATA_FREES) {
		untie(tls, session);
		g_hash_table_remove(tls->sessions, &key);
		return;
	}
	if (!session) {
		session = g_new0(struct session, 1);
		session->key = key;
		g_hash_table_insert(tls->sessions, &session->key, session);
	}
	session->read_before = caller->has_read ?: session->read_before;
	tie_if_agreed(tls, session);
	g_free(caller->call.bytes);
	caller->session = key;
	caller->in_call = call->flags & (WL_DATA_SENT | WL_DATA_RECEIVES);
	caller->has_returned = !caller->in_call;
	caller->has_read = caller->has_read_hello = 0;
	caller->call = *call;
	call->bytes = NULL;
}

static void parse_written(struct tls *tls, struct session *session, const struct caller *caller,
			  const struct transfer *by, u64 up_to)
{
	if (session->socket)
		sockets_add(tls->sockets, session->socket, by, &caller->call, session->parsed,
			    up_to);
	session->parsed = MAX(session->parsed, up_to);
}

static void find_records(struct caller *caller, const struct transfer *read)
{
	u32 size = starts_tls_record(read) ? MIN(read->size, read->stretches[0].size) : 0;

	caller->nr_records = caller->record = caller->given = caller->record_offsets[0] = 0;
	for (u32 at = 0; at + RECORD_HEADER <= size && caller->nr_records < MAX_RECORDS;
	     at += RECORD_HEADER + (read->bytes[at + 3] << 8 | read->bytes[at + 4]))
		caller->record_offsets[caller->nr_records++] = at;
}

/* Returns the offset of the record that a read of this size was from. */
static u32 take_from_record(struct caller *caller, u32 size)
{
	const u32 *offsets = &caller->record_offsets[caller->record];

	caller->given += size;
	if (size && caller->record + 1 < caller->nr_records &&
	    caller->given + MAX_RECORD_OVERHEAD >= offsets[1] - offsets[0]) {
		caller->record++;
		caller->given = 0;
	}
	return offsets[0];
}

static void leave_call(struct tls *tls, struct caller *caller, struct transfer *result)
{
	struct session *session = g_hash_table_lookup(tls->sessions, &caller->session);

	if (!session || !caller->in_call) {
		/* Its entry came before the probes. */
	} else if (result->flags & WL_DATA_UNCOUNTED) {
		sockets_interrupt(tls->sockets, session->socket, result);
		session->parsed = 0;
	} else if (caller->call.flags & WL_DATA_SENT) {
		parse_written(tls, session, caller, result, result->size);
		session->parsed -= result->size;
	} else if (session->socket) {
		result->record_offset = take_from_record(caller, result->size);
		sockets_add(tls->sockets, session->socket, result, result, 0, result->size);
	}
	caller->has_returned = caller->in_call;
	caller->in_call = false;
	g_clear_pointer(&caller->call.bytes, g_free);
}

static void bound_tables(struct tls *tls)
{
	if (g_hash_table_size(tls->sessions) < MAX_ENTRIES &&
	    g_hash_table_size(tls->callers) < MAX_ENTRIES / 16)
		return;
	tls_interrupt(tls);
	sockets_interrupt_all(tls->sockets);
}

void tls_take_call(struct tls *tls, u32 pid, struct transfer *call)
{
	bound_tables(tls);
	if (call->flags & WL_DATA_RETURNS)
		leave_call(tls, caller_of(tls, call->tid), call);
	else
		enter_call(tls, caller_of(tls, call->tid),
			   (struct session_key){ call->object, pid }, call);
}

/* A syscall inside SSL_write(). Records are full but for the last, and longer than their text. */
static void count_ciphertext(struct tls *tls, struct session *session, const struct caller *caller,
			     const struct transfer *write)
{
	u64 records;

	if (!session->in_record && !(starts_tls_record(write) && *write->bytes == APPLICATION_DATA))
		return;
	session->ciphertext += write->size;
	session->in_record = write->size < write->offered;
	if (session->in_record)
		return;
	records = (session->ciphertext + MAX_CIPHERTEXT - 1) / MAX_CIPHERTEXT;
	parse_written(tls, session, caller, write,
		      MIN(session->parsed + MIN(session->ciphertext, records * MAX_PLAINTEXT),
			  caller->call.size));
	session->ciphertext = 0;
}

static void follow_caller(struct tls *tls, const struct transfer *transfer, bool is_record)
{
	struct caller *caller = is_record ?
					caller_of(tls, transfer->tid) :
					g_hash_table_lookup(tls->callers, INT_KEY(transfer->tid));
	struct session *session = caller ? g_hash_table_lookup(tls->sessions, &caller->session) :
					   NULL;
	bool sent = transfer->flags & WL_DATA_SENT;
	bool is_hello = is_record && *transfer->bytes == HANDSHAKE;

	if (!caller)
		return;
	if (is_hello && !sent)
		caller->has_read_hello = transfer->object;
	if (session && is_record &&
	    (caller->in_call || (is_hello && sent && !session->socket &&
				 caller->has_read_hello == transfer->object))) {
		session->makes_syscalls = true;
		tie(tls, session, transfer->object);
	} else if (session && caller->has_returned && is_record && sent) {
		session->written_after = transfer->object;
		tie_if_agreed(tls, session);
	}
	if (session && caller->in_call && caller->call.flags & WL_DATA_SENT && sent &&
	    session->socket == transfer->object)
		count_ciphertext(tls, session, caller, transfer);
	if (!sent)
		find_records(caller, transfer);
	caller->has_returned = false;
	caller->has_read = is_record && !sent && !caller->in_call ? transfer->object : 0;
}

bool tls_take_transfer(struct tls *tls, const struct transfer *transfer)
{
	bool is_record = starts_tls_record(transfer);

	if (!is_record && !g_hash_table_size(tls->callers))
		return false;
	bound_tables(tls);
	if (transfer->size && transfer->kind == TRANSFER_MADE)
		follow_caller(tls, transfer, is_record);
	if (g_hash_table_contains(tls->by_socket, INT_KEY(transfer->object)))
		return true;
	if (is_record && *transfer->bytes == APPLICATION_DATA &&
	    g_hash_table_size(tls->unlabelled) < MAX_ENTRIES)
		g_hash_table_add(tls->unlabelled, INT_KEY(transfer->object));
	return false;
}

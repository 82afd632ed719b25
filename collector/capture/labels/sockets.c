// SPDX-License-Identifier: GPL-2.0-only
#include "capture/labels/sockets.h"

/* A closed socket may live on in another process or descriptor, and is then soon used again. */
#define MAX_CLOSED 4096
#define TABLE_OVERHEAD 64

struct socket {
	u64 object;
	struct connection *connection;
	size_t memory;
	u64 interruptions; /* of all sockets, at its last transfer */
	GQueue *queue;
	GList link;
};

struct sockets {
	GHashTable *by_object;
	GQueue open, closed; /* the longest unused first */
	size_t memory, max_memory;
	u64 interruptions;
	GArray *found;
	void (*emit)(void *context, struct event *ev);
	void *context;
};

static void socket_destroy(void *pointer)
{
	struct socket *socket = pointer;

	connection_destroy(socket->connection);
	g_free(socket);
}

struct sockets *sockets_create(size_t max_memory, void (*emit)(void *context, struct event *ev),
			       void *context)
{
	struct sockets *sockets = g_new0(struct sockets, 1);

	sockets->by_object = g_hash_table_new_full(NULL, NULL, NULL, socket_destroy);
	sockets->max_memory = max_memory;
	sockets->found = g_array_new(FALSE, FALSE, sizeof(struct message));
	sockets->emit = emit;
	sockets->context = context;
	return sockets;
}

void sockets_destroy(struct sockets *sockets)
{
	g_hash_table_unref(sockets->by_object);
	g_array_unref(sockets->found);
	g_free(sockets);
}

static void emit_found(struct sockets *sockets, u64 object, const struct transfer *by)
{
	for (guint i = 0; i < sockets->found->len; i++) {
		const struct message *message = &g_array_index(sockets->found, struct message, i);
		const struct label *label = &message->label;
		char strings[sizeof(label->text) + sizeof(label->traceparent)];
		struct event ev = { .tid = by->tid,
				    .cpu = by->cpu,
				    .type = WL_EV_MESSAGE,
				    .size = label->length,
				    .data = strings,
				    .message = { object, message->flags, message->stream,
						 message->offset } };

		if (by->flags & WL_DATA_PLAINTEXT &&
		    !(message->flags & (WL_MESSAGE_SENT | WL_MESSAGE_REPLY)))
			ev.message.offset = by->record_offset;

		memcpy(strings, label->text, label->length + 1);
		if (*label->traceparent) {
			memcpy(strings + ev.size + 1, label->traceparent, TRACEPARENT_LENGTH);
			ev.size += 1 + TRACEPARENT_LENGTH;
		}
		sockets->emit(sockets->context, &ev);
	}
	g_array_set_size(sockets->found, 0);
}

static void move_to(struct socket *socket, GQueue *queue)
{
	if (socket->queue)
		g_queue_unlink(socket->queue, &socket->link);
	socket->queue = queue;
	g_queue_push_tail_link(queue, &socket->link);
}

static void forget(struct sockets *sockets, struct socket *socket)
{
	g_queue_unlink(socket->queue, &socket->link);
	sockets->memory -= socket->memory;
	g_hash_table_remove(sockets->by_object, INT_KEY(socket->object));
}

void sockets_interrupt(struct sockets *sockets, u64 object, const struct transfer *by)
{
	struct socket *socket = g_hash_table_lookup(sockets->by_object, INT_KEY(object));

	if (!socket)
		return;
	connection_interrupt(socket->connection, sockets->found);
	emit_found(sockets, object, by);
}

void sockets_interrupt_all(struct sockets *sockets)
{
	sockets->interruptions++;
}

static void make_room(struct sockets *sockets, const struct transfer *by)
{
	while (sockets->memory > sockets->max_memory) {
		struct socket *oldest = g_queue_peek_head(&sockets->closed) ?:
						g_queue_peek_head(&sockets->open);

		if (oldest->queue == &sockets->open)
			sockets_interrupt(sockets, oldest->object, by);
		forget(sockets, oldest);
	}
}

void sockets_add(struct sockets *sockets, u64 object, const struct transfer *by,
		 const struct transfer *data, u64 from, u64 to)
{
	struct socket *socket = g_hash_table_lookup(sockets->by_object, INT_KEY(object));
	struct piece pieces[MAX_PIECES];

	if (from >= to)
		return;
	if (!socket) {
		socket = g_new(struct socket, 1);
		*socket = (struct socket){ object, connection_create(), .link.data = socket };
		g_hash_table_insert(sockets->by_object, INT_KEY(object), socket);
	}
	move_to(socket, &sockets->open);
	if (socket->interruptions != sockets->interruptions)
		connection_interrupt(socket->connection, sockets->found);
	socket->interruptions = sockets->interruptions;
	connection_add(socket->connection, data->flags & WL_DATA_SENT, pieces,
		       transfer_pieces(data, from, to, pieces), sockets->found);
	emit_found(sockets, object, by);

	sockets->memory -= socket->memory;
	socket->memory = TABLE_OVERHEAD + sizeof(*socket) + connection_memory(socket->connection);
	sockets->memory += socket->memory;
	make_room(sockets, by);
}

void sockets_close(struct sockets *sockets, u64 object)
{
	struct socket *socket = g_hash_table_lookup(sockets->by_object, INT_KEY(object));

	if (!socket)
		return;
	move_to(socket, &sockets->closed);
	if (sockets->closed.length > MAX_CLOSED)
		forget(sockets, g_queue_peek_head(&sockets->closed));
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * A close() does not say that a socket is gone, since a child may have it too. So sockets are
 * forgotten only when room is needed, the longest idle first. The kernel describes one again at
 * its next use, as its own memory of descriptions is much shorter.
 */
#include "capture/recording/served_sockets.h"

#define MAX_STREAMS_A_SOCKET 4096

void served_sockets_init(struct served_sockets *sockets)
{
	*sockets = (struct served_sockets){
		.by_object = g_hash_table_new(NULL, NULL),
		.by_flow = g_hash_table_new(flow_hash, flow_equal),
	};
}

void served_sockets_release(struct served_sockets *sockets)
{
	for (int list = 0; list < NR_SOCKET_LISTS; list++)
		while (sockets->lists[list].head)
			served_socket_forget(sockets, sockets->lists[list].head->data);
	g_hash_table_unref(sockets->by_object);
	g_hash_table_unref(sockets->by_flow);
}

struct served_socket *served_socket_of_object(const struct served_sockets *sockets, u64 object)
{
	return object ? g_hash_table_lookup(sockets->by_object, INT_KEY(object)) : NULL;
}

struct served_socket *served_socket_of_flow(const struct served_sockets *sockets,
					    const struct flow *flow)
{
	return g_hash_table_lookup(sockets->by_flow, flow);
}

static void drop_flow(struct served_sockets *sockets, const struct served_socket *socket,
		      const struct flow *flow)
{
	if (served_socket_of_flow(sockets, flow) == socket)
		g_hash_table_remove(sockets->by_flow, flow);
}

void served_socket_set_alias(struct served_sockets *sockets, struct served_socket *socket,
			     const struct flow *flow)
{
	drop_flow(sockets, socket, &socket->alias);
	socket->alias = *flow;
	g_hash_table_replace(sockets->by_flow, &socket->alias, socket);
}

void served_socket_forget(struct served_sockets *sockets, struct served_socket *socket)
{
	served_streams_clear(sockets, socket);
	drop_flow(sockets, socket, &socket->flow);
	drop_flow(sockets, socket, &socket->alias);
	g_hash_table_remove(sockets->by_object, INT_KEY(socket->object));
	g_queue_unlink(&sockets->lists[socket->list], &socket->link);
	sockets->nr_sockets--;
	g_free(socket);
}

void served_socket_move(struct served_sockets *sockets, struct served_socket *socket,
			enum socket_list list)
{
	g_queue_unlink(&sockets->lists[socket->list], &socket->link);
	socket->list = list;
	g_queue_push_tail_link(&sockets->lists[list], &socket->link);
}

static struct served_socket *socket_create(struct served_sockets *sockets)
{
	struct served_socket *socket = g_new0(struct served_socket, 1);

	for (int list = 0; sockets->nr_sockets == MAX_SERVED_SOCKETS; list++)
		if (sockets->lists[list].head)
			served_socket_forget(sockets, sockets->lists[list].head->data);
	sockets->nr_sockets++;
	socket->link.data = socket;
	g_queue_push_tail_link(&sockets->lists[SOCKETS_IDLE], &socket->link);
	return socket;
}

struct served_socket *served_socket_get(struct served_sockets *sockets, u64 object,
					const struct flow *flow)
{
	struct served_socket *socket = served_socket_of_object(sockets, object);

	if (socket)
		return socket;
	socket = flow ? served_socket_of_flow(sockets, flow) : NULL;
	/* One with another object is an earlier connection between the same ports. */
	if (!socket || (object && socket->object)) {
		socket = socket_create(sockets);
		if (flow) {
			socket->flow = *flow;
			g_hash_table_replace(sockets->by_flow, &socket->flow, socket);
		}
	}
	if (object) {
		socket->object = object;
		g_hash_table_insert(sockets->by_object, INT_KEY(object), socket);
	}
	return socket;
}

static u64 remove_stream(struct served_sockets *sockets, struct served_socket *socket,
			 struct served_stream *stream)
{
	u64 start = stream->start;

	g_queue_unlink(&socket->streams, &stream->link);
	sockets->nr_streams--;
	g_free(stream);
	return start;
}

void served_stream_add(struct served_sockets *sockets, struct served_socket *socket, u64 id,
		       u64 start)
{
	struct served_stream *stream;

	/* Each socket may always have one, whatever the others have used up. */
	if (socket->streams.head && (socket->streams.length == MAX_STREAMS_A_SOCKET ||
				     sockets->nr_streams >= MAX_SERVED_STREAMS))
		remove_stream(sockets, socket, socket->streams.head->data);
	stream = g_new(struct served_stream, 1);
	*stream = (struct served_stream){ id, start, .link.data = stream };
	g_queue_push_tail_link(&socket->streams, &stream->link);
	sockets->nr_streams++;
}

u64 served_stream_take(struct served_sockets *sockets, struct served_socket *socket, u64 id)
{
	for (GList *it = socket->streams.head; it; it = it->next)
		if (((struct served_stream *)it->data)->id == id)
			return remove_stream(sockets, socket, it->data);
	return 0;
}

void served_streams_clear(struct served_sockets *sockets, struct served_socket *socket)
{
	while (socket->streams.head)
		remove_stream(sockets, socket, socket->streams.head->data);
}

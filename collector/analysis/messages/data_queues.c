// SPDX-License-Identifier: GPL-2.0-only
/*
 * The queues: how they are found, and how long they last.
 *
 *	pipe        held by its two ends ----| recycled
 *	connection  SYN .. accept -- held -- close .. among the unheld .. | recycled, the oldest first
 *
 * A connection's packets come before anybody holds it and after, so its two queues are found by
 * their addresses, and outlive their holders. data_queue_bytes.c and data_queue_packets.c fill them.
 */
#include <netinet/in.h>

#include "analysis/messages/data_queues_private.h"

/* Of connections that nobody holds. The open ones include those that wait to be accepted. */
#define MAX_UNHELD_OPEN 32768
#define MAX_UNHELD_CLOSED 4096

static void queue_free_contents(struct data_queue *queue)
{
	g_free(queue->unread.entries);
	g_free(queue->in_flight.entries);
	arrivals_release(&queue->arrivals);
}

static void queue_destroy(void *object)
{
	queue_free_contents(object);
	g_free(object);
}

struct data_queues *data_queues_create(void)
{
	struct data_queues *queues = g_new0(struct data_queues, 1);

	queues->all = g_ptr_array_new_with_free_func(queue_destroy);
	queues->spare = g_ptr_array_new();
	queues->by_tcp_flow = g_hash_table_new(flow_hash, flow_equal);
	queues->by_udp_flow = g_hash_table_new(flow_hash, flow_equal);
	return queues;
}

void data_queues_destroy(struct data_queues *queues)
{
	g_ptr_array_unref(queues->all);
	g_ptr_array_unref(queues->spare);
	g_hash_table_unref(queues->by_tcp_flow);
	g_hash_table_unref(queues->by_udp_flow);
	g_free(queues);
}

void data_queues_forget(struct data_queues *queues)
{
	queues->epoch++;
}

static struct data_queue *queue_create(struct data_queues *queues)
{
	struct data_queue *queue;

	if (queues->spare->len) {
		queue = g_ptr_array_steal_index_fast(queues->spare, queues->spare->len - 1);
	} else {
		queue = g_new0(struct data_queue, 1);
		g_ptr_array_add(queues->all, queue);
	}
	queue->queues = queues;
	queue->epoch = queues->epoch;
	queue->generation = ++queues->generations;
	queue->keeper = queue;
	queue->unheld.data = queue;
	queue_reset(queue);
	return queue;
}

static GHashTable *table_of(const struct data_queues *queues, int protocol)
{
	return protocol == IPPROTO_TCP ? queues->by_tcp_flow : queues->by_udp_flow;
}

static struct data_queue **recent_slot(struct data_queues *queues, const struct flow *flow)
{
	u32 ports = flow->source_port * 3U + flow->destination_port;

	return &queues->recent_tcp[ports % RECENT_FLOWS];
}

static void queue_recycle(struct data_queue *queue)
{
	struct data_queues *queues = queue->queues;

	if (queue->protocol)
		g_hash_table_remove(table_of(queues, queue->protocol), &queue->flow);
	if (*recent_slot(queues, &queue->flow) == queue)
		*recent_slot(queues, &queue->flow) = NULL;
	queue_free_contents(queue);
	*queue = (struct data_queue){};
	g_ptr_array_add(queues->spare, queue);
}

void data_queue_refile(struct data_queue *queue)
{
	struct data_queue *keeper = queue->keeper;
	bool is_closed = queue->is_finished && queue->reverse->is_finished;

	if (keeper->unheld_in)
		g_queue_unlink(keeper->unheld_in, &keeper->unheld);
	keeper->unheld_in = NULL;
	if (keeper->holders)
		return;
	keeper->unheld_in = is_closed ? &queue->queues->unheld_closed : &queue->queues->unheld_open;
	g_queue_push_tail_link(keeper->unheld_in, &keeper->unheld);
}

static void recycle_oldest(GQueue *unheld)
{
	struct data_queue *queue = g_queue_pop_head_link(unheld)->data;

	if (queue->reverse && queue->reverse != queue)
		queue_recycle(queue->reverse);
	queue_recycle(queue);
}

void data_queues_recycle(struct data_queues *queues)
{
	while (unlikely(queues->unheld_open.length > MAX_UNHELD_OPEN))
		recycle_oldest(&queues->unheld_open);
	while (unlikely(queues->unheld_closed.length > MAX_UNHELD_CLOSED))
		recycle_oldest(&queues->unheld_closed);
}

struct data_queue *data_queue_hold(struct data_queue *queue)
{
	if (queue && !queue->keeper->holders++)
		data_queue_refile(queue);
	return queue;
}

void data_queue_release(struct data_queue *queue)
{
	if (!queue || --queue->keeper->holders)
		return;
	if (!queue->protocol) {
		queue_recycle(queue);
		return;
	}
	/* The other end may not have been accepted yet, or a child may have this one. */
	data_queue_refile(queue);
	data_queues_recycle(queue->queues);
}

struct data_queue *data_queue_create(struct data_queues *queues)
{
	return data_queue_hold(queue_create(queues));
}

u32 data_queues_size(const struct data_queues *queues)
{
	return queues->all->len;
}

static struct data_queue *add_flow(struct data_queues *queues, int protocol,
				   const struct flow *flow)
{
	struct data_queue *queue = queue_create(queues);

	queue->protocol = protocol;
	queue->flow = *flow;
	g_hash_table_insert(table_of(queues, protocol), &queue->flow, queue);
	return queue;
}

struct data_queue *data_queue_of_flow(struct data_queues *queues, int protocol,
				      const struct flow *flow)
{
	struct data_queue *queue = g_hash_table_lookup(table_of(queues, protocol), flow);
	struct flow reversed;

	if (queue)
		return current(queue);
	queue = add_flow(queues, protocol, flow);
	if (protocol == IPPROTO_TCP) {
		reversed = flow_reversed(flow);
		queue->reverse =
			flow_equal(flow, &reversed) ? queue : add_flow(queues, protocol, &reversed);
		queue->reverse->reverse = queue;
		queue->reverse->keeper = queue;
	}
	data_queue_refile(queue);
	return queue;
}

struct data_queue *data_queue_of_tcp(struct data_queues *queues, const struct flow *flow)
{
	struct data_queue **recent = recent_slot(queues, flow);

	if (unlikely(!*recent || memcmp(&(*recent)->flow, flow, sizeof(*flow))))
		*recent = data_queue_of_flow(queues, IPPROTO_TCP, flow);
	return current(*recent);
}

struct data_queue *data_queue_of_udp_port(struct data_queues *queues, u16 host, u16 port)
{
	return data_queue_of_flow(queues, IPPROTO_UDP,
				  &(struct flow){ .destination_port = port, .host = host });
}

struct data_queue *data_queue_from_socket(struct data_queues *queues, const struct object *socket)
{
	struct flow flow;

	if (socket->kind != WL_OBJECT_TCP || !socket->remote_port || !socket->local_port)
		return NULL;
	flow = flow_between(&socket->addresses, WL_PORTS(socket->local_port, socket->remote_port),
			    socket->host);
	return data_queue_hold(data_queue_of_tcp(queues, &flow));
}

struct data_queue *data_queue_to_socket(struct data_queues *queues, const struct object *socket,
					u16 local_port)
{
	struct data_queue *out = data_queue_from_socket(queues, socket);

	if (socket->kind == WL_OBJECT_UDP && local_port)
		return data_queue_hold(data_queue_of_udp_port(queues, socket->host, local_port));
	return out ? out->reverse : NULL;
}

void **data_queue_reader(struct data_queue *queue)
{
	struct data_queue *sink = linked(queue->sink);

	return sink && !queue->reader ? &sink->reader : &queue->reader;
}

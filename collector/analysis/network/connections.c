// SPDX-License-Identifier: GPL-2.0-only
/* Where packets and sockets meet. A connection is forgotten some time after its last use. */
#include "analysis/network/network_private.h"

/* Of those that no socket holds: they are closed, not yet accepted, or not a recorded process's. */
#define MAX_UNHELD 8192
/* Resending a burst of segments is one delay. */
#define BURST_NS NSEC_PER_MSEC

static struct connection **recent_slot(struct network *network, const struct flow *flow)
{
	return &network->recent[(flow->source_port + flow->destination_port) % RECENT_CONNECTIONS];
}

static void connection_free(struct connection *connection)
{
	g_clear_pointer(&connection->delays, g_array_unref);
	g_free(connection);
}

static void unlist(struct network *network, struct connection *connection)
{
	struct connection **recent = recent_slot(network, &connection->flow);

	g_hash_table_remove(network->connections, &connection->flow);
	if (*recent == connection)
		*recent = NULL;
	connection->is_listed = false;
	if (connection->holders)
		return;
	g_queue_unlink(&network->unheld, &connection->unheld);
	connection_free(connection);
}

static struct connection *add_connection(struct network *network, const struct flow *flow)
{
	struct connection *connection = g_new0(struct connection, 1);

	while (network->unheld.length >= MAX_UNHELD)
		unlist(network, network->unheld.head->data);
	connection->flow = *flow;
	connection->is_listed = true;
	connection->unheld.data = connection;
	g_hash_table_insert(network->connections, &connection->flow, connection);
	g_queue_push_tail_link(&network->unheld, &connection->unheld);
	return connection;
}

static inline bool is_same_way(const struct flow *a, const struct flow *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool is_other_way(const struct flow *a, const struct flow *b)
{
	const struct wl_addresses *x = &a->addresses, *y = &b->addresses;

	return a->source_port == b->destination_port && a->destination_port == b->source_port &&
	       a->host == b->host && !memcmp(x->source, y->destination, sizeof(x->source)) &&
	       !memcmp(x->destination, y->source, sizeof(x->source));
}

/* The end with the lower port comes first. Without a SYN to go by, that is taken for the server. */
static bool is_reversed(const struct flow *flow)
{
	if (likely(flow->source_port != flow->destination_port))
		return flow->source_port > flow->destination_port;
	return memcmp(flow->addresses.source, flow->addresses.destination,
		      sizeof(flow->addresses.source)) > 0;
}

/* side is that of the flow's source. */
struct connection *connection_look_up(struct network *network, const struct flow *flow, u8 *side)
{
	struct connection **recent = recent_slot(network, flow), *found;
	struct flow key;

	*side = is_reversed(flow);
	if (likely(*recent && (*side ? is_other_way(flow, &(*recent)->flow) :
				       is_same_way(flow, &(*recent)->flow))))
		return *recent;
	key = *side ? flow_reversed(flow) : *flow;
	found = g_hash_table_lookup(network->connections, &key) ?: add_connection(network, &key);
	*recent = found;
	return found;
}

struct connection *connection_renew(struct network *network, struct connection *old)
{
	struct flow flow = old->flow;

	unlist(network, old);
	return add_connection(network, &flow);
}

struct connection *connection_create_own(const struct flow *flow)
{
	struct connection *connection = g_new0(struct connection, 1);

	connection->flow = *flow;
	connection->holders = 1;
	return connection;
}

void connection_hold(struct network *network, struct connection *connection)
{
	if (!connection->holders++)
		g_queue_unlink(&network->unheld, &connection->unheld);
}

void connection_release(struct network *network, struct connection *connection)
{
	if (!connection || --connection->holders)
		return;
	if (connection->is_listed)
		g_queue_push_tail_link(&network->unheld, &connection->unheld);
	else
		connection_free(connection);
}

/* After the sockets have let go of theirs. */
void connections_destroy(struct network *network)
{
	for (guint i = 0; i < network->delayed->len; i++)
		connection_release(network, network->delayed->pdata[i]);
	while (network->unheld.head)
		unlist(network, network->unheld.head->data);
	g_ptr_array_unref(network->delayed);
	g_hash_table_unref(network->connections);
}

/* Delays come in the order of their ends. What an earlier one has covered stays its. */
void add_delay(struct network *network, struct connection *connection, struct delay delay)
{
	GArray *delays = connection->delays;
	struct delay *last = delays ? &g_array_index(delays, struct delay, delays->len - 1) : NULL;

	delay.stage = connection->is_connecting ? NETWORK_CONNECTING : NETWORK_CONNECTED;
	delay.before_accept = connection->before_accept;
	if (last && last->reason == REASON_RETRANSMIT && delay.reason == REASON_RETRANSMIT &&
	    delay.end - last->end < BURST_NS) {
		last->end = delay.end;
		last->occurrences += delay.occurrences;
		return;
	}
	delay.start = MAX(delay.start, last ? last->end : 0);
	if (delay.start >= delay.end)
		return;
	if (!delays) {
		connection->delays = g_array_new(FALSE, FALSE, sizeof(delay));
		connection_hold(network, connection);
		g_ptr_array_add(network->delayed, connection);
	}
	g_array_append_val(connection->delays, delay);
}

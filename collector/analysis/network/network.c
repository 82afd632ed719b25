// SPDX-License-Identifier: GPL-2.0-only
/* Gives the delays their evidence once the trace has been read, and finds them again. */
#include "analysis/network/network_private.h"

/* The collector looks at the counter between its passes, and dates what it finds by the last. */
#define OVERFLOW_SLACK_NS (300 * NSEC_PER_MSEC)
#define MAX_OVERFLOW_SPAN_NS (10 * NSEC_PER_SEC)

struct overflow {
	u64 from;
	u64 to;
	u64 backlog;
};

static void on_overflows(void *context, const struct event *ev)
{
	struct network *network = context;
	u64 within = MIN(ev->listen_overflows.within_ns, MAX_OVERFLOW_SPAN_NS) + OVERFLOW_SLACK_NS;
	struct overflow overflow = { ev->time - MIN(ev->time, within), ev->time + within,
				     ev->listen_overflows.backlog };
	void *port = INT_KEY((u16)ev->listen_overflows.port);
	GArray *known = g_hash_table_lookup(network->overflows, port);

	if (!known) {
		known = g_array_new(FALSE, FALSE, sizeof(overflow));
		g_hash_table_insert(network->overflows, port, known);
	}
	/* Spans that touch become one, so that they stay in order. */
	for (; known->len &&
	       g_array_index(known, struct overflow, known->len - 1).to >= overflow.from;
	     g_array_set_size(known, known->len - 1)) {
		const struct overflow *last =
			&g_array_index(known, struct overflow, known->len - 1);

		overflow.from = MIN(last->from, overflow.from);
		overflow.to = MAX(last->to, overflow.to);
	}
	g_array_append_val(known, overflow);
}

static int compare_with_overflow(const void *time, const void *span)
{
	const struct overflow *overflow = span;

	return *(const u64 *)time < overflow->from ? -1 : *(const u64 *)time > overflow->to;
}

static const struct overflow *overflow_at(const struct network *network, u16 port, u64 time)
{
	const GArray *known = g_hash_table_lookup(network->overflows, INT_KEY(port));

	return known ? bsearch(&time, known->data, known->len, sizeof(struct overflow),
			       compare_with_overflow) :
		       NULL;
}

/* A full queue drops the SYN, or else the handshake's last step and the data that follows. */
static const struct overflow *overflow_met(const struct network *network,
					   const struct connection *connection,
					   const struct delay *delay)
{
	const struct flow *flow = &connection->flow;

	if (!delay->before_accept ||
	    !(connection->syn_arrived || addresses_are_loopback(&flow->addresses)))
		return NULL;
	return overflow_at(network, connection->server ? flow->destination_port : flow->source_port, delay->start) ?:
		       overflow_at(network, 0, delay->start);
}

static bool is_peers_fault(const struct delay *delay)
{
	return delay->reason == REASON_FULL_WINDOW || delay->reason == REASON_NO_REPLY;
}

/* The end that did not read or answer. Else the one that is not recorded, or else the server. */
static u8 side_of_peer(const struct connection *connection, const struct delay *delay)
{
	const struct end *ends = connection->ends;

	if (is_peers_fault(delay))
		return !delay->side;
	return ends[0].has_socket != ends[1].has_socket ? ends[0].has_socket : connection->server;
}

static void give_evidence(struct network *network, const struct connection *connection,
			  struct delay *delay)
{
	struct evidence evidence = { delay->reason,
				     delay->may_be_one_way ? NETWORK_MAYBE_ONE_WAY : delay->stage };
	const struct overflow *overflow = overflow_met(network, connection, delay);
	const struct flow *flow = &connection->flow;
	u8 peer = side_of_peer(connection, delay);

	if (overflow) {
		if (delay->reason != REASON_RETRANSMIT)
			delay->occurrences = 0;
		evidence = (struct evidence){ REASON_ACCEPT_QUEUE, .holder = connection->acceptor,
					      .values = { overflow->backlog } };
		peer = connection->server;
	} else if (delay->reason == REASON_FULL_WINDOW) {
		evidence.holder = delay->holder ?: connection->ends[peer].reader;
	}
	evidence.name = catalog_take(
		network->timeline->catalog,
		peer ? endpoint_text(flow->addresses.destination, flow->destination_port) :
		       endpoint_text(flow->addresses.source, flow->source_port));
	delay->evidence = evidence_id(network->reasons, &evidence);
}

static void finish(void *context, u64 end)
{
	struct network *network = context;

	network_sockets_finish(network);
	for (guint i = 0; i < network->delayed->len; i++) {
		const struct connection *connection = network->delayed->pdata[i];

		for (guint j = 0; j < connection->delays->len; j++)
			give_evidence(network, connection,
				      &g_array_index(connection->delays, struct delay, j));
	}
}

struct network *network_create(struct timeline *timeline, struct reasons *reasons)
{
	struct network *network = g_new0(struct network, 1);

	network->timeline = timeline;
	network->reasons = reasons;
	network->connections = g_hash_table_new(flow_hash, flow_equal);
	network->delayed = g_ptr_array_new();
	network->overflows = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	segments_watch(network);
	network_sockets_watch(network);
	timeline_listen_to(timeline, WL_EV_LISTEN_OVERFLOWS, on_overflows, network);
	timeline_listen(timeline,
			&(struct timeline_listener){ .finish = finish, .context = network });
	return network;
}

void network_destroy(struct network *network)
{
	network_sockets_destroy(network);
	connections_destroy(network);
	slots_release(&network->actors, g_free);
	slots_release(&network->descriptors, g_free);
	g_hash_table_unref(network->overflows);
	g_free(network);
}

bool network_has_delays(const struct network *network)
{
	return network->delayed->len;
}

static const GArray *delays_of(const struct network *network, u32 object)
{
	const struct socket *socket = slots_get(&network->sockets, object);

	return socket && socket->connection ? socket->connection->delays : NULL;
}

static guint count_begun(const GArray *delays, u64 before)
{
	guint begun = 0, later = delays ? delays->len : 0;

	while (begun < later) {
		guint half = begun + (later - begun) / 2;

		if (g_array_index(delays, struct delay, half).start < before)
			begun = half + 1;
		else
			later = half;
	}
	return begun;
}

static bool cut_delay(const struct delay *delay, u64 from, u64 to, struct stall *stall)
{
	u64 middle;

	if (delay->end <= from || from >= to)
		return false;
	/* Its edges lie in the syscalls around a sleep, so it is counted where its middle is. */
	middle = delay->start + (delay->end - delay->start) / 2;
	*stall = (struct stall){ MAX(delay->start, from), MIN(delay->end, to), delay->evidence,
				 from <= middle && middle < to ? delay->occurrences : 0 };
	return true;
}

bool network_last_delay(const struct network *network, u32 object, u64 from, u64 to,
			struct stall *stall)
{
	const GArray *delays = delays_of(network, object);
	guint begun = count_begun(delays, to);

	return begun && cut_delay(&g_array_index(delays, struct delay, begun - 1), from, to, stall);
}

bool last_delay_of_user(const struct network *network, u32 object, u64 from, u64 to,
			struct stall *stall)
{
	const struct socket *socket = slots_get(&network->sockets, object);
	const GArray *delays = delays_of(network, object);

	for (guint i = count_begun(delays, to); i--;) {
		const struct delay *delay = &g_array_index(delays, struct delay, i);

		if (!is_peers_fault(delay) || delay->side == socket->side || delay->end <= from)
			return cut_delay(delay, from, to, stall);
	}
	return false;
}

void network_each_unanswered(const struct network *network, u32 object,
			     void (*visit)(void *context, u64 ns), void *context)
{
	const struct socket *socket = slots_get(&network->sockets, object);
	const GArray *delays = delays_of(network, object);

	for (guint i = 0; delays && i < delays->len; i++) {
		const struct delay *delay = &g_array_index(delays, struct delay, i);

		if (delay->reason == REASON_NO_REPLY && delay->side == socket->side)
			visit(context, delay->end - delay->start);
	}
}

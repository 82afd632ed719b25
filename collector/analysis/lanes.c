// SPDX-License-Identifier: GPL-2.0-only
/*
 * Without packets, reads are matched to writes by counting bytes. With them, a
 * TCP segment is matched by its sequence number, which survives retransmission,
 * segmentation offload, and a recording that starts in mid-stream.
 */
#include "analysis/lanes.h"

#include <netinet/in.h>

#include "trace/flow.h"

#define MAX_UNREAD 32
#define MAX_IN_FLIGHT 256
#define RECENT_FLOWS 1024
#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_ACK 0x10

struct entry {
	struct message message;
	u64 start;
	u64 bytes; /* unread; or, while the write goes on, already read */
	u32 seq;
	bool writing;
};

struct queue {
	struct entry *entries; /* the oldest first */
	u32 count;
	u32 capacity;
};

struct lane {
	struct lanes *lanes;
	struct lane *reverse;
	const struct flow *flow; /* NULL unless it is found by one */
	u64 epoch;
	struct queue unread;
	struct queue in_flight; /* packets */
	struct message written; /* the latest; sent is UINT64_MAX while it goes on */
	struct message taken; /* the latest to be read or, with packets, to arrive */
	struct message first_arrival; /* since the last read */
	bool has_packets;
};

struct lanes {
	GPtrArray *all;
	GHashTable *by_tcp_flow;
	GHashTable *by_udp_flow;
	struct lane *recent_tcp[RECENT_FLOWS]; /* spare most packets a look-up */
	u64 epoch;
};

static void lane_destroy(void *object)
{
	struct lane *lane = object;

	g_free(lane->unread.entries);
	g_free(lane->in_flight.entries);
	g_free(lane);
}

struct lanes *lanes_create(void)
{
	struct lanes *lanes = g_new0(struct lanes, 1);

	lanes->all = g_ptr_array_new_with_free_func(lane_destroy);
	lanes->by_tcp_flow = g_hash_table_new_full(flow_hash, flow_equal, g_free, NULL);
	lanes->by_udp_flow = g_hash_table_new_full(flow_hash, flow_equal, g_free, NULL);
	return lanes;
}

void lanes_destroy(struct lanes *lanes)
{
	g_ptr_array_unref(lanes->all);
	g_hash_table_unref(lanes->by_tcp_flow);
	g_hash_table_unref(lanes->by_udp_flow);
	g_free(lanes);
}

void lanes_forget(struct lanes *lanes)
{
	lanes->epoch++;
}

/* Packets in flight are kept: their sequence numbers hold whatever was lost. */
static void lane_reset(struct lane *lane)
{
	lane->epoch = lane->lanes->epoch;
	lane->unread.count = 0;
	lane->written = NO_MESSAGE;
	lane->taken = NO_MESSAGE;
	lane->first_arrival = NO_MESSAGE;
}

static inline struct lane *current(struct lane *lane)
{
	if (unlikely(lane->epoch != lane->lanes->epoch))
		lane_reset(lane);
	return lane;
}

struct lane *lane_create(struct lanes *lanes)
{
	struct lane *lane = g_new0(struct lane, 1);

	lane->lanes = lanes;
	lane_reset(lane);
	g_ptr_array_add(lanes->all, lane);
	return lane;
}

static struct lane *lane_of_flow(struct lanes *lanes, int protocol, const struct flow *flow)
{
	GHashTable *table = protocol == IPPROTO_TCP ? lanes->by_tcp_flow : lanes->by_udp_flow;
	struct lane *lane = g_hash_table_lookup(table, flow);

	if (!lane) {
		lane = lane_create(lanes);
		lane->flow = g_memdup2(flow, sizeof(*flow));
		g_hash_table_insert(table, (void *)lane->flow, lane);
	}
	return current(lane);
}

/* The same on every host, unless its addresses mean something else on each. */
static struct flow flow_between(const struct wl_addresses *addresses, u32 ports, u16 host)
{
	static const u8 loopback_net[13] = { [10] = 0xff, [11] = 0xff, [12] = 127 };
	struct flow flow = { *addresses, ports >> 16, ports & 0xffff };

	if (!memcmp(addresses->source, addresses->destination, sizeof(addresses->source)) ||
	    !memcmp(addresses->source, loopback_net, sizeof(loopback_net)))
		flow.host = host;
	return flow;
}

static struct lane *tcp_lane(struct lanes *lanes, const struct flow *flow)
{
	struct lane **recent =
		&lanes->recent_tcp[(flow->source_port * 3U + flow->destination_port) % RECENT_FLOWS];
	struct lane *lane = *recent;

	if (likely(lane && !memcmp(lane->flow, flow, sizeof(*flow))))
		return current(lane);
	lane = lane_of_flow(lanes, IPPROTO_TCP, flow);
	*recent = lane;
	if (!lane->reverse) {
		struct flow reversed = flow_reversed(flow);

		lane->reverse = lane_of_flow(lanes, IPPROTO_TCP, &reversed);
		lane->reverse->reverse = lane;
	}
	return lane;
}

/* Datagrams from every sender queue up at one port. */
static struct lane *udp_port_lane(struct lanes *lanes, u16 host, u16 port)
{
	return lane_of_flow(lanes, IPPROTO_UDP,
			    &(struct flow){ .destination_port = port, .host = host });
}

struct lane *lane_from_socket(struct lanes *lanes, const struct object *socket)
{
	struct flow flow;

	if (socket->kind != WL_OBJECT_TCP || !socket->remote_port || !socket->local_port)
		return NULL;
	flow = flow_between(&socket->addresses, WL_PORTS(socket->local_port, socket->remote_port),
			    socket->host);
	return tcp_lane(lanes, &flow);
}

struct lane *lane_to_socket(struct lanes *lanes, const struct object *socket, u16 local_port)
{
	struct lane *out = lane_from_socket(lanes, socket);

	if (socket->kind == WL_OBJECT_UDP && local_port)
		return udp_port_lane(lanes, socket->host, local_port);
	return out ? out->reverse : NULL;
}

static void queue_remove(struct queue *queue, u32 at, u32 count)
{
	if (!count)
		return;
	queue->count -= count;
	memmove(&queue->entries[at], &queue->entries[at + count],
		(queue->count - at) * sizeof(struct entry));
}

static void queue_add(struct queue *queue, u32 limit, const struct entry *entry)
{
	if (queue->count == limit)
		queue_remove(queue, 0, 1);
	if (queue->count == queue->capacity) {
		queue->capacity = MAX(2 * queue->capacity, 1);
		queue->entries = g_renew(struct entry, queue->entries, queue->capacity);
	}
	queue->entries[queue->count++] = *entry;
}

void lane_write_begins(struct lane *lane, const struct message *message)
{
	struct queue *unread = &current(lane)->unread;
	struct entry entry = { .message = *message, .start = message->sent, .writing = true };

	lane->written = *message;
	lane->written.sent = UINT64_MAX;
	if (lane->has_packets)
		return;
	/* The two oldest become one, so that the count of bytes stays right. */
	if (unread->count == MAX_UNREAD && !unread->entries[0].writing &&
	    !unread->entries[1].writing)
		unread->entries[1].bytes += unread->entries[0].bytes;
	entry.message.arrived = 0;
	queue_add(unread, MAX_UNREAD, &entry);
}

static struct entry *find_write(struct lane *lane, const struct message *message)
{
	for (u32 i = current(lane)->unread.count; i--;) {
		struct entry *entry = &lane->unread.entries[i];

		if (entry->writing && entry->message.sender == message->sender)
			return entry;
	}
	return NULL;
}

void lane_write_wakes(struct lane *lane, const struct message *message, u64 now)
{
	struct entry *entry = find_write(lane, message);

	if (entry)
		entry->message.arrived = now;
}

void lane_write_ends(struct lane *lane, const struct message *message, u64 now, u64 bytes)
{
	struct entry *entry = find_write(lane, message);

	if (lane->written.sender == message->sender)
		lane->written.sent = now;
	if (!entry)
		return;
	entry->writing = false;
	entry->message.arrived = entry->message.arrived ?: now;
	if (bytes > entry->bytes)
		entry->bytes = bytes - entry->bytes;
	else
		queue_remove(&lane->unread, entry - lane->unread.entries, 1);
}

void lane_close(struct lane *lane, const struct message *message)
{
	current(lane)->written = *message;
	lane->written.arrived = message->sent;
}

static struct message read_arrived(struct lane *lane, const struct lane_read *read)
{
	bool woken_by_first = read->waited && lane->first_arrival.sender != NO_INDEX;
	struct message message = woken_by_first ? lane->first_arrival : lane->taken;

	if (!read->peek)
		lane->first_arrival = NO_MESSAGE;
	return message;
}

struct message lane_read(struct lane *lane, const struct lane_read *read)
{
	struct queue *unread = &current(lane)->unread;
	struct message message = lane->taken;
	u64 bytes = read->bytes;
	u32 done = 0;

	if (lane->has_packets)
		return read_arrived(lane, read);
	if (!bytes && !read->datagram)
		return lane->written.arrived ? lane->written : NO_MESSAGE;

	/* Reads that were not recorded took these. */
	while (done + 1 < unread->count && !unread->entries[done].writing &&
	       unread->entries[done].message.arrived < read->empty_at)
		done++;
	message.flags |= MESSAGE_INFERRED;
	for (; done < unread->count; done++) {
		struct entry *entry = &unread->entries[done];

		message = entry->message;
		message.arrived = message.arrived ?: MAX(entry->start, read->start);
		if (!read->datagram)
			message.sent = message.arrived;
		if (read->peek)
			break;
		if (entry->writing) {
			entry->bytes += bytes;
			break;
		}
		if (entry->bytes > bytes && !read->datagram) {
			entry->bytes -= bytes;
			break;
		}
		bytes -= MIN(bytes, entry->bytes);
		if (!bytes || read->datagram) {
			done++;
			break;
		}
	}
	queue_remove(unread, 0, done);
	lane->taken = message;
	return message;
}

/* The packet's lane, or NULL. Its acknowledgement retires the packets of the other direction. */
static struct lane *packet_lane(struct lanes *lanes, const struct event *ev)
{
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	struct wl_addresses addresses;
	struct queue *acknowledged;
	struct flow flow;
	struct lane *lane;
	u32 done = 0;

	if (ev->size < sizeof(addresses) ||
	    (packet->protocol != IPPROTO_TCP && packet->protocol != IPPROTO_UDP))
		return NULL;
	memcpy(&addresses, ev->data, sizeof(addresses));
	flow = flow_between(&addresses, packet->ports, ev->host);
	if (packet->protocol == IPPROTO_UDP)
		return lane_of_flow(lanes, IPPROTO_UDP, &flow);

	lane = tcp_lane(lanes, &flow);
	acknowledged = &current(lane->reverse)->in_flight;
	while (packet->tcp_flags & TCP_ACK && done < acknowledged->count &&
	       (s32)(packet->ack - acknowledged->entries[done].seq -
		     acknowledged->entries[done].bytes) >= 0)
		done++;
	queue_remove(acknowledged, 0, done);
	return lane;
}

static u64 sequence_space(const struct wl_net_dev_queue *packet)
{
	return packet->bytes + !!(packet->tcp_flags & TCP_FIN);
}

static struct entry *find_segment(struct lane *lane, u32 seq)
{
	for (u32 i = lane->in_flight.count; i--;)
		if (seq - lane->in_flight.entries[i].seq < lane->in_flight.entries[i].bytes)
			return &lane->in_flight.entries[i];
	return NULL;
}

void lanes_transmit(struct lanes *lanes, const struct event *ev, const struct message *writer)
{
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	struct lane *lane = packet_lane(lanes, ev);
	struct entry entry = { .seq = packet->seq, .bytes = sequence_space(packet) };

	if (lane && packet->tcp_flags & TCP_SYN) {
		lane_reset(lane);
		lane->in_flight.count = 0;
	}
	if (!lane || !entry.bytes)
		return;
	/* The time until a retransmission arrives is the network's, so the first one stands. */
	if (packet->protocol == IPPROTO_TCP && find_segment(lane, entry.seq + entry.bytes - 1))
		return;
	entry.message = lane->written.sender != NO_INDEX ? lane->written : *writer;
	if (entry.message.sender == NO_INDEX)
		return;
	entry.message.sent = MIN(entry.message.sent, ev->time);
	queue_add(&lane->in_flight, packet->protocol == IPPROTO_TCP ? MAX_IN_FLIGHT : MAX_UNREAD,
		  &entry);
}

/* Datagrams have no numbers: it is taken to be the oldest of its size, and older ones lost. */
static struct message receive_datagram(struct lane *lane, const struct event *ev)
{
	struct entry entry = { .message = NO_MESSAGE, .bytes = ev->netif_receive_skb.bytes };
	struct queue *in_flight = &lane->in_flight;

	for (u32 i = 0; i < in_flight->count; i++) {
		if (in_flight->entries[i].bytes != entry.bytes)
			continue;
		entry.message = in_flight->entries[i].message;
		if (in_flight->count > 1)
			entry.message.flags |= MESSAGE_INFERRED;
		queue_remove(in_flight, 0, i + 1);
		break;
	}
	entry.message.arrived = ev->time;
	entry.message.port = ev->netif_receive_skb.ports >> 16;
	lane = udp_port_lane(lane->lanes, ev->host, ev->netif_receive_skb.ports & 0xffff);
	queue_add(&lane->unread, MAX_UNREAD, &entry);
	return entry.message;
}

struct message lanes_receive(struct lanes *lanes, const struct event *ev)
{
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	struct lane *lane = packet_lane(lanes, ev);
	const struct entry *segment;

	if (!lane || !sequence_space(packet))
		return NO_MESSAGE;
	if (packet->protocol == IPPROTO_UDP)
		return receive_datagram(lane, ev);
	segment = find_segment(lane, packet->seq + sequence_space(packet) - 1);
	if (!segment)
		return NO_MESSAGE;
	lane->has_packets = true;
	lane->taken = segment->message;
	lane->taken.arrived = ev->time;
	if (lane->first_arrival.sender == NO_INDEX)
		lane->first_arrival = lane->taken;
	return lane->taken;
}

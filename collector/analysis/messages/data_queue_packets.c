// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which write did a packet bring? A TCP segment is matched by its sequence number, which
 * survives retransmission, segmentation offload, and a recording that starts in mid-stream.
 *
 * Where addresses are translated on the way, each end has a queue of its own:
 *
 *	sent       10.0.0.1:4711 > 10.0.0.2:80      seq 7001, ack 93001
 *	received   172.17.0.1:4711 > 172.17.0.2:8080  seq 7001, ack 93001
 *
 * Each end drew one of those two numbers at random, so no stranger has both. The
 * second queue then takes its segments from the first.
 */
#include <netinet/in.h>

#include "analysis/messages/data_queues_private.h"

#define MAX_IN_FLIGHT 256
#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* spreads numbers over a table */

/* By the addresses on the packet; NULL if it is neither TCP nor UDP. */
static struct data_queue *packet_queue(struct data_queues *queues, const struct event *ev)
{
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	struct wl_addresses addresses;
	struct flow flow;

	data_queues_recycle(queues);
	/* These share one queue, in which their sequence numbers tell them apart. */
	if (packet_has_only_numbers(ev))
		return data_queue_of_tcp(queues, &(struct flow){});
	if (ev->size < sizeof(addresses) ||
	    (packet->protocol != IPPROTO_TCP && packet->protocol != IPPROTO_UDP))
		return NULL;
	memcpy(&addresses, ev->data, sizeof(addresses));
	flow = flow_between(&addresses, packet->ports, ev->host);
	if (packet->protocol == IPPROTO_UDP)
		return data_queue_of_flow(queues, IPPROTO_UDP, &flow);
	return data_queue_of_tcp(queues, &flow);
}

static void note_ending(struct data_queue *queue, const struct wl_net_dev_queue *segment)
{
	if (likely(!(segment->tcp_flags & (TCPHDR_FIN | TCPHDR_RST | TCPHDR_SYN))))
		return;
	queue->is_finished = !(segment->tcp_flags & TCPHDR_SYN);
	queue->reverse->is_finished |= !!(segment->tcp_flags & TCPHDR_RST);
	data_queue_refile(queue);
}

/* What a segment says wherever it is seen. Its acknowledgement retires those of the other way. */
static void note_segment(struct data_queue *queue, const struct wl_net_dev_queue *segment)
{
	struct entries *acknowledged = &current(queue->reverse)->in_flight;
	u32 done = 0;

	while (segment->tcp_flags & TCPHDR_ACK && done < acknowledged->count &&
	       (s32)(segment->ack - acknowledged->entries[done].seq -
		     acknowledged->entries[done].bytes) >= 0)
		done++;
	entries_remove(acknowledged, 0, done);
	note_ending(queue, segment);
}

static u64 sequence_space(const struct wl_net_dev_queue *packet)
{
	/* Where the length was not recorded, a push shows that there is data. */
	return (packet->bytes ?: !!(packet->tcp_flags & TCPHDR_PSH)) +
	       !!(packet->tcp_flags & TCPHDR_FIN);
}

static struct entry *find_segment(struct data_queue *queue, u32 seq)
{
	for (u32 i = queue->in_flight.count; i--;)
		if (seq - queue->in_flight.entries[i].seq < queue->in_flight.entries[i].bytes)
			return &queue->in_flight.entries[i];
	return NULL;
}

static u64 numbers_of(const struct wl_net_dev_queue *segment)
{
	return segment->seq << 32 | (u32)segment->ack;
}

static struct sent_segment *sent_slot(struct data_queues *queues, u64 numbers)
{
	return &queues->sent[numbers * GOLDEN_RATIO >> (64 - SENT_SEGMENT_BITS)];
}

/* This host translates: what arrives with the addresses of wire is read with those of socket. */
static void lead_to_socket(struct data_queue *wire, struct data_queue *socket)
{
	if (linked(wire->socket) == socket)
		return;
	wire->socket = link_to(socket);
	if (wire->arrivals.is_exact && !wire->arrivals.was_read) {
		arrivals_release(&socket->arrivals);
		socket->arrivals = wire->arrivals;
		wire->arrivals = (struct arrivals){};
	}
}

static struct translation *translation_slot(struct data_queues *queues, u64 numbers)
{
	return &queues->translations[numbers * GOLDEN_RATIO >> (64 - TRANSLATION_BITS)];
}

void data_queues_translate(struct data_queues *queues, const struct event *ev)
{
	u64 numbers = ev->translated_from.seq << 32 | (u32)ev->translated_from.ack;
	struct wl_addresses addresses;

	if (ev->size < sizeof(addresses))
		return;
	memcpy(&addresses, ev->data, sizeof(addresses));
	*translation_slot(queues, numbers) = (struct translation){
		numbers, flow_between(&addresses, ev->translated_from.ports, ev->host), true
	};
}

/* Returns the queue of the socket that sent it. */
static struct data_queue *transmit_segment(struct data_queue *wire, const struct event *ev)
{
	const struct wl_net_dev_queue *segment = &ev->net_dev_queue;
	u32 end = segment->seq + segment->bytes;
	struct translation *translation = translation_slot(wire->queues, numbers_of(segment));
	struct data_queue *queue = wire;

	if (unlikely(translation->is_pending) && translation->numbers == numbers_of(segment)) {
		translation->is_pending = false;
		queue = data_queue_of_tcp(wire->queues, &translation->socket);
		note_ending(wire, segment);
	}
	if (unlikely(segment->tcp_flags & TCPHDR_SYN)) {
		queue_reset(queue);
		queue->in_flight.count = 0;
		queue->has_sent = false;
		queue->last_sent = 0;
		queue->sink = wire->reverse->socket = (struct queue_link){};
	}
	if (unlikely(queue != wire))
		lead_to_socket(current(wire->reverse), current(queue->reverse));
	if (segment->bytes && (!queue->has_sent || !sequence_covers(queue->sent_up_to, end))) {
		queue->has_sent = true;
		queue->sent_up_to = end;
		queue->last_sent = ev->time;
	}
	arrivals_note_answer(&current(queue->reverse)->arrivals, segment);
	return queue;
}

void data_queues_transmit(struct data_queues *queues, const struct event *ev,
			  const struct message *writer)
{
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	struct data_queue *queue = packet_queue(queues, ev);
	struct entry entry = { .seq = packet->seq,
			       .ack = packet->ack,
			       .bytes = sequence_space(packet) };

	if (!queue)
		return;
	if (packet->protocol == IPPROTO_TCP && ev->size) {
		queue = transmit_segment(queue, ev);
		note_segment(queue, packet);
	}
	if (!entry.bytes)
		return;
	/* The time until a retransmission arrives is the network's, so the first one stands. */
	if (packet->protocol == IPPROTO_TCP && find_segment(queue, entry.seq + entry.bytes - 1))
		return;
	entry.is_batch = packet_datagrams(packet) > 1;
	entry.message = queue->written.sender != NO_INDEX ? queue->written : *writer;
	if (entry.message.sender == NO_INDEX)
		return;
	entry.message.sent = MIN(entry.message.sent, ev->time);
	entries_add(&queue->in_flight, packet->protocol == IPPROTO_TCP ? MAX_IN_FLIGHT : MAX_UNREAD,
		    &entry);
	if (packet->tcp_flags & TCPHDR_ACK)
		*sent_slot(queues, numbers_of(packet)) =
			(struct sent_segment){ numbers_of(packet), queue };
}

/* Offload may cut a batch up on the way, or gather single datagrams into one. */
static struct message take_part_of_batch(struct entries *in_flight, u64 bytes)
{
	struct message message = in_flight->entries[0].message;

	while (in_flight->count && in_flight->entries[0].bytes <= bytes) {
		bytes -= in_flight->entries[0].bytes;
		entries_remove(in_flight, 0, 1);
	}
	if (in_flight->count && in_flight->entries[0].is_batch)
		in_flight->entries[0].bytes -= bytes;
	message.flags |= MESSAGE_INFERRED;
	return message;
}

/* Datagrams have no numbers: it is taken to be the oldest of its size, and older ones lost. */
static struct message receive_datagram(struct data_queue *queue, const struct event *ev)
{
	struct entries *in_flight = &queue->in_flight;
	struct entry entry = {
		.message = NO_MESSAGE,
		.start = ev->time,
		.bytes = ev->netif_receive_skb.bytes,
		.is_batch = packet_datagrams(&ev->net_dev_queue) > 1,
	};
	u32 same = 0;

	while (same < in_flight->count && in_flight->entries[same].bytes != entry.bytes)
		same++;
	if (same < in_flight->count) {
		entry.message = in_flight->entries[same].message;
		if (in_flight->count > 1)
			entry.message.flags |= MESSAGE_INFERRED;
		entries_remove(in_flight, 0, same + 1);
	} else if (in_flight->count && (entry.is_batch || in_flight->entries[0].is_batch)) {
		entry.message = take_part_of_batch(in_flight, entry.bytes);
	}
	entry.message.arrived = ev->time;
	entry.message.port = ev->netif_receive_skb.ports >> 16;
	queue = data_queue_of_udp_port(queue->queues, ev->host,
				       ev->netif_receive_skb.ports & 0xffff);
	entries_add(&queue->unread, MAX_UNREAD, &entry);
	return entry.message;
}

/* Returns the queue of the socket that it is for. */
static struct data_queue *receive_segment(struct data_queue *wire, const struct event *ev)
{
	const struct wl_net_dev_queue *segment = &ev->net_dev_queue;
	struct data_queue *queue = linked(wire->socket) ?: wire;

	if (unlikely(arrivals_is_new_syn(&queue->arrivals, segment))) {
		/* Until it is answered, nothing says that this one is translated as the last was. */
		if (!(segment->tcp_flags & TCPHDR_ACK)) {
			wire->socket = (struct queue_link){};
			queue = wire;
		}
		queue->taken = queue->first_arrival = NO_MESSAGE;
		queue->source = (struct queue_link){};
	}
	if (queue != wire)
		note_ending(wire, segment);
	note_segment(queue, segment);
	arrivals_add(&queue->arrivals, segment, ev->time);
	return queue;
}

/* The queue that the segment was sent from under other addresses, or NULL. */
static struct data_queue *find_source(struct data_queue *queue,
				      const struct wl_net_dev_queue *segment)
{
	const struct sent_segment *sent = sent_slot(queue->queues, numbers_of(segment));
	const struct entry *entry;

	if (sent->numbers != numbers_of(segment) || !sent->queue || sent->queue == queue)
		return linked(queue->source);
	entry = find_segment(sent->queue, segment->seq);
	if (!entry || entry->ack != segment->ack)
		return linked(queue->source);
	queue->source = link_to(sent->queue);
	/* Of all the devices on the way, the last is the reader's. */
	sent->queue->sink = link_to(queue);
	return sent->queue;
}

struct message data_queues_receive(struct data_queues *queues, const struct event *ev)
{
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	struct data_queue *queue = packet_queue(queues, ev);
	u32 last_byte = packet->seq + sequence_space(packet) - 1;
	const struct entry *segment;
	struct data_queue *source;

	if (queue && packet->protocol == IPPROTO_TCP && ev->size)
		queue = receive_segment(queue, ev);
	if (!queue || !sequence_space(packet))
		return NO_MESSAGE;
	if (packet->protocol == IPPROTO_UDP)
		return receive_datagram(queue, ev);
	segment = find_segment(queue, last_byte);
	source = segment ? NULL : find_source(queue, packet);
	if (source)
		segment = find_segment(source, last_byte);
	if (!segment)
		return NO_MESSAGE;
	queue->has_packets = true;
	queue->taken = segment->message;
	queue->taken.arrived = ev->time;
	if (queue->first_arrival.sender == NO_INDEX)
		queue->first_arrival = queue->taken;
	return queue->taken;
}

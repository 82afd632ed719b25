// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which write did a read get? With no packets to go by, bytes are counted:
 *
 *	written   A: 100 bytes     B: 50 bytes
 *	read      60 bytes, from A     90 bytes, the last of them from B
 *
 * A read is credited to the write that gave its last byte, since it could not
 * have returned that much any sooner. Where packets were recorded, a TCP segment
 * is matched by its sequence number instead, which survives retransmission,
 * segmentation offload, and a recording that starts in mid-stream.
 *
 * Where addresses are translated on the way, each end has a queue of its own:
 *
 *	sent       10.0.0.1:4711 > 10.0.0.2:80      seq 7001, ack 93001
 *	received   172.17.0.1:4711 > 172.17.0.2:8080  seq 7001, ack 93001
 *
 * Each end drew one of those two numbers at random, so no stranger has both. The
 * second queue then takes its segments from the first.
 */
#include "analysis/messages/data_queues.h"

#include <netinet/in.h>

#include "analysis/messages/arrivals.h"
#include "trace/flow.h"

#define MAX_UNREAD 32
#define MAX_IN_FLIGHT 256
#define RECENT_FLOWS 1024
#define SENT_SEGMENT_BITS 14
#define TRANSLATION_BITS 8
#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* spreads numbers over a table */
/* Of connections that nobody holds. The open ones include those that wait to be accepted. */
#define MAX_UNHELD_OPEN 32768
#define MAX_UNHELD_CLOSED 4096
/* A packet is seen a little before its socket has it. */
#define DELIVERY_NS NSEC_PER_MSEC

struct entry {
	struct message message;
	u64 start;
	u64 bytes; /* unread; or, while the write goes on, already read */
	u32 seq;
	u32 ack;
	bool writing;
	bool is_merged; /* several writes; start is the first one's, until that is read */
	bool is_batch; /* several datagrams, from sendmmsg() or offload, which may be taken apart */
};

struct entries {
	struct entry *entries; /* the oldest first */
	u32 count;
	u32 capacity;
};

/* Queues are used again, never freed, so an old pointer is safe to look through. */
struct queue_link {
	struct data_queue *queue;
	u64 generation;
};

struct data_queue {
	struct data_queues *queues;
	struct data_queue *reverse;
	struct flow flow;
	int protocol; /* 0 unless it is found by its flow */
	bool has_packets; /* whose senders are known */
	bool has_sent;
	bool is_finished; /* by a FIN or a reset */
	void *reader;
	u64 epoch; /* behind the set's if events were lost since it was last used */
	u64 generation; /* changes with the connection that it stands for */
	struct arrivals arrivals;
	struct entries unread;
	struct entries in_flight; /* packets */
	struct message written; /* the latest; sent is UINT64_MAX while it goes on */
	struct message taken; /* the latest to be read or, with packets, to arrive */
	struct message first_arrival; /* since the last read */
	u64 last_sent;
	u32 sent_up_to; /* if has_sent */

	/* The same data under other addresses. */
	struct queue_link source; /* as it was sent */
	struct queue_link sink; /* as it is received */
	struct queue_link socket; /* as the socket has it, once this host has translated it */

	/* The two directions of a connection go together: one keeps these for both. */
	u32 holders;
	struct data_queue *keeper;
	GQueue *unheld_in;
	GList unheld;
};

struct sent_segment {
	u64 numbers;
	struct data_queue *queue;
};

/* Waits for its segment, since other CPUs' events may come between the two. */
struct translation {
	u64 numbers;
	struct flow socket;
	bool is_pending;
};

struct data_queues {
	GPtrArray *all;
	GPtrArray *spare;
	GQueue unheld_open; /* the oldest first */
	GQueue unheld_closed;
	GHashTable *by_tcp_flow;
	GHashTable *by_udp_flow;
	struct data_queue *recent_tcp[RECENT_FLOWS]; /* a cache in front of by_tcp_flow */
	struct sent_segment sent[1 << SENT_SEGMENT_BITS]; /* the latest, by their numbers */
	struct translation translations[1 << TRANSLATION_BITS];
	u64 epoch;
	u64 generations;
};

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

/* Packets in flight are kept: their sequence numbers hold whatever was lost. */
static void queue_reset(struct data_queue *queue)
{
	queue->unread.count = 0;
	queue->written = NO_MESSAGE;
	queue->taken = NO_MESSAGE;
	queue->first_arrival = NO_MESSAGE;
}

static inline struct data_queue *current(struct data_queue *queue)
{
	if (unlikely(queue->epoch != queue->queues->epoch)) {
		queue->epoch = queue->queues->epoch;
		queue_reset(queue);
		arrivals_forget(&queue->arrivals);
	}
	return queue;
}

static struct queue_link link_to(struct data_queue *queue)
{
	return (struct queue_link){ queue, queue->generation };
}

static struct data_queue *linked(struct queue_link link)
{
	return link.queue && link.queue->generation == link.generation ? current(link.queue) : NULL;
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

/* Puts the connection last in the list that it now belongs in, if any. */
static void file_connection(struct data_queue *queue)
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

/* Only while no queue is in hand. */
static inline void recycle_unheld(struct data_queues *queues)
{
	while (unlikely(queues->unheld_open.length > MAX_UNHELD_OPEN))
		recycle_oldest(&queues->unheld_open);
	while (unlikely(queues->unheld_closed.length > MAX_UNHELD_CLOSED))
		recycle_oldest(&queues->unheld_closed);
}

struct data_queue *data_queue_hold(struct data_queue *queue)
{
	if (queue && !queue->keeper->holders++)
		file_connection(queue);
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
	file_connection(queue);
	recycle_unheld(queue->queues);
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

static struct data_queue *queue_of_flow(struct data_queues *queues, int protocol,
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
	file_connection(queue);
	return queue;
}

static struct data_queue *tcp_queue(struct data_queues *queues, const struct flow *flow)
{
	struct data_queue **recent = recent_slot(queues, flow);

	if (unlikely(!*recent || memcmp(&(*recent)->flow, flow, sizeof(*flow))))
		*recent = queue_of_flow(queues, IPPROTO_TCP, flow);
	return current(*recent);
}

/* Datagrams from every sender queue up at one port. */
static struct data_queue *udp_port_queue(struct data_queues *queues, u16 host, u16 port)
{
	return queue_of_flow(queues, IPPROTO_UDP,
			     &(struct flow){ .destination_port = port, .host = host });
}

struct data_queue *data_queue_from_socket(struct data_queues *queues, const struct object *socket)
{
	struct flow flow;

	if (socket->kind != WL_OBJECT_TCP || !socket->remote_port || !socket->local_port)
		return NULL;
	flow = flow_between(&socket->addresses, WL_PORTS(socket->local_port, socket->remote_port),
			    socket->host);
	return data_queue_hold(tcp_queue(queues, &flow));
}

struct data_queue *data_queue_to_socket(struct data_queues *queues, const struct object *socket,
					u16 local_port)
{
	struct data_queue *out = data_queue_from_socket(queues, socket);

	if (socket->kind == WL_OBJECT_UDP && local_port)
		return data_queue_hold(udp_port_queue(queues, socket->host, local_port));
	return out ? out->reverse : NULL;
}

void **data_queue_reader(struct data_queue *queue)
{
	struct data_queue *sink = linked(queue->sink);

	return sink && !queue->reader ? &sink->reader : &queue->reader;
}

static void entries_remove(struct entries *list, u32 at, u32 count)
{
	if (!count)
		return;
	list->count -= count;
	memmove(&list->entries[at], &list->entries[at + count],
		(list->count - at) * sizeof(struct entry));
}

static void entries_add(struct entries *list, u32 limit, const struct entry *entry)
{
	if (list->count == limit)
		entries_remove(list, 0, 1);
	if (list->count == list->capacity) {
		list->capacity = MAX(2 * list->capacity, 1);
		list->entries = g_renew(struct entry, list->entries, list->capacity);
	}
	list->entries[list->count++] = *entry;
}

void data_queue_write_begins(struct data_queue *queue, const struct message *message)
{
	struct entries *unread = &current(queue)->unread;
	struct entry entry = { .message = *message, .start = message->sent, .writing = true };

	queue->written = *message;
	queue->written.sent = UINT64_MAX;
	if (queue->has_packets)
		return;
	/* The two oldest become one, so that the count of bytes stays right. */
	if (unread->count == MAX_UNREAD && !unread->entries[0].writing &&
	    !unread->entries[1].writing) {
		unread->entries[1].bytes += unread->entries[0].bytes;
		unread->entries[1].start = unread->entries[0].start;
		unread->entries[1].is_merged = true;
	}
	entry.message.arrived = 0;
	entries_add(unread, MAX_UNREAD, &entry);
}

static struct entry *find_write(struct data_queue *queue, const struct message *message)
{
	for (u32 i = current(queue)->unread.count; i--;) {
		struct entry *entry = &queue->unread.entries[i];

		if (entry->writing && entry->message.sender == message->sender)
			return entry;
	}
	return NULL;
}

void data_queue_write_wakes(struct data_queue *queue, const struct message *message, u64 now)
{
	struct entry *entry = find_write(queue, message);

	if (entry)
		entry->message.arrived = now;
}

void data_queue_write_ends(struct data_queue *queue, const struct message *message, u64 now,
			   u64 bytes, bool is_batch)
{
	struct entry *entry = find_write(queue, message);

	if (queue->written.sender == message->sender)
		queue->written.sent = now;
	if (!entry)
		return;
	entry->writing = false;
	entry->is_batch = is_batch;
	entry->message.arrived = entry->message.arrived ?: now;
	if (bytes > entry->bytes)
		entry->bytes = bytes - entry->bytes;
	else
		entries_remove(&queue->unread, entry - queue->unread.entries, 1);
}

void data_queue_close(struct data_queue *queue, const struct message *message)
{
	current(queue)->written = *message;
	queue->written.arrived = message->sent;
}

/* Reads that were not recorded took these. */
static void drop_taken(struct entries *unread, u64 empty_at)
{
	u32 done = 0;

	while (done + 1 < unread->count && !unread->entries[done].writing &&
	       unread->entries[done].message.arrived < empty_at)
		done++;
	entries_remove(unread, 0, done);
}

void data_queue_was_empty(struct data_queue *queue, u64 time)
{
	if (current(queue)->protocol != IPPROTO_TCP)
		drop_taken(&queue->unread, time);
	else if (time > DELIVERY_NS)
		arrivals_were_read(&queue->arrivals, time - DELIVERY_NS);
}

u64 data_queue_first_arrival(struct data_queue *queue)
{
	if (current(queue)->arrivals.has_received || queue->has_packets)
		return arrivals_first(&queue->arrivals);
	return queue->unread.count ? queue->unread.entries[0].start : 0;
}

GArray *data_queue_later_parts(struct data_queue *queue)
{
	const struct arrivals *arrivals = &current(queue)->arrivals;
	bool by_packets = arrivals->has_received || queue->has_packets;
	struct later_part part = {};
	GArray *parts;

	if ((by_packets ? arrivals->count : queue->unread.count) < 2)
		return NULL;
	parts = g_array_new(FALSE, FALSE, sizeof(part));
	for (u32 i = 1; i < arrivals->count; i++) {
		part = (struct later_part){ arrivals->unread[i].seq - arrivals->next_read,
					    arrivals->unread[i].time };
		if ((s32)part.offset > 0)
			g_array_append_val(parts, part);
	}
	if (by_packets)
		return parts;
	for (u32 i = 1; i < queue->unread.count && !queue->unread.entries[i - 1].writing; i++) {
		part.offset += queue->unread.entries[i - 1].bytes;
		part.arrived = queue->unread.entries[i].start;
		g_array_append_val(parts, part);
	}
	return parts;
}

u64 data_queue_connected_at(struct data_queue *queue)
{
	if (!queue->reverse)
		return 0;
	return MAX(current(queue)->arrivals.syn_time, current(queue->reverse)->arrivals.syn_time);
}

u64 data_queue_last_sent(struct data_queue *queue)
{
	return queue->last_sent;
}

static struct message read_arrived(struct data_queue *queue, const struct queue_read *read)
{
	bool woken_by_first = read->waited && queue->first_arrival.sender != NO_INDEX;
	struct message message = woken_by_first ? queue->first_arrival : queue->taken;

	if (!read->peek)
		queue->first_arrival = NO_MESSAGE;
	return message;
}

struct message data_queue_read(struct data_queue *queue, const struct queue_read *read)
{
	struct entries *unread = &current(queue)->unread;
	struct message message = queue->taken;
	u64 bytes = read->bytes;
	u32 done = 0;

	if (queue->protocol == IPPROTO_TCP && !read->peek && bytes) {
		arrivals_read(&queue->arrivals, bytes);
		if (unlikely(read->empty_at))
			arrivals_were_read(&queue->arrivals, read->empty_at);
	}
	if (queue->has_packets)
		return read_arrived(queue, read);
	if (!bytes && !read->datagram)
		return queue->written.arrived ? queue->written : NO_MESSAGE;

	drop_taken(unread, read->empty_at);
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
		if (entry->bytes > bytes && (!read->datagram || entry->is_batch)) {
			entry->bytes -= bytes;
			if (entry->is_merged)
				entry->start = 0;
			break;
		}
		bytes -= MIN(bytes, entry->bytes);
		/* Only recvmmsg(), or offload, gives more than one datagram to a read. */
		if (!bytes) {
			done++;
			break;
		}
	}
	entries_remove(unread, 0, done);
	queue->taken = message;
	return message;
}

/* By the addresses on the packet; NULL if it is neither TCP nor UDP. */
static struct data_queue *packet_queue(struct data_queues *queues, const struct event *ev)
{
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	struct wl_addresses addresses;
	struct flow flow;

	recycle_unheld(queues);
	/* These share one queue, in which their sequence numbers tell them apart. */
	if (packet_has_only_numbers(ev))
		return tcp_queue(queues, &(struct flow){});
	if (ev->size < sizeof(addresses) ||
	    (packet->protocol != IPPROTO_TCP && packet->protocol != IPPROTO_UDP))
		return NULL;
	memcpy(&addresses, ev->data, sizeof(addresses));
	flow = flow_between(&addresses, packet->ports, ev->host);
	if (packet->protocol == IPPROTO_UDP)
		return queue_of_flow(queues, IPPROTO_UDP, &flow);
	return tcp_queue(queues, &flow);
}

static void note_ending(struct data_queue *queue, const struct wl_net_dev_queue *segment)
{
	if (likely(!(segment->tcp_flags & (TCPHDR_FIN | TCPHDR_RST | TCPHDR_SYN))))
		return;
	queue->is_finished = !(segment->tcp_flags & TCPHDR_SYN);
	queue->reverse->is_finished |= !!(segment->tcp_flags & TCPHDR_RST);
	file_connection(queue);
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
		queue = tcp_queue(wire->queues, &translation->socket);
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
	queue = udp_port_queue(queue->queues, ev->host, ev->netif_receive_skb.ports & 0xffff);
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

/* SPDX-License-Identifier: GPL-2.0-only */
/* One direction of a connection, as a key for hash tables. */
#ifndef TRACE_FLOW_H
#define TRACE_FLOW_H

#include <netinet/in.h>

#include "trace/event.h"

#define MAX_TCP_WINDOW (1U << 30)

/* In a packet's tcp_flags. */
#define TCPHDR_FIN 0x01
#define TCPHDR_SYN 0x02
#define TCPHDR_RST 0x04
#define TCPHDR_PSH 0x08
#define TCPHDR_ACK 0x10

/* Whether a stream that has got as far as reached includes all that comes before seq. */
static inline bool sequence_covers(u32 reached, u32 seq)
{
	return reached - seq < MAX_TCP_WINDOW;
}

/* It has no padding, and so compares as bytes. */
struct flow {
	struct wl_addresses addresses;
	u16 source_port;
	u16 destination_port;
	u32 host;
};

/* Whether it is a TCP segment of which only the sequence, acknowledgement and flags are known. */
bool packet_has_only_numbers(const struct event *ev);
/* False unless the event is a TCP segment, sent or received, with its addresses. */
bool flow_of_segment(const struct event *ev, struct flow *flow);
struct flow flow_reversed(const struct flow *flow);

static inline bool addresses_are_loopback(const struct wl_addresses *addresses)
{
	static const u8 loopback_net[13] = { [10] = 0xff, [11] = 0xff, [12] = 127 };

	return !memcmp(addresses->source, addresses->destination, sizeof(addresses->source)) ||
	       !memcmp(addresses->source, loopback_net, sizeof(loopback_net));
}

/* Two hosts see the same flow, except on loopback, where each host has flows of its own. */
static inline struct flow flow_between(const struct wl_addresses *addresses, u32 ports, u16 host)
{
	return (struct flow){ *addresses, ports >> 16, ports & 0xffff,
			      addresses_are_loopback(addresses) ? host : 0 };
}

guint flow_hash(const void *flow);
gboolean flow_equal(const void *a, const void *b);

/* How many packets offload has put into this one. */
static inline u64 packet_parts(const struct wl_net_dev_queue *packet)
{
	if (!packet->datagram_bytes || !packet->bytes)
		return 1;
	return (packet->bytes - 1) / packet->datagram_bytes + 1;
}

/* The same for UDP's datagrams; 1 for any other packet. */
static inline u64 packet_datagrams(const struct wl_net_dev_queue *packet)
{
	return packet->protocol == IPPROTO_UDP ? packet_parts(packet) : 1;
}

/* Where a segment ends in its stream, in which a SYN and a FIN each count as a byte. */
static inline u32 segment_end(const struct wl_net_dev_queue *segment)
{
	return segment->seq + segment->bytes + !!(segment->tcp_flags & TCPHDR_SYN) +
	       !!(segment->tcp_flags & TCPHDR_FIN);
}

#endif

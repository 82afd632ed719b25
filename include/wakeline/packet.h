/* SPDX-License-Identifier: GPL-2.0-only */
/* From a packet's headers to its record, for both back ends. They only fetch the bytes. */
#ifndef WAKELINE_PACKET_H
#define WAKELINE_PACKET_H

#include <wakeline/record.h>

#define WL_ETHERTYPE_IPV4 0x0800
#define WL_ETHERTYPE_IPV6 0x86dd
#define WL_PROTOCOL_TCP 6
#define WL_PROTOCOL_UDP 17
#define WL_UDP_HEADER_SIZE 8

/* x86 is little-endian. */
#define wl_from_be16(value) __builtin_bswap16(value)
#define wl_from_be32(value) __builtin_bswap32(value)

struct wl_packet {
	struct wl_net_dev_queue fields;
	struct wl_addresses addresses;
};

union wl_ip_header {
	struct {
		__u8 version_length, tos;
		__u16 total_length, id, fragment;
		__u8 ttl, protocol;
		__u16 checksum;
		__u32 source, destination;
	} v4;
	struct {
		__u32 version_flow;
		__u16 payload_length;
		__u8 protocol, hops;
		__u32 addresses[8];
	} v6;
};

/* The start of a TCP header. UDP's has the same ports. */
struct wl_transport_header {
	__u16 source, destination;
	__u32 seq, ack;
	__u8 length, flags;
};

static __always_inline __u32 wl_minus(__u32 total, __u32 part)
{
	return total > part ? total - part : 0;
}

/* The address must be all zeroes. */
static __always_inline void wl_map_ipv4(__u8 *address, __u32 ipv4)
{
	__u32 *words = (__u32 *)address;

	words[2] = 0xffff0000;
	words[3] = ipv4;
}

/*
 * length runs from the IP header on, and stands in where an offloaded packet states none.
 * Returns the offset of a TCP or UDP header, or 0 if there is none.
 */
static __always_inline __u32 wl_parse_ip(struct wl_packet *packet, __u16 ethertype,
					 const union wl_ip_header *ip, __u32 length)
{
	struct wl_net_dev_queue *fields = &packet->fields;
	__u32 size;

	fields->bytes = length;
	if (ethertype == WL_ETHERTYPE_IPV4) {
		size = (ip->v4.version_length & 0xf) * 4;
		fields->protocol = ip->v4.protocol;
		fields->bytes = wl_minus(wl_from_be16(ip->v4.total_length) ?: length, size);
		wl_map_ipv4(packet->addresses.source, ip->v4.source);
		wl_map_ipv4(packet->addresses.destination, ip->v4.destination);
		/* Only the first fragment has ports; the rest would be the user's data. */
		if (wl_from_be16(ip->v4.fragment) & 0x1fff)
			return 0;
	} else if (ethertype == WL_ETHERTYPE_IPV6) {
		size = sizeof(ip->v6);
		fields->protocol = ip->v6.protocol;
		fields->bytes = wl_from_be16(ip->v6.payload_length) ?: wl_minus(length, size);
		for (int i = 0; i < 8; i++)
			((__u32 *)&packet->addresses)[i] = ip->v6.addresses[i];
	} else {
		return 0;
	}
	if (fields->protocol != WL_PROTOCOL_TCP && fields->protocol != WL_PROTOCOL_UDP)
		return 0;
	return size;
}

static __always_inline void wl_parse_transport(struct wl_packet *packet,
					       const struct wl_transport_header *header)
{
	struct wl_net_dev_queue *fields = &packet->fields;

	fields->ports = WL_PORTS(wl_from_be16(header->source), wl_from_be16(header->destination));
	if (fields->protocol == WL_PROTOCOL_UDP) {
		fields->bytes = wl_minus(fields->bytes, WL_UDP_HEADER_SIZE);
		return;
	}
	fields->bytes = wl_minus(fields->bytes, (header->length >> 4) * 4);
	fields->seq = wl_from_be32(header->seq);
	fields->ack = wl_from_be32(header->ack);
	fields->tcp_flags = header->flags;
}

/* Buffers are reused at once, so their id alone would match a stranger's packet. */
static __always_inline __u64 wl_packet_fingerprint(const struct wl_packet *packet, __u32 buffer_id)
{
	const struct wl_net_dev_queue *fields = &packet->fields;

	return (fields->seq + fields->bytes * 0x10001 + fields->tcp_flags) << 32 | buffer_id;
}

#endif

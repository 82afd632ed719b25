// SPDX-License-Identifier: GPL-2.0-only
/* The net group, and the link from a packet's delivery back to its local sender. */
#include "cause.h"
#include "ports.h"

#include <bpf/bpf_endian.h>

#define ETH_P_IP 0x0800
#define ETH_P_IPV6 0x86dd
#define IPV6_HEADER_SIZE 40
#define UDP_HEADER_SIZE 8
#define IN_FLIGHT_SLOTS 4096

u8 chosen_ports[65536];

/* Packets that were sent and may turn up again on this machine. */
static struct in_flight {
	u64 fingerprint;
	u64 sent_at;
	u32 tid;
} in_flight[IN_FLIGHT_SLOTS];

struct packet {
	struct wl_net_dev_queue fields;
	struct wl_addresses addresses;
};

union ip_header {
	struct {
		u8 version_length, tos;
		u16 total_length, id, fragment;
		u8 ttl, protocol;
		u16 checksum;
		u32 source, destination;
	} v4;
	struct {
		u32 version_flow;
		u16 payload_length;
		u8 protocol, hops;
		struct wl_addresses addresses;
	} v6;
};

struct transport_header {
	u16 source, destination;
	u32 seq, ack;
	u8 length, flags;
};

static __always_inline u32 minus(u32 total, u32 part)
{
	return total > part ? total - part : 0;
}

static __always_inline void parse_transport(struct packet *packet, const void *start)
{
	struct wl_net_dev_queue *fields = &packet->fields;
	struct transport_header header;

	if (fields->protocol != IPPROTO_TCP && fields->protocol != IPPROTO_UDP)
		return;
	bpf_probe_read_kernel(&header, sizeof(header), start);
	fields->ports = WL_PORTS(bpf_ntohs(header.source), bpf_ntohs(header.destination));
	if (fields->protocol == IPPROTO_UDP) {
		fields->bytes = minus(fields->bytes, UDP_HEADER_SIZE);
		return;
	}
	fields->bytes = minus(fields->bytes, (header.length >> 4) * 4);
	fields->seq = bpf_ntohl(header.seq);
	fields->ack = bpf_ntohl(header.ack);
	fields->tcp_flags = header.flags;
}

/* length runs from the IP header on, and stands in where an offloaded packet states none. */
static __always_inline void parse(struct packet *packet, struct sk_buff *skb, const void *start,
				  u32 length)
{
	struct wl_net_dev_queue *fields = &packet->fields;
	union ip_header ip;
	u32 header_size;

	fields->ifindex = skb->dev->ifindex;
	fields->bytes = length;
	bpf_probe_read_kernel(&ip, sizeof(ip), start);
	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		header_size = (ip.v4.version_length & 0xf) * 4;
		fields->protocol = ip.v4.protocol;
		fields->bytes = minus(bpf_ntohs(ip.v4.total_length) ?: length, header_size);
		map_ipv4(packet->addresses.source, ip.v4.source);
		map_ipv4(packet->addresses.destination, ip.v4.destination);
		/* Only the first fragment has ports; the rest would be the user's data. */
		if (ip.v4.fragment & bpf_htons(0x1fff))
			return;
	} else if (skb->protocol == bpf_htons(ETH_P_IPV6)) {
		header_size = IPV6_HEADER_SIZE;
		fields->protocol = ip.v6.protocol;
		fields->bytes = bpf_ntohs(ip.v6.payload_length) ?: minus(length, header_size);
		__builtin_memcpy(&packet->addresses, __builtin_assume_aligned(&ip.v6.addresses, 4),
				 sizeof(packet->addresses));
	} else {
		return;
	}
	parse_transport(packet, start + header_size);
}

static __always_inline void write_packet(const struct packet *packet, enum wl_event_type type,
					 u32 tid)
{
	struct wl_record *record =
		ring_reserve(WL_NR_FIELDS(net_dev_queue), sizeof(packet->addresses));

	if (!record)
		return;
	*(struct packet *)record->field = *packet;
	ring_commit(record, type, WL_NR_FIELDS(net_dev_queue), sizeof(packet->addresses), tid);
}

/* Buffers are reused at once, so the address alone would match a stranger's packet. */
static __always_inline u64 fingerprint(const struct packet *packet, u32 skb_id)
{
	return (packet->fields.seq + packet->fields.bytes * 0x10001 + packet->fields.tcp_flags)
		       << 32 |
	       skb_id;
}

static __always_inline struct in_flight *flight_slot(u32 skb_id)
{
	return &in_flight[skb_id >> 8 & (IN_FLIGHT_SLOTS - 1)];
}

static __always_inline u8 *port_mark(u64 port)
{
	/* The compiler knows that the mask changes nothing; the verifier does not. */
	barrier_var(port);
	return &chosen_ports[port & 0xffff];
}

static __always_inline u8 *source_port(const struct packet *packet)
{
	return port_mark(packet->fields.ports >> 16);
}

static __always_inline bool goes_to_chosen(const struct packet *packet)
{
	return settings.whole_machine || *port_mark(packet->fields.ports);
}

SEC("tp_btf/net_dev_queue")
int BPF_PROG(net_cause_transmit, struct sk_buff *skb)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const u8 *start = BPF_CORE_READ(skb, head) + skb->network_header;
	u32 skb_id = opaque_id(address_of(skb));
	enum context context = current_context();
	struct cause *cause = cause_in(context);
	struct in_flight sent = {};
	struct packet packet = {};
	u64 ids = task_ids(task);
	bool chosen;

	if (!cause)
		return 0;
	parse(&packet, skb, start, skb->len - (start - BPF_CORE_READ(skb, data)));
	if (context == IN_TASK && !(task->flags & PF_KTHREAD)) {
		chosen = is_chosen(ids);
		if (packet.fields.ports)
			*source_port(&packet) = chosen;
		if (chosen || goes_to_chosen(&packet))
			announce(task, ids, is_traced(task, ids));
		sent = (struct in_flight){ .tid = ids_tid(ids), .sent_at = bpf_ktime_get_ns() };
	} else {
		chosen = settings.whole_machine || *source_port(&packet);
		/* Forwarded or answered in passing: still the doing of the first sender. */
		if (cause->kind == WL_CAUSE_NET)
			sent = (struct in_flight){ .tid = cause->detail, .sent_at = cause->sent_at };
	}
	/* A queue or a bridge passes the same packet on; its first sender stays. */
	sent.fingerprint = fingerprint(&packet, skb_id);
	if (sent.tid || flight_slot(skb_id)->fingerprint != sent.fingerprint)
		*flight_slot(skb_id) = sent;

	if (chosen && group_is_on(NET))
		write_packet(&packet, WL_EV_NET_DEV_QUEUE, bystander_tid());
	return 0;
}

SEC("tp_btf/netif_receive_skb")
int BPF_PROG(net_cause_receive, struct sk_buff *skb)
{
	u32 skb_id = opaque_id(address_of(skb));
	struct in_flight *slot = flight_slot(skb_id);
	struct packet packet = {};

	parse(&packet, skb, BPF_CORE_READ(skb, data), skb->len);
	if (slot->fingerprint == fingerprint(&packet, skb_id)) {
		note_device_cause(WL_CAUSE_NET, slot->tid, slot->sent_at);
		slot->fingerprint = 0;
	} else {
		note_device_cause(WL_CAUSE_NET, 0, 0);
	}
	if (group_is_on(NET) && goes_to_chosen(&packet))
		write_packet(&packet, WL_EV_NETIF_RECEIVE_SKB, bystander_tid());
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/* The net group, and the link from a packet's delivery back to its local sender. */
#include "cause.h"
#include "ports.h"

#include <wakeline/packet.h>

#define IN_FLIGHT_SLOTS 4096

u8 chosen_ports[65536];

/* Packets that were sent and may turn up again on this machine. */
static struct in_flight {
	u64 fingerprint;
	u64 sent_at;
	u32 tid;
} in_flight[IN_FLIGHT_SLOTS];

static __always_inline void parse(struct wl_packet *packet, struct sk_buff *skb, u64 start,
				  u32 length)
{
	union {
		union wl_ip_header ip;
		struct {
			u8 plain_ipv4[sizeof(((union wl_ip_header *)0)->v4)];
			struct wl_transport_header transport;
		};
	} headers;
	u32 ip_size;

	packet->fields.ifindex = skb->dev->ifindex;
	bpf_probe_read_kernel(&headers, sizeof(headers), (void *)start);
	ip_size = wl_parse_ip(packet, wl_from_be16(skb->protocol), &headers.ip, length);
	if (!ip_size)
		return;
	if (ip_size != sizeof(headers.plain_ipv4))
		bpf_probe_read_kernel(&headers.transport, sizeof(headers.transport),
				      (void *)start + ip_size);
	wl_parse_transport(packet, &headers.transport);
}

static __always_inline void write_packet(const struct wl_packet *packet, enum wl_event_type type,
					 u32 tid)
{
	struct wl_record *record =
		ring_reserve(WL_NR_FIELDS(net_dev_queue), sizeof(packet->addresses));

	if (!record)
		return;
	*(struct wl_packet *)record->field = *packet;
	ring_commit(record, type, WL_NR_FIELDS(net_dev_queue), sizeof(packet->addresses), tid);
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

static __always_inline u8 *source_port(const struct wl_packet *packet)
{
	return port_mark(packet->fields.ports >> 16);
}

static __always_inline bool goes_to_chosen(const struct wl_packet *packet)
{
	return settings.whole_machine || *port_mark(packet->fields.ports);
}

SEC("tp_btf/net_dev_queue")
int BPF_PROG(net_cause_transmit, struct sk_buff *skb)
{
	struct task_struct *task = bpf_get_current_task_btf();
	u64 start = address_of(skb->head) + skb->network_header, data = address_of(skb->data);
	struct cause *cause = device_cause();
	u32 skb_id = opaque_id(address_of(skb));
	struct in_flight sent = {};
	struct wl_packet packet = {};
	u64 ids = current_ids();
	bool chosen;

	parse(&packet, skb, start, skb->len - (start - data));
	if (!cause) {
		chosen = is_chosen(ids);
		/* Every CPU reads these marks: a needless store would take the line from them. */
		if (packet.fields.ports && *source_port(&packet) != chosen)
			*source_port(&packet) = chosen;
		if (chosen || goes_to_chosen(&packet))
			announce(task, ids, is_traced(task, ids));
		sent = (struct in_flight){ .tid = ids_tid(ids), .sent_at = bpf_ktime_get_ns() };
	} else {
		chosen = settings.whole_machine || *source_port(&packet);
		/* Forwarded or answered in passing: still the doing of the first sender. */
		if (cause->kind == WL_CAUSE_NET)
			sent = (struct in_flight){ .tid = cause->detail,
						   .sent_at = cause->sent_at };
	}
	/* A queue or a bridge passes the same packet on; its first sender stays. */
	sent.fingerprint = wl_packet_fingerprint(&packet, skb_id);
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
	struct cause *cause = device_cause(), delivery = { .kind = WL_CAUSE_NET };
	struct wl_packet packet = {};

	parse(&packet, skb, address_of(skb->data), skb->len);
	if (slot->fingerprint == wl_packet_fingerprint(&packet, skb_id)) {
		delivery.detail = slot->tid;
		delivery.sent_at = slot->sent_at;
		slot->fingerprint = 0;
	}
	if (cause)
		*cause = delivery;
	if (group_is_on(NET) && goes_to_chosen(&packet))
		write_packet(&packet, WL_EV_NETIF_RECEIVE_SKB, bystander_tid());
	return 0;
}

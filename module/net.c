// SPDX-License-Identifier: GPL-2.0-only
/* The net group, and the link from a packet's delivery back to its local sender. */
#include <linux/netdevice.h>
#include <trace/events/net.h>
#include <wakeline/packet.h>

#include "cause.h"
#include "hooks.h"

/* Anyone can send a packet that is shorter than its headers. The rest of them stays zero. */
static void copy_header(const struct sk_buff *skb, int offset, void *to, int size)
{
	if (offset >= 0 && offset < skb->len)
		skb_copy_bits(skb, offset, to, min_t(int, size, skb->len - offset));
}

static void parse(struct wl_packet *packet, const struct sk_buff *skb, int offset)
{
	struct wl_transport_header transport = {};
	union wl_ip_header ip = { .v6 = {} };
	u32 ip_size;

	packet->fields.ifindex = skb->dev->ifindex;
	copy_header(skb, offset, &ip, sizeof(ip));
	ip_size = wl_parse_ip(packet, ntohs(skb->protocol), &ip, wl_minus(skb->len, offset));
	if (!ip_size)
		return;
	copy_header(skb, offset + ip_size, &transport, sizeof(transport));
	wl_parse_transport(packet, &transport);
}

static void write_packet(struct session *s, const struct wl_packet *packet, enum wl_event_type type)
{
	u32 tid = bystander_tid(s);
	struct wl_record *record =
		ring_reserve(s, WL_NR_FIELDS(net_dev_queue), sizeof(packet->addresses));

	if (!record)
		return;
	*(struct wl_packet *)record->field = *packet;
	ring_commit(record, type, WL_NR_FIELDS(net_dev_queue), sizeof(packet->addresses), tid);
}

static struct in_flight *flight_slot(struct session *s, u32 skb_id)
{
	return &s->in_flight[(skb_id >> 8) % IN_FLIGHT_SLOTS];
}

static bool *source_port(struct session *s, const struct wl_packet *packet)
{
	return &s->chosen_ports[(u16)(packet->fields.ports >> 16)];
}

static bool goes_to_chosen(const struct session *s, const struct wl_packet *packet)
{
	return whole_machine(s) || s->chosen_ports[(u16)packet->fields.ports];
}

static void on_transmit(void *data, struct sk_buff *skb)
{
	struct session *s = data;
	u32 skb_id = opaque_id(s, skb);
	struct in_flight sent = {}, *slot = flight_slot(s, skb_id);
	struct wl_packet packet = {};
	bool chosen;

	parse(&packet, skb, skb_network_offset(skb));
	if (in_program()) {
		struct ids ids = task_ids(s, current);

		chosen = is_chosen(s, ids);
		/* Every CPU reads these marks: a needless store would take the line from them. */
		if (packet.fields.ports && *source_port(s, &packet) != chosen)
			*source_port(s, &packet) = chosen;
		if (chosen || goes_to_chosen(s, &packet))
			announce(s, current, ids, is_traced(s, current, ids));
		sent = (struct in_flight){ .tid = ids.tid, .sent_at = ktime_get_mono_fast_ns() };
	} else {
		const struct cause *cause = cause_in(s, current_context());

		chosen = whole_machine(s) || *source_port(s, &packet);
		/* Forwarded or answered in passing: still the doing of the first sender. */
		if (cause->kind == WL_CAUSE_NET)
			sent = (struct in_flight){ .tid = cause->detail,
						   .sent_at = cause->sent_at };
	}
	/* A queue or a bridge passes the same packet on; its first sender stays. */
	sent.fingerprint = wl_packet_fingerprint(&packet, skb_id);
	if (sent.tid || slot->fingerprint != sent.fingerprint)
		*slot = sent;

	if (chosen && group_is_on(s, NET))
		write_packet(s, &packet, WL_EV_NET_DEV_QUEUE);
}

static void on_receive(void *data, struct sk_buff *skb)
{
	struct session *s = data;
	u32 skb_id = opaque_id(s, skb);
	struct in_flight *slot = flight_slot(s, skb_id);
	struct wl_packet packet = {};

	parse(&packet, skb, 0);
	if (slot->fingerprint == wl_packet_fingerprint(&packet, skb_id)) {
		note_device_cause(s, WL_CAUSE_NET, slot->tid, slot->sent_at);
		slot->fingerprint = 0;
	} else {
		note_device_cause(s, WL_CAUSE_NET, 0, 0);
	}
	if (group_is_on(s, NET) && goes_to_chosen(s, &packet))
		write_packet(s, &packet, WL_EV_NETIF_RECEIVE_SKB);
}

const struct hook net_hooks[] = {
	HOOK(netif_receive_skb, on_receive, WITH_SCHED(NET)),
	HOOK(net_dev_queue, on_transmit, WITH_SCHED(NET)),
	{},
};

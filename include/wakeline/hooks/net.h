/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The net group, and the link from a packet's delivery back to its local sender.
 *
 *	client	   send() > net_dev_queue: in_flight[buffer] = client
 *	ksoftirqd		netif_receive_skb: the cause is NET, from client > wakes server
 *
 * Packets arrive with no process attached, so their scope goes by local port. A port is marked in
 * chosen_ports when a chosen process uses it, and cleared when another one sends from it. The
 * collector marks those that are open when it attaches.
 *
 * Both tracepoints see a packet as it is on the wire. Where this host translates addresses, only
 * the socket that an outgoing segment belongs to tells whose it is.
 */
#ifndef WAKELINE_HOOKS_NET_H
#define WAKELINE_HOOKS_NET_H

#include <wakeline/hooks/cause.h>
#include <wakeline/hooks/packet.h>

/* From the back end's object.h. */
static __always_inline void copy_ipv6_addresses(struct wl_addresses *to, struct sock *sk);

static __always_inline void write_packet(struct session *s, const struct wl_packet *packet,
					 enum wl_event_type type)
{
	u32 tid = bystander_tid(s);
	struct wl_record *record =
		ring_reserve(s, WL_NR_FIELDS(net_dev_queue), sizeof(packet->addresses));

	if (!record)
		return;
	*(struct wl_packet *)record->field = *packet;
	ring_commit(record, type, WL_NR_FIELDS(net_dev_queue), sizeof(packet->addresses), tid);
}

static __always_inline struct in_flight *flight_slot(struct session *s, u32 skb_id)
{
	return &session(s, in_flight)[skb_id >> 8 & (IN_FLIGHT_SLOTS - 1)];
}

/* Buffers are reused at once, so their id alone would match a stranger's packet. */
static __always_inline u64 fingerprint_of(const struct wl_packet *packet, u32 skb_id)
{
	const struct wl_net_dev_queue *fields = &packet->fields;

	return (fields->seq + fields->bytes * 0x10001 + fields->tcp_flags) << 32 | skb_id;
}

static __always_inline u8 *port_mark(struct session *s, u64 port)
{
	/* The compiler knows that the mask changes nothing; the verifier does not. */
	verifier_barrier(port);
	return &session(s, chosen_ports)[port & (NR_PORTS - 1)];
}

static __always_inline u8 *source_port(struct session *s, const struct wl_packet *packet)
{
	return port_mark(s, packet->fields.ports >> 16);
}

static __always_inline bool goes_to_chosen(struct session *s, const struct wl_packet *packet)
{
	return setting(s, whole_machine) || *port_mark(s, packet->fields.ports);
}

static __always_inline void mark_port(struct session *s, u64 port, struct sock *sk, bool chosen)
{
	u8 *mark = port_mark(s, port), own;

	/* Every CPU reads these marks: a needless store would take the line from them. */
	if (likely(!!*mark == chosen))
		return;
	own = WL_PORT_MARK(socket_namespace(sk));
	if (chosen)
		*mark = own;
	else if (*mark == own)
		*mark = 0;
}

/* The ports of the connection that a segment is sent on; 0 if it is no such segment. */
static __always_inline u32 sender_ports(const struct wl_packet *packet, struct sock *sk)
{
	u16 family;

	if (!sk || packet->fields.protocol != WL_PROTOCOL_TCP || !packet->fields.ports)
		return 0;
	/* It may be a request or a time-wait socket, which have only this part. */
	family = sk->__sk_common.skc_family;
	if ((family != AF_INET && family != AF_INET6) || !sk->__sk_common.skc_dport)
		return 0;
	return WL_PORTS(sk->__sk_common.skc_num, wl_from_be16(sk->__sk_common.skc_dport));
}

static __always_inline void write_translation(struct session *s, const struct wl_packet *packet,
					      struct sock *sk, u32 ports)
{
	struct wl_addresses own __attribute__((aligned(8))) = {};
	const u64 *words = (const u64 *)&own, *sent = (const u64 *)&packet->addresses;
	u64 differs = ports ^ packet->fields.ports;
	struct wl_translated_from *fields;
	struct wl_record *record;
	u32 tid;

	if (wl_is_mapped_ipv4(packet->addresses.source)) {
		wl_map_ipv4(own.source, (__force u32)sk->__sk_common.skc_rcv_saddr);
		wl_map_ipv4(own.destination, (__force u32)sk->__sk_common.skc_daddr);
	} else {
		copy_ipv6_addresses(&own, sk);
	}
	for (u32 i = 0; i < sizeof(own) / sizeof(*words); i++)
		differs |= words[i] ^ sent[i];
	if (likely(!differs))
		return;
	tid = bystander_tid(s);
	record = ring_reserve(s, WL_NR_FIELDS(translated_from), sizeof(own));
	if (!record)
		return;
	fields = (void *)record->field;
	*fields = (struct wl_translated_from){ ports, packet->fields.seq, packet->fields.ack };
	*(struct wl_addresses *)(fields + 1) = own;
	ring_commit(record, WL_EV_TRANSLATED_FROM, WL_NR_FIELDS(translated_from), sizeof(own), tid);
}

/* A sender stops when less than a segment fits, so the peer may never announce a window of 0. */
static __always_inline bool fills_window(const struct wl_packet *packet, struct sock *sk)
{
	struct tcp_sock *tcp = (void *)address_of(sk);
	u8 state = sk->__sk_common.skc_state;
	u32 room;

	if ((state != TCP_ESTABLISHED && state != TCP_CLOSE_WAIT && state != TCP_FIN_WAIT1) ||
	    sk->sk_protocol != WL_PROTOCOL_TCP)
		return false;
	room = read_field(tcp, snd_una) + read_field(tcp, snd_wnd) - packet->fields.seq -
	       packet->fields.bytes;
	return room < read_field(tcp, mss_cache);
}

static __always_inline void on_transmit(void *data, struct sk_buff *skb)
{
	struct session *s = data;
	struct wl_packet packet = {};
	struct in_flight sent = {};
	struct cause *cause;
	struct sock *sk = skb->sk;
	u32 skb_id, ports;
	bool chosen;

	wl_parse_packet(&packet, skb, true);
	ports = sender_ports(&packet, sk);
	cause = device_cause(s);
	if (!cause) {
		struct task_struct *task = get_current();
		u64 ids = current_ids(s);

		chosen = is_chosen(s, ids);
		if (packet.fields.ports && sk)
			mark_port(s, packet.fields.ports >> 16, sk, chosen);
		if (chosen || goes_to_chosen(s, &packet))
			announce(s, task, ids, is_traced(s, task, ids));
		sent = (struct in_flight){ .tid = ids_tid(ids), .sent_at = monotonic_ns() };
	} else {
		/* An answer to a SYN shows under which number a chosen port is published. */
		if (ports && !*source_port(s, &packet) && *port_mark(s, ports >> 16))
			*source_port(s, &packet) = *port_mark(s, ports >> 16);
		chosen = setting(s, whole_machine) || *source_port(s, &packet);
		/* Forwarded or answered in passing: still the doing of the first sender. */
		if (cause->kind == WL_CAUSE_NET)
			sent = (struct in_flight){ .tid = cause->detail,
						   .sent_at = cause->sent_at };
	}
	/* A queue or a bridge passes the same packet on; its first sender stays. */
	skb_id = opaque_id(s, address_of(skb));
	sent.fingerprint = fingerprint_of(&packet, skb_id);
	if (sent.tid || flight_slot(s, skb_id)->fingerprint != sent.fingerprint)
		*flight_slot(s, skb_id) = sent;

	if (!chosen || !group_is_on(s, NET))
		return;
	if (ports) {
		write_translation(s, &packet, sk, ports);
		if (unlikely(packet.fields.bytes >= WL_BULK_BYTES) && fills_window(&packet, sk))
			packet.fields.tcp_flags |= WL_TCP_WINDOW_FILLED;
	}
	write_packet(s, &packet, WL_EV_NET_DEV_QUEUE);
}

static __always_inline void on_receive(void *s, struct sk_buff *skb)
{
	struct cause *cause, delivery = { .kind = WL_CAUSE_NET };
	struct wl_packet packet = {};
	struct in_flight *slot;
	u32 skb_id;

	wl_parse_packet(&packet, skb, false);
	skb_id = opaque_id(s, address_of(skb));
	slot = flight_slot(s, skb_id);
	if (slot->fingerprint == fingerprint_of(&packet, skb_id)) {
		delivery.detail = slot->tid;
		delivery.sent_at = slot->sent_at;
		slot->fingerprint = 0;
	}
	cause = device_cause(s);
	if (cause)
		*cause = delivery;
	if (group_is_on(s, NET) && goes_to_chosen(s, &packet))
		write_packet(s, &packet, WL_EV_NETIF_RECEIVE_SKB);
}

#endif

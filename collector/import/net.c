// SPDX-License-Identifier: GPL-2.0-only
/*
 * Packets, and who on this machine sent one. Only LTTng records their headers.
 *
 *   thread 7   net_dev_queue       lo, buffer 0xa0
 *   softirq    netif_receive_skb   lo, buffer 0xa0    the same buffer, so thread 7 sent it
 *   softirq    sched_waking 9                         by thread 7's packet, inferred
 */
#include <netinet/in.h>

#include "import/importer.h"

#define RECENT_PACKETS 4093
#define RECENT_FLOWS 1021
#define ETHERNET_HEADER 14
#define TCP_SYN 0x02
#define TCP_ACK 0x10
#define UDP_HEADER 8

#define IP(field) "network_header." field
#define TRANSPORT(field) IP("transport_header." field)

struct sent_packet {
	u64 buffer;
	u64 time;
	u64 length;
	u32 ifindex;
	u32 sender;
};

struct recent_flow {
	u32 key;
	struct flow flow;
};

struct net_state {
	GHashTable *interfaces; /* by name */
	struct sent_packet sent[RECENT_PACKETS]; /* by buffer */
	struct recent_flow connected[RECENT_FLOWS]; /* by thread */
	struct recent_flow accepted[RECENT_FLOWS]; /* by the peer's port */
};

void net_destroy(struct net_state *net)
{
	g_hash_table_unref(net->interfaces);
	g_free(net);
}

static struct net_state *state_of(struct importer *im)
{
	if (!im->net) {
		im->net = g_new0(struct net_state, 1);
		im->net->interfaces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	}
	return im->net;
}

/* Tracepoints name interfaces and do not number them. Loopback is 1, as in the kernel. */
static u32 interface_index(struct importer *im, const char *name)
{
	GHashTable *interfaces = state_of(im)->interfaces;
	u32 index = KEY_INT(g_hash_table_lookup(interfaces, name));

	if (index)
		return index;
	index = strcmp(name, "lo") ? g_hash_table_size(interfaces) + 2 : 1;
	g_hash_table_insert(interfaces, g_strdup(name), INT_KEY(index));
	import_define(im, WL_EV_INTERFACE_NAME, name, NULL)->interface_name.ifindex = index;
	return index;
}

/* An array of four bytes, or of eight 16-bit words. */
static bool field_ip_address(const struct tracepoint *tp, const char *field, u8 address[16])
{
	u64 parts[16];
	size_t count = tp->ops->array(tp, field, parts, ARRAY_SIZE(parts));

	if (count != 4 && count != 8)
		return false;
	memset(address, 0, 16);
	if (count == 4)
		address[10] = address[11] = 0xff;
	for (size_t i = 0; i < count; i++) {
		if (count == 4) {
			address[12 + i] = parts[i];
		} else {
			address[2 * i] = parts[i] >> 8;
			address[2 * i + 1] = parts[i];
		}
	}
	return true;
}

bool field_peer(const struct tracepoint *tp, const char *port_field, struct flow *flow)
{
	if (!field_ip_address(tp, "v4addr", flow->addresses.destination) &&
	    !field_ip_address(tp, "v6addr", flow->addresses.destination))
		return false;
	flow->ports = (u16)field_or(tp, port_field, 0);
	return true;
}

static void read_headers(const struct tracepoint *tp, struct wl_net_dev_queue *packet)
{
	u64 payload = field_or(tp, IP("tot_len"), 0) - (u64)field_or(tp, IP("ihl"), 0) * 4;
	u64 header = 0;

	payload = field_or(tp, IP("payload_len"), (s64)payload);
	packet->protocol = (u8)field_or(tp, IP("protocol"), field_or(tp, IP("nexthdr"), 0));
	packet->ports = WL_PORTS((u16)field_or(tp, TRANSPORT("source_port"), 0),
				 (u16)field_or(tp, TRANSPORT("dest_port"), 0));
	if (packet->protocol == IPPROTO_TCP) {
		header = (u64)field_or(tp, TRANSPORT("data_offset"), 0) * 4;
		packet->seq = (u32)field_or(tp, TRANSPORT("seq"), 0);
		packet->ack = (u32)field_or(tp, TRANSPORT("ack_seq"), 0);
		packet->tcp_flags = (u8)field_or(tp, TRANSPORT("flags"), 0);
	} else if (packet->protocol == IPPROTO_UDP) {
		header = UDP_HEADER;
	}
	packet->bytes = payload > header && payload <= UINT32_MAX ? payload - header : 0;
}

/* Both packet events have the same fields. */
static struct event *emit_packet(struct importer *im, enum wl_event_type type, struct flow *flow)
{
	const struct tracepoint *tp = im->tp;
	const char *name = field_text(tp, "name") ?: field_text(tp, "dev");
	struct event *ev;
	bool is_ip;
	u32 index;

	if (!name)
		return NULL;
	index = interface_index(im, name);
	is_ip = field_ip_address(tp, IP("saddr"), flow->addresses.source) &&
		field_ip_address(tp, IP("daddr"), flow->addresses.destination);
	ev = import_emit(im, type, &flow->addresses, is_ip ? sizeof(flow->addresses) : 0);
	ev->net_dev_queue.ifindex = index;
	ev->net_dev_queue.bytes = (u32)field_or(tp, "len", 0);
	if (is_ip)
		read_headers(tp, &ev->net_dev_queue);
	flow->ports = ev->net_dev_queue.ports;
	return ev;
}

static bool asks_to_connect(const struct event *ev)
{
	return (ev->net_dev_queue.tcp_flags & (TCP_SYN | TCP_ACK)) == TCP_SYN;
}

static bool on_send(struct importer *im)
{
	struct flow flow;
	struct event *ev = emit_packet(im, WL_EV_NET_DEV_QUEUE, &flow);
	struct reason reason = reason_now(im);
	struct sent_packet sent = {
		.buffer = field_or(im->tp, "skbaddr", 0),
		.length = field_or(im->tp, "len", 0),
		.time = im->now,
	};

	if (!ev)
		return false;
	sent.ifindex = ev->net_dev_queue.ifindex;
	if (reason.cause == WL_CAUSE_TASK && im->task) {
		sent.sender = im->tid;
		if (asks_to_connect(ev))
			im->net->connected[im->tid % RECENT_FLOWS] =
				(struct recent_flow){ im->tid, flow };
	} else if (reason.cause == WL_CAUSE_NET) {
		/* The kernel's own answer to a packet is the doing of whoever sent that. */
		sent.sender = reason.detail;
		sent.time = reason.sent;
		if (asks_to_connect(ev))
			descriptors_connected_late(im, &flow);
	}
	im->net->sent[sent.buffer % RECENT_PACKETS] = sent;
	return true;
}

/*
 * Loopback and veth hand over the very buffer that was sent. A network card may
 * receive into one that it has just sent from, but then on the same interface.
 */
static bool is_same_packet(const struct sent_packet *sent, const struct tracepoint *tp, u32 ifindex)
{
	u64 length = field_or(tp, "len", 0);

	return sent->buffer && sent->buffer == (u64)field_or(tp, "skbaddr", 0) &&
	       (sent->ifindex != ifindex || ifindex == 1) &&
	       (sent->length == length || sent->length == length + ETHERNET_HEADER);
}

static struct flow reversed(const struct flow *flow)
{
	struct flow back = { .ports = flow->ports << 16 | flow->ports >> 16 };

	memcpy(back.addresses.source, flow->addresses.destination, 16);
	memcpy(back.addresses.destination, flow->addresses.source, 16);
	return back;
}

static bool on_receive(struct importer *im)
{
	struct flow flow;
	struct event *ev = emit_packet(im, WL_EV_NETIF_RECEIVE_SKB, &flow);
	struct sent_packet *sent;

	if (!ev)
		return false;
	sent = &im->net->sent[(u64)field_or(im->tp, "skbaddr", 0) % RECENT_PACKETS];
	if (is_same_packet(sent, im->tp, ev->netif_receive_skb.ifindex)) {
		reason_set(im, WL_CAUSE_NET, sent->sender, sent->time);
		sent->buffer = 0;
	} else {
		reason_set(im, WL_CAUSE_NET, 0, 0);
	}
	if (asks_to_connect(ev))
		im->net->accepted[(flow.ports >> 16) % RECENT_FLOWS] =
			(struct recent_flow){ flow.ports >> 16, reversed(&flow) };
	return true;
}

/*
 * LTTng's add-on module records only a segment's numbers and flags. The event has no
 * addresses and no length, and is matched by those: see packet_has_only_numbers().
 */
static struct event *emit_segment(struct importer *im, enum wl_event_type type)
{
	struct event *ev;
	s64 seq, ack, flags;
	u32 index;

	if (!field_number(im->tp, "seq", &seq) || !field_number(im->tp, "ack_seq", &ack) ||
	    !field_number(im->tp, "flags", &flags))
		return NULL;
	index = interface_index(im, "sockets");
	ev = import_emit(im, type, NULL, 0);
	ev->net_dev_queue = (struct wl_net_dev_queue){ .ifindex = index,
						       .protocol = IPPROTO_TCP,
						       .seq = (u32)seq,
						       .ack = (u32)ack,
						       .tcp_flags = (u8)flags };
	return ev;
}

static bool on_socket_out(struct importer *im)
{
	return emit_segment(im, WL_EV_NET_DEV_QUEUE);
}

static bool on_socket_in(struct importer *im)
{
	if (!emit_segment(im, WL_EV_NETIF_RECEIVE_SKB))
		return false;
	if (reason_now(im).cause != WL_CAUSE_NET)
		reason_set(im, WL_CAUSE_NET, 0, 0);
	return true;
}

static bool take_flow(struct recent_flow *recent, u32 key, struct flow *flow)
{
	recent += key % RECENT_FLOWS;
	if (!key || recent->key != key)
		return false;
	*flow = recent->flow;
	recent->key = 0;
	return true;
}

bool net_flow_connected(struct importer *im, u32 tid, struct flow *flow)
{
	return im->net && take_flow(im->net->connected, tid, flow);
}

bool net_flow_accepted(struct importer *im, u16 port, struct flow *flow)
{
	return im->net && take_flow(im->net->accepted, port, flow);
}

const struct translation net_translations[] = {
	{ "net_dev_queue", on_send },
	{ "netif_receive_skb net_if_receive_skb", on_receive },
	{ "inet_sock_local_out", on_socket_out },
	{ "inet_sock_local_in", on_socket_in },
	{},
};

// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/io/transfer_stats.h"

#include "analysis/network/network.h"
#include "base/ranking.h"
#include "trace/flow.h"

#define MAX_INTERFACES 65536

struct tracked {
	struct channel channel;
	struct flow flow; /* outward */
	u64 payload[NR_DIRECTIONS];
	u32 ifindex[NR_DIRECTIONS];
	u32 sent_up_to;
	u32 syn_seq;
	bool has_sent;
	bool has_syn;
	enum direction last_direction;
	u64 last_time;
	struct socket_user *user;
};

struct transfer_stats_private {
	struct timeline *timeline;
	const struct messages *messages;
	const struct network *network;
	struct thread_filter filter;
	GHashTable *by_object;
	GHashTable *by_flow;
	GHashTable *users;
	GHashTable *interfaces;
};

static void tracked_destroy(void *pointer)
{
	struct channel *channel = pointer;

	histogram_release(&channel->peer_latency);
	histogram_release(&channel->own_latency);
	g_free(channel);
}

static void user_destroy(void *pointer)
{
	struct socket_user *user = pointer;

	histogram_release(&user->peer_latency);
	histogram_release(&user->own_latency);
	g_free(user);
}

static struct tracked *track(GPtrArray *list, const char *name, u16 host, enum wl_object_kind kind)
{
	struct tracked *tracked = g_new0(struct tracked, 1);

	tracked->channel = (struct channel){ .name = name, .host = host, .kind = kind };
	g_ptr_array_add(list, tracked);
	return tracked;
}

/* A TCP socket and its packets meet here. */
static struct tracked *track_flow(struct transfer_stats *stats, const struct flow *flow)
{
	struct tracked *tracked = g_hash_table_lookup(stats->private->by_flow, flow);
	g_autofree char *local = NULL, *remote = NULL, *name = NULL;

	if (tracked)
		return tracked;
	local = endpoint_text(flow->addresses.source, flow->source_port);
	remote = endpoint_text(flow->addresses.destination, flow->destination_port);
	name = g_strdup_printf("tcp %s > %s", local, remote);
	tracked = track(stats->connections, catalog_intern(stats->private->timeline->catalog, name),
			flow->host, WL_OBJECT_TCP);
	tracked->flow = *flow;
	g_hash_table_insert(stats->private->by_flow, &tracked->flow, tracked);
	return tracked;
}

static struct tracked *track_object(struct transfer_stats *stats, const struct object *object)
{
	struct tracked *tracked = g_hash_table_lookup(stats->private->by_object, object);

	if (tracked)
		return tracked;
	if (object->kind == WL_OBJECT_TCP && object->remote_port)
		tracked = track_flow(stats, &(struct flow){ object->addresses, object->local_port,
							    object->remote_port, object->host });
	else
		tracked = track(object->kind >= WL_OBJECT_TCP ? stats->connections : stats->files,
				object->name, object->host, object->kind);
	g_hash_table_insert(stats->private->by_object, (void *)object, tracked);
	return tracked;
}

static struct socket_user *user_of(struct transfer_stats *stats, const struct thread *thread)
{
	struct socket_user *user = g_hash_table_lookup(stats->private->users, thread->process);

	if (!user) {
		user = g_new0(struct socket_user, 1);
		user->thread = thread;
		g_hash_table_insert(stats->private->users, thread->process, user);
		g_ptr_array_add(stats->socket_users, user);
	}
	return user;
}

static void add_exchange(struct transfer_stats *stats, struct tracked *tracked,
			 const struct thread *thread, enum direction direction,
			 const struct syscall_span *span)
{
	const struct messages *messages = stats->private->messages;
	struct socket_user *user = user_of(stats, thread);
	struct channel *channel = &tracked->channel;
	/* The peer may answer before a send has returned, so a send counts from its start. */
	u64 time = direction == OUTWARD ? span->start : messages_latest_arrival(messages, thread);

	time = MAX(time, tracked->last_time);
	if (channel->calls && direction == INWARD && tracked->last_direction == OUTWARD) {
		histogram_add(&channel->peer_latency, time - tracked->last_time);
		histogram_add(&user->peer_latency, time - tracked->last_time);
	} else if (channel->calls && direction == OUTWARD && tracked->last_direction == INWARD &&
		   !messages_is_service(messages, span->object)) {
		histogram_add(&channel->own_latency, time - tracked->last_time);
		histogram_add(&user->own_latency, time - tracked->last_time);
	}
	tracked->last_direction = direction;
	tracked->last_time = time;
	user->connections += !tracked->user;
	user->bytes[direction] += MAX(syscall_span_bytes(span), 0);
	tracked->user = user;
}

static void add_transfer(struct transfer_stats *stats, const struct thread *thread,
			 const struct object *object, enum direction direction,
			 const struct syscall_span *span)
{
	s64 bytes = syscall_span_bytes(span);
	struct tracked *tracked;

	if (!object || object->kind == WL_OBJECT_OTHER)
		return;
	tracked = track_object(stats, object);
	if (object->kind >= WL_OBJECT_TCP)
		add_exchange(stats, tracked, thread, direction, span);
	tracked->channel.thread = thread;
	if (bytes == SYSCALL_BYTES_UNKNOWN)
		tracked->channel.unsized_messages += syscall_span_messages(span);
	else
		tracked->channel.bytes[direction] += bytes;
	tracked->channel.calls++;
	tracked->channel.wall_ns += span->end - span->start;
}

static void on_syscall(void *context, const struct thread *thread, const struct syscall_span *span)
{
	struct transfer_stats *stats = context;
	struct timeline *timeline = stats->private->timeline;
	const struct syscall_traits *traits =
		syscall_traits(&timeline->syscalls->kinds, thread->host, span->id);

	if (!traits->transfer || !syscall_span_bytes(span) || syscall_span_peeks(span, traits) ||
	    !thread_filter_wants(&stats->private->filter, thread))
		return;
	add_transfer(stats, thread, timeline_object(timeline, span->object),
		     traits->transfer == TRANSFER_IN ? INWARD : OUTWARD, span);
	if (traits->transfer == TRANSFER_COPY)
		add_transfer(stats, thread,
			     catalog_object(timeline->catalog, thread->host, span->extra), INWARD,
			     span);
}

static struct interface *interface_of(struct transfer_stats *stats, u16 host, u32 ifindex)
{
	void *key = INT_KEY((u64)host << 32 | ifindex);
	struct interface *interface = g_hash_table_lookup(stats->private->interfaces, key);

	if (!interface) {
		interface = g_new0(struct interface, 1);
		interface->host = host;
		interface->ifindex = ifindex;
		g_hash_table_insert(stats->private->interfaces, key, interface);
		g_ptr_array_add(stats->interfaces, interface);
		if (stats->interfaces->len > MAX_INTERFACES)
			timeline_refuse(stats->private->timeline, MAX_INTERFACES,
					"network interfaces");
	}
	return interface;
}

static bool is_resent(struct tracked *tracked, const struct wl_net_dev_queue *packet)
{
	u32 end = segment_end(packet);

	/* Another connection has the same ports now. */
	if (packet->tcp_flags & TCPHDR_SYN &&
	    !(tracked->has_syn && tracked->syn_seq == packet->seq)) {
		tracked->has_sent = false;
		tracked->has_syn = true;
		tracked->syn_seq = packet->seq;
	}
	if (end == (u32)packet->seq)
		return false;
	if (tracked->has_sent && sequence_covers(tracked->sent_up_to, end))
		return true;
	tracked->has_sent = true;
	tracked->sent_up_to = end;
	return false;
}

static void add_segment(struct tracked *tracked, enum direction direction,
			const struct wl_net_dev_queue *packet)
{
	/* A packet is seen on each stacked interface that it crosses; one of them counts. */
	if (!tracked->ifindex[direction])
		tracked->ifindex[direction] = packet->ifindex;
	if (tracked->ifindex[direction] != (u32)packet->ifindex)
		return;
	tracked->channel.packets[direction]++;
	if (direction == OUTWARD && is_resent(tracked, packet))
		tracked->channel.retransmitted += packet_parts(packet);
	else
		tracked->payload[direction] += packet->bytes;
}

static void on_packet(void *context, const struct event *ev)
{
	struct transfer_stats *stats = context;
	enum direction direction = ev->type == WL_EV_NET_DEV_QUEUE ? OUTWARD : INWARD;
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	struct interface *interface;
	struct flow flow;

	if (ev->flags & EVENT_CONTEXT)
		return;
	interface = interface_of(stats, ev->host, packet->ifindex);
	interface->packets[direction] += packet_datagrams(packet);
	interface->bytes[direction] += packet->bytes;
	trend_add(&interface->throughput, ev->time - stats->private->timeline->trace->from,
		  (double)packet->bytes);
	if (!flow_of_segment(ev, &flow))
		return;
	if (direction == INWARD)
		flow = flow_reversed(&flow);
	add_segment(track_flow(stats, &flow), direction, packet);
}

/* context is the offset of the bytes in what the array points to. */
static int by_bytes(const void *left, const void *right, void *context)
{
	const u64 *a = (const u64 *)(*(char *const *)left + KEY_INT(context));
	const u64 *b = (const u64 *)(*(char *const *)right + KEY_INT(context));

	return most_first(a[INWARD] + a[OUTWARD], b[INWARD] + b[OUTWARD]);
}

#define sort_by_bytes(array, type) \
	g_ptr_array_sort_with_data(array, by_bytes, INT_KEY(offsetof(type, bytes)))

static void add_requests(struct transfer_stats *stats)
{
	const struct transfer_stats_private *p = stats->private;
	struct request request;

	for (u64 i = 0; series_get(messages_requests(p->messages), i, &request); i++) {
		const struct thread *thread = request_carrier(p->timeline, &request);
		struct tracked *tracked = g_hash_table_lookup(
			p->by_object, timeline_object(p->timeline, request.socket));

		if (!tracked || !request_is_whole(&request) ||
		    !thread_filter_wants(&p->filter, thread) ||
		    messages_was_handshake(p->messages, &request))
			continue;
		histogram_add(&tracked->channel.own_latency, request_ns(&request));
		histogram_add(&user_of(stats, thread)->own_latency, request_ns(&request));
	}
}

/* The peer took at least this long. Left out, a dead one would seem to be fast. */
static void add_unanswered(void *context, u64 ns)
{
	struct tracked *tracked = context;

	tracked->channel.unanswered++;
	histogram_add(&tracked->channel.peer_latency, ns);
	if (tracked->user)
		histogram_add(&tracked->user->peer_latency, ns);
}

static void add_questions(void *object, void *tracked, void *network)
{
	network_each_unanswered(network, ((const struct object *)object)->index, add_unanswered,
				tracked);
}

static void finish(void *context, u64 end)
{
	struct transfer_stats *stats = context;

	add_requests(stats);
	g_hash_table_foreach(stats->private->by_object, add_questions,
			     (void *)stats->private->network);
	for (guint i = stats->connections->len; i--;) {
		struct tracked *tracked = stats->connections->pdata[i];

		if (tracked->channel.calls)
			continue;
		memcpy(tracked->channel.bytes, tracked->payload, sizeof(tracked->payload));
		if (stats->private->filter.wants)
			g_ptr_array_remove_index_fast(stats->connections, i);
	}
	sort_by_bytes(stats->connections, struct channel);
	sort_by_bytes(stats->files, struct channel);
	sort_by_bytes(stats->socket_users, struct socket_user);
	sort_by_bytes(stats->interfaces, struct interface);
}

struct transfer_stats *transfer_stats_create(struct graph *graph, struct thread_filter filter)
{
	struct timeline *timeline = graph_timeline(graph);
	struct transfer_stats *stats = g_new0(struct transfer_stats, 1);
	struct transfer_stats_private *p = g_new0(struct transfer_stats_private, 1);

	p->timeline = timeline;
	p->messages = graph_messages(graph);
	p->network = reasons_network(graph_reasons(graph));
	p->filter = filter;
	p->by_object = g_hash_table_new(NULL, NULL);
	p->by_flow = g_hash_table_new(flow_hash, flow_equal);
	p->users = g_hash_table_new(NULL, NULL);
	p->interfaces = g_hash_table_new(NULL, NULL);
	stats->private = p;
	stats->connections = g_ptr_array_new_with_free_func(tracked_destroy);
	stats->files = g_ptr_array_new_with_free_func(tracked_destroy);
	stats->socket_users = g_ptr_array_new_with_free_func(user_destroy);
	stats->interfaces = g_ptr_array_new_with_free_func(g_free);
	timeline_listen_to(timeline, WL_EV_NET_DEV_QUEUE, on_packet, stats);
	timeline_listen_to(timeline, WL_EV_NETIF_RECEIVE_SKB, on_packet, stats);
	timeline_listen(timeline, &(struct timeline_listener){ .syscall = on_syscall,
							       .finish = finish,
							       .context = stats });
	return stats;
}

void transfer_stats_destroy(struct transfer_stats *stats)
{
	if (!stats)
		return;
	g_hash_table_unref(stats->private->by_object);
	g_hash_table_unref(stats->private->by_flow);
	g_hash_table_unref(stats->private->users);
	g_hash_table_unref(stats->private->interfaces);
	g_free(stats->private);
	g_ptr_array_unref(stats->connections);
	g_ptr_array_unref(stats->files);
	g_ptr_array_unref(stats->socket_users);
	g_ptr_array_unref(stats->interfaces);
	g_free(stats);
}

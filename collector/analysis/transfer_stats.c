// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/transfer_stats.h"

#include <sys/socket.h>

#include "base/ranking.h"
#include "trace/flow.h"

#define MAX_INTERFACES 65536

enum role {
	ROLE_UNSEEN,
	ROLE_NONE,
	ROLE_READS,
	ROLE_RECEIVES,
	ROLE_WRITES,
	ROLE_COPIES
};

struct tracked {
	struct channel channel;
	struct flow flow; /* outward */
	u64 payload[NR_DIRECTIONS];
	u32 ifindex[NR_DIRECTIONS];
	u32 sent_up_to;
	enum direction last_direction;
	u64 last_time;
	const struct socket_user *user;
};

struct transfer_stats_private {
	struct timeline *timeline;
	struct thread_filter filter;
	u8 *roles[MAX_HOSTS]; /* by syscall */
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

static enum role role_by_name(const char *name)
{
#define IS_AMONG(...) g_strv_contains((const char *const[]){ __VA_ARGS__, NULL }, name)
	if (IS_AMONG("read", "readv", "pread64", "preadv", "preadv2"))
		return ROLE_READS;
	if (IS_AMONG("recv", "recvfrom", "recvmsg"))
		return ROLE_RECEIVES;
	if (IS_AMONG("write", "writev", "pwrite64", "pwritev", "pwritev2", "send", "sendto",
		     "sendmsg"))
		return ROLE_WRITES;
	if (IS_AMONG("sendfile", "sendfile64", "splice", "copy_file_range"))
		return ROLE_COPIES;
	return ROLE_NONE;
#undef IS_AMONG
}

static enum role role_of(struct transfer_stats_private *p, u16 host, u32 id)
{
	if (id >= WL_NR_SYSCALLS)
		return ROLE_NONE;
	if (unlikely(!p->roles[host]))
		p->roles[host] = g_malloc0(WL_NR_SYSCALLS);
	if (unlikely(!p->roles[host][id]))
		p->roles[host][id] = role_by_name(
			catalog_name(p->timeline->catalog, host, WL_EV_SYSCALL_NAME, id));
	return p->roles[host][id];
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

static void add_exchange(struct tracked *tracked, struct socket_user *user,
			 enum direction direction, const struct syscall_span *span)
{
	/* The peer may answer before a send has returned, so a send counts from its start. */
	u64 time = direction == OUTWARD ? span->start : span->end;
	struct channel *channel = &tracked->channel;

	if (channel->calls && direction != tracked->last_direction && time >= tracked->last_time) {
		histogram_add(direction == INWARD ? &channel->peer_latency : &channel->own_latency,
			      time - tracked->last_time);
		histogram_add(direction == INWARD ? &user->peer_latency : &user->own_latency,
			      time - tracked->last_time);
	}
	tracked->last_direction = direction;
	tracked->last_time = time;
	user->connections += !tracked->user;
	user->bytes[direction] += span->ret;
	tracked->user = user;
}

static void add_transfer(struct transfer_stats *stats, const struct thread *thread,
			 const struct object *object, enum direction direction,
			 const struct syscall_span *span)
{
	struct tracked *tracked;

	if (!object || object->kind == WL_OBJECT_OTHER)
		return;
	tracked = track_object(stats, object);
	if (object->kind >= WL_OBJECT_TCP)
		add_exchange(tracked, user_of(stats, thread), direction, span);
	tracked->channel.thread = thread;
	tracked->channel.bytes[direction] += span->ret;
	tracked->channel.calls++;
	tracked->channel.wall_ns += span->end - span->start;
}

static void on_syscall(void *context, const struct thread *thread, const struct syscall_span *span)
{
	struct transfer_stats *stats = context;
	struct timeline *timeline = stats->private->timeline;
	enum role role = role_of(stats->private, thread->host, span->id);

	if (role == ROLE_NONE || span->ret <= 0 ||
	    (role == ROLE_RECEIVES && span->extra & MSG_PEEK) ||
	    !thread_filter_wants(&stats->private->filter, thread))
		return;
	add_transfer(stats, thread, timeline_object(timeline, span->object),
		     role >= ROLE_WRITES ? OUTWARD : INWARD, span);
	if (role == ROLE_COPIES)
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

static void add_segment(struct tracked *tracked, enum direction direction,
			const struct wl_net_dev_queue *packet)
{
	u32 end = packet->seq + packet->bytes;

	/* A packet is seen on each stacked interface that it crosses; one of them counts. */
	if (!tracked->ifindex[direction])
		tracked->ifindex[direction] = packet->ifindex;
	if (tracked->ifindex[direction] != (u32)packet->ifindex)
		return;
	tracked->channel.packets[direction]++;
	if (direction == OUTWARD && packet->bytes) {
		if (tracked->payload[OUTWARD] && tracked->sent_up_to - end < MAX_TCP_WINDOW) {
			tracked->channel.retransmitted++;
			return;
		}
		tracked->sent_up_to = end;
	}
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
	interface->packets[direction]++;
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

static void finish(void *context, u64 end)
{
	struct transfer_stats *stats = context;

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

struct transfer_stats *transfer_stats_create(struct timeline *timeline, struct thread_filter filter)
{
	struct transfer_stats *stats = g_new0(struct transfer_stats, 1);
	struct transfer_stats_private *p = g_new0(struct transfer_stats_private, 1);

	p->timeline = timeline;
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
	timeline_listen(timeline, &(struct timeline_listener){ WL_GROUP_BIT(NET), on_packet,
							       on_syscall, finish, stats });
	return stats;
}

void transfer_stats_destroy(struct transfer_stats *stats)
{
	if (!stats)
		return;
	for (int host = 0; host < MAX_HOSTS; host++)
		g_free(stats->private->roles[host]);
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

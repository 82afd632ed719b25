// SPDX-License-Identifier: GPL-2.0-only
/*
 * The clock of analysis/messages/requests.c, kept with no trace to look back at.
 *
 *	packets  SYN  data                             data     data                data
 *	server             accept  read === write(head)  write(body)                     read
 *	         |start                                          end|  idle         |start
 *
 * A read opens a request, which is dated by its first packet. Each write, and each packet
 * of the reply, moves its end. One that has become too long is reported when the next request
 * comes, or when the reply has been quiet for a moment. With --labels, message events say where
 * requests begin and replies end instead.
 *
 * Protocols also say a few bytes that are no request or reply, and an idle connection would make
 * those look slow: TLS says farewell when it times out, and HTTP/2 acknowledges settings. So a
 * short last word after a silence, and a short unanswered one before a silence, do not count.
 */
#include "capture/recording/request_timer.h"

#include <netinet/in.h>
#include <wakeline/io_uring.h>
#include <wakeline/messages.h>

#include "capture/recording/served_sockets.h"
#include "trace/request_clock.h"
#include "trace/syscall_table.h"

#define UNBLOCKED_READ_NS NSEC_PER_MSEC
/* What has had no reply for this long may never get one, and holds no memory of the recorder. */
#define MIN_PATIENCE_NS (60 * NSEC_PER_SEC)
#define SCAN_EVERY_NS (250 * NSEC_PER_MSEC)
#define THREAD_SLOTS 16384

/* Threads that share a slot lose a read at worst, which the reply then makes up for. */
struct reader {
	u32 tid;
	u64 object; /* of the read that it is in */
	u64 entered;
	u64 polled; /* when its latest poll returned */
};

struct request_timer {
	struct request_timer_config config;
	struct served_sockets sockets;
	u8 kinds[WL_NR_SYSCALLS]; /* enum syscall_kind */
	u8 udp_roles[FIRST_EPHEMERAL_PORT]; /* enum wl_socket_role, by who spoke first */
	struct reader readers[THREAD_SLOTS];
	struct wl_translated_from translated; /* the latest, which waits for its segment */
	struct flow translated_flow;
	u64 now;
	u64 forgotten_at;
	u64 scanned_at;
	u64 oldest;
	u64 count;
};

struct request_timer *request_timer_create(const struct request_timer_config *config)
{
	struct request_timer *timer = g_new0(struct request_timer, 1);

	timer->config = *config;
	served_sockets_init(&timer->sockets);
	for (u32 id = 0; id < WL_NR_SYSCALLS; id++)
		timer->kinds[id] = syscall_traits_named(config->syscall_name(id) ?: "")->kind;
	return timer;
}

void request_timer_destroy(struct request_timer *timer)
{
	served_sockets_release(&timer->sockets);
	g_free(timer);
}

/* The earliest start that a request on it may turn out to have; UINT64_MAX if none is open. */
static u64 open_since(const struct served_socket *socket)
{
	const struct served_stream *stream = socket->streams.head ? socket->streams.head->data :
								    NULL;
	const struct socket_times *t = &socket->times;
	u64 since = stream ? stream->start : UINT64_MAX;

	if (t->start && (!t->replied || socket->list == SOCKETS_SLOW))
		since = MIN(since, t->start);
	if (t->connected && (!t->accepted || t->unread_since))
		since = MIN(since, t->connected);
	return MIN(since, t->unread_since ?: UINT64_MAX);
}

static void file_socket(struct request_timer *timer, struct served_socket *socket)
{
	if (socket->list != SOCKETS_SLOW)
		served_socket_move(&timer->sockets, socket,
				   open_since(socket) == UINT64_MAX ? SOCKETS_IDLE :
								      SOCKETS_WAITING);
}

static void end_request(struct request_timer *timer, struct served_socket *socket)
{
	struct socket_times *t = &socket->times;

	if (socket->list == SOCKETS_SLOW) {
		timer->config.slow(timer->config.context, t->start, t->replied);
		served_socket_move(&timer->sockets, socket, SOCKETS_IDLE);
	}
	t->start = t->replied = t->bytes_read = t->resumed_after = t->resumed_bytes = 0;
	t->is_last_write = t->made_last_write = false;
}

static void note_reply(struct request_timer *timer, struct served_socket *socket, u64 now)
{
	struct socket_times *t = &socket->times;

	if (!t->start)
		return;
	if (t->replied && now - t->replied >= REPLY_QUIET_NS) {
		t->resumed_after = now - t->replied;
		t->resumed_bytes = 0;
	}
	t->replied = now;
	if (now - t->start <= timer->config.threshold)
		return;
	/* A loss since it began may have hidden an earlier reply, and the next request. */
	if (t->start > timer->forgotten_at)
		served_socket_move(&timer->sockets, socket, SOCKETS_SLOW);
	else if (socket->list != SOCKETS_SLOW)
		end_request(timer, socket);
}

/* With no packet or write to date it, the latest time that is sure. */
static u64 estimate_arrival(const struct socket_times *t, const struct reader *reader, u64 now)
{
	u64 used = MAX(MAX(t->last_read, t->replied), t->accepted);

	return reader && now - reader->entered < UNBLOCKED_READ_NS && reader->polled > used ?
		       reader->polled :
		       now;
}

static void note_read(struct request_timer *timer, struct served_socket *socket,
		      const struct reader *reader, u64 now, u64 bytes)
{
	struct socket_times *t = &socket->times;
	u64 arrived = t->unread_since ?: estimate_arrival(t, reader, now);
	bool was_chatter = t->bytes_read <= MAX_CHATTER_BYTES &&
			   arrived >= t->last_read + MIN_IDLE_NS;

	if (t->connected && t->accepted && arrived <= t->accepted + PROMPT_SEND_NS)
		arrived = t->connected;
	t->connected = t->unread_since = 0;
	t->last_arrival = arrived;
	t->last_read = now;
	if (!t->is_framed && (!t->start || t->replied || was_chatter)) {
		end_request(timer, socket);
		t->start = arrived;
		timer->count++;
	}
	t->bytes_read += bytes;
}

/* Datagrams are timed by their packets, once it is known which end their port is. */
static void note_udp_role(struct request_timer *timer, const struct served_socket *socket,
			  enum wl_socket_role by_first_move)
{
	u16 port = socket->flow.destination_port;

	if (socket->kind == WL_OBJECT_UDP && port < FIRST_EPHEMERAL_PORT && !timer->udp_roles[port])
		timer->udp_roles[port] = by_first_move;
}

static void on_read(struct request_timer *timer, const struct event *ev, u64 object,
		    const struct reader *reader, s64 bytes)
{
	struct served_socket *socket = served_socket_of_object(&timer->sockets, object);

	if (!socket || bytes <= 0)
		return;
	note_udp_role(timer, socket, WL_ROLE_SERVER);
	socket->reader = ev->tid;
	if (socket->is_server)
		note_read(timer, socket, reader, ev->time, bytes);
	else
		socket->times = (struct socket_times){};
	file_socket(timer, socket);
}

static void on_write(struct request_timer *timer, const struct event *ev, u64 object)
{
	struct served_socket *socket = served_socket_of_object(&timer->sockets, object), *peer;
	struct socket_times *t = socket ? &socket->times : NULL;

	if (!socket)
		return;
	note_udp_role(timer, socket, WL_ROLE_CLIENT);
	peer = served_socket_of_object(&timer->sockets, socket->peer);
	if (peer && peer->is_server && !peer->times.unread_since) {
		peer->times.unread_since = ev->time;
		file_socket(timer, peer);
	} else if (!socket->peer && !socket->is_server && socket->kind == WL_OBJECT_UNIX_STREAM) {
		t->sent_early = t->sent_early ?: ev->time;
	}
	if (!socket->is_server)
		return;
	/* Its thread was in the read when the recording began. */
	if (!t->last_read && t->unread_since && !t->accepted)
		note_read(timer, socket, NULL, ev->time, 0);
	if (t->made_last_write)
		end_request(timer, socket);
	t->made_last_write = t->is_last_write;
	note_reply(timer, socket, ev->time);
	file_socket(timer, socket);
}

static void on_accept(struct request_timer *timer, const struct event *ev, u64 object)
{
	struct served_socket *socket = served_socket_of_object(&timer->sockets, object);

	if (!socket)
		return;
	socket->is_server = true;
	socket->times.accepted = ev->time;
	file_socket(timer, socket);
}

static bool is_farewell(const struct served_socket *socket, u64 now)
{
	const struct socket_times *t = &socket->times;

	return socket->has_sent && t->resumed_after >= MIN_IDLE_NS &&
	       t->resumed_bytes <= MAX_CHATTER_BYTES && !t->is_last_write &&
	       now - t->replied < REPLY_QUIET_NS;
}

static void on_close(struct request_timer *timer, const struct event *ev, u64 object)
{
	struct served_socket *socket = served_socket_of_object(&timer->sockets, object);

	/* A parent closes what its child goes on serving. */
	if (!socket || !socket->is_server || (socket->reader != ev->tid && !socket->times.replied))
		return;
	/* Otherwise the rest of the reply may still be in the kernel. */
	if (!socket->times.replied || is_farewell(socket, ev->time)) {
		served_socket_move(&timer->sockets, socket, SOCKETS_IDLE);
		end_request(timer, socket);
	}
	socket->times.unread_since = 0;
	served_streams_clear(&timer->sockets, socket);
	file_socket(timer, socket);
}

static void on_sys_enter(struct request_timer *timer, const struct event *ev)
{
	enum syscall_kind kind = timer->kinds[ev->sys_enter.id % WL_NR_SYSCALLS];
	struct reader *reader = &timer->readers[ev->tid % THREAD_SLOTS];

	if (kind == SYSCALL_READ || kind == SYSCALL_RECEIVE)
		*reader = (struct reader){ ev->tid, ev->sys_enter.object, ev->time,
					   reader->tid == ev->tid ? reader->polled : 0 };
	else if (kind == SYSCALL_WRITE || kind == SYSCALL_SPLICE)
		on_write(timer, ev, ev->sys_enter.object);
	else if (kind == SYSCALL_CLOSE)
		on_close(timer, ev, ev->sys_enter.object);
}

static void on_sys_exit(struct request_timer *timer, const struct event *ev)
{
	enum syscall_kind kind = timer->kinds[ev->sys_exit.id % WL_NR_SYSCALLS];
	struct reader *reader = &timer->readers[ev->tid % THREAD_SLOTS];

	if ((kind == SYSCALL_READ || kind == SYSCALL_RECEIVE) && reader->tid == ev->tid) {
		on_read(timer, ev, reader->object, reader, (s64)ev->sys_exit.ret);
		reader->object = 0;
	} else if (kind == SYSCALL_POLL || kind == SYSCALL_POLL_MS) {
		*reader = (struct reader){ ev->tid, .polled = ev->time };
	} else if (kind == SYSCALL_ACCEPT) {
		on_accept(timer, ev, ev->sys_exit.object);
	}
}

static void on_submission(struct request_timer *timer, const struct event *ev)
{
	const struct wl_io_uring_submit *submit = &ev->io_uring_submit;

	if (WL_URING_IS(submit->op, WL_URING_WRITES))
		on_write(timer, ev, submit->object);
	else if (submit->op == WL_URING_CLOSE || submit->op == WL_URING_SHUTDOWN)
		on_close(timer, ev, submit->object);
}

static void on_completion(struct request_timer *timer, const struct event *ev)
{
	const struct wl_io_uring_complete *done = &ev->io_uring_complete;

	if (WL_URING_IS(done->op, WL_URING_READS))
		on_read(timer, ev, done->object, NULL, (s64)done->ret);
	else if (done->op == WL_URING_ACCEPT)
		on_accept(timer, ev, done->object);
}

static bool flow_in(const struct event *ev, u32 ports, struct flow *flow)
{
	*flow = (struct flow){ .source_port = ports >> 16, .destination_port = ports };
	if (ev->size < sizeof(flow->addresses))
		return false;
	memcpy(&flow->addresses, ev->data, sizeof(flow->addresses));
	return true;
}

static void on_object(struct request_timer *timer, const struct event *ev)
{
	const struct wl_object *object = &ev->object;
	struct served_socket *socket, *peer;
	struct flow own = {}, incoming;

	if (object->kind != WL_OBJECT_UNIX_STREAM &&
	    ((object->kind != WL_OBJECT_TCP && object->kind != WL_OBJECT_UDP) ||
	     !flow_in(ev, object->ports, &own) || !own.source_port))
		return;
	incoming = flow_reversed(&own);
	socket = served_socket_get(&timer->sockets, object->id,
				   object->kind == WL_OBJECT_TCP ? &incoming : NULL);
	if (object->kind == WL_OBJECT_UDP && !own.destination_port)
		socket->flow = incoming;
	socket->kind = object->kind;
	socket->is_server |= object->role == WL_ROLE_SERVER;
	if (object->role == WL_ROLE_CLIENT)
		socket->times = (struct socket_times){};
	socket->peer = object->peer ?: socket->peer;
	peer = served_socket_of_object(&timer->sockets, object->peer);
	if (!peer)
		return;
	if (!peer->peer && socket->is_server && !socket->times.last_read)
		socket->times.unread_since = peer->times.sent_early;
	peer->peer = object->id;
}

/* Whether the segment has bytes that none before it had. Keep-alive probes repeat one. */
static bool advances(const struct wl_net_dev_queue *segment, bool *is_known, u32 *up_to)
{
	u32 end = segment->seq + segment->bytes;

	if (!segment->bytes ||
	    (*is_known ? sequence_covers(*up_to, end) :
			 segment->bytes == 1 && !(segment->tcp_flags & TCPHDR_PSH)))
		return false;
	*is_known = true;
	*up_to = end;
	return true;
}

static void on_syn(struct request_timer *timer, const struct event *ev, const struct flow *flow)
{
	struct served_socket *socket = served_socket_of_flow(&timer->sockets, flow);
	u32 first_byte = ev->netif_receive_skb.seq + 1;

	/* Sent again, as when the accept queue is full. */
	if (socket && socket->has_received && socket->received_up_to == first_byte)
		return;
	if (socket) {
		end_request(timer, socket);
		served_socket_forget(&timer->sockets, socket);
	}
	socket = served_socket_get(&timer->sockets, 0, flow);
	socket->has_received = true;
	socket->received_up_to = first_byte;
	socket->times.connected = ev->time;
	file_socket(timer, socket);
}

static void on_datagram(struct request_timer *timer, const struct event *ev, struct flow *flow)
{
	struct served_socket *caller;

	if (flow->destination_port >= FIRST_EPHEMERAL_PORT ||
	    timer->udp_roles[flow->destination_port] == WL_ROLE_CLIENT)
		return;
	caller = served_socket_get(&timer->sockets, 0, flow);
	end_request(timer, caller);
	caller->times.start = ev->time;
	timer->count += timer->udp_roles[flow->destination_port] == WL_ROLE_SERVER;
	/* A datagram needs no reply, so none is awaited. */
	served_socket_move(&timer->sockets, caller, SOCKETS_IDLE);
}

static bool flow_of_packet(const struct event *ev, struct flow *flow)
{
	u64 protocol = ev->net_dev_queue.protocol;

	if ((protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) ||
	    !flow_in(ev, ev->net_dev_queue.ports, flow))
		return false;
	/* There is one host, so its place can keep the two protocols apart. */
	flow->host = protocol == IPPROTO_UDP;
	return true;
}

static void on_receive(struct request_timer *timer, const struct event *ev)
{
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	struct served_socket *socket;
	struct flow flow;

	if (!flow_of_packet(ev, &flow))
		return;
	if (packet->protocol == IPPROTO_UDP) {
		on_datagram(timer, ev, &flow);
		return;
	}
	if ((packet->tcp_flags & (TCPHDR_SYN | TCPHDR_ACK)) == TCPHDR_SYN)
		on_syn(timer, ev, &flow);
	if (!packet->bytes)
		return;
	socket = served_socket_get(&timer->sockets, 0, &flow);
	if ((socket->object && !socket->is_server && socket->reader) ||
	    !advances(packet, &socket->has_received, &socket->received_up_to))
		return;
	socket->times.unread_since = socket->times.unread_since ?: ev->time;
	file_socket(timer, socket);
}

static void note_translation(struct request_timer *timer, const struct flow *wire)
{
	struct served_socket *seen = served_socket_of_flow(&timer->sockets, wire);
	struct flow own = flow_reversed(&timer->translated_flow);
	struct served_socket *socket = served_socket_of_flow(&timer->sockets, &own);

	if (socket == seen)
		return;
	/* One that has yet to be accepted will then be looked for under its own addresses. */
	if (seen && !seen->object && (seen->times.connected || !socket))
		served_socket_set_alias(&timer->sockets, seen, &own);
	else if (socket)
		served_socket_set_alias(&timer->sockets, socket, wire);
}

static void on_transmit(struct request_timer *timer, const struct event *ev)
{
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	struct served_socket *socket;
	struct flow flow;

	if (!flow_of_packet(ev, &flow))
		return;
	flow = flow_reversed(&flow);
	if (unlikely(timer->translated.ports) && timer->translated.seq == packet->seq &&
	    timer->translated.ack == packet->ack) {
		timer->translated.ports = 0;
		note_translation(timer, &flow);
	}
	socket = packet->bytes ? served_socket_of_flow(&timer->sockets, &flow) : NULL;
	if (!socket)
		return;
	if (packet->protocol == IPPROTO_UDP) {
		if (timer->udp_roles[flow.destination_port] == WL_ROLE_SERVER)
			note_reply(timer, socket, ev->time);
		end_request(timer, socket);
	} else if (advances(packet, &socket->has_sent, &socket->sent_up_to) &&
		   socket->times.replied) {
		note_reply(timer, socket, ev->time);
		socket->times.resumed_bytes += packet->bytes;
	}
}

static void on_message(struct request_timer *timer, const struct event *ev)
{
	struct served_socket *socket = served_socket_of_object(&timer->sockets, ev->message.object);
	u64 flags = ev->message.flags, start;
	u64 direction = flags & (WL_MESSAGE_SENT | WL_MESSAGE_REPLY);
	struct socket_times *t = socket ? &socket->times : NULL;

	if (!socket || !socket->is_server)
		return;
	if (flags & WL_MESSAGE_LOST_TRACK) {
		served_streams_clear(&timer->sockets, socket);
		t->is_framed = false;
	} else if (flags & WL_MESSAGE_RESET) {
		served_stream_take(&timer->sockets, socket, ev->message.stream);
	} else if (!direction && flags & WL_MESSAGE_BEGINS) {
		if (t->is_framed)
			timer->count++;
		else
			end_request(timer, socket);
		t->is_framed = true;
		served_stream_add(&timer->sockets, socket, ev->message.stream, t->last_arrival);
	} else if (direction == (WL_MESSAGE_SENT | WL_MESSAGE_REPLY) &&
		   (flags & WL_MESSAGE_ENDS || !(flags & WL_MESSAGE_MULTIPLEXED))) {
		start = served_stream_take(&timer->sockets, socket, ev->message.stream);
		if (start) {
			end_request(timer, socket);
			t->start = start;
		}
		t->is_last_write = flags & WL_MESSAGE_ENDS;
		/* Here already, since one write may end several replies. */
		note_reply(timer, socket, ev->time);
	}
	file_socket(timer, socket);
}

void request_timer_follow(struct request_timer *timer, const struct event *ev)
{
	timer->now = MAX(timer->now, ev->time);
	switch (ev->type) {
	case WL_EV_SYS_ENTER:
		return on_sys_enter(timer, ev);
	case WL_EV_SYS_EXIT:
		return on_sys_exit(timer, ev);
	case WL_EV_NETIF_RECEIVE_SKB:
		return on_receive(timer, ev);
	case WL_EV_NET_DEV_QUEUE:
		return on_transmit(timer, ev);
	case WL_EV_OBJECT:
		return on_object(timer, ev);
	case WL_EV_IO_URING_SUBMIT:
		return on_submission(timer, ev);
	case WL_EV_IO_URING_COMPLETE:
		return on_completion(timer, ev);
	case WL_EV_MESSAGE:
		return on_message(timer, ev);
	case WL_EV_TRANSLATED_FROM:
		if (flow_in(ev, ev->translated_from.ports, &timer->translated_flow))
			timer->translated = ev->translated_from;
		return;
	case WL_EV_LOST:
		if (ev->lost.cause != WL_LOSS_RECURSION && ev->lost.cause != WL_LOSS_NO_RING)
			timer->forgotten_at =
				MAX(timer->forgotten_at, ev->time + ev->lost.duration_ns);
		return;
	default:
		return;
	}
}

void request_timer_forget(struct request_timer *timer)
{
	timer->forgotten_at = MAX(timer->forgotten_at, timer->now);
}

static void find_oldest(struct request_timer *timer, u64 now)
{
	u64 patience = MAX(MIN_PATIENCE_NS, 2 * timer->config.threshold);

	timer->oldest = timer->scanned_at = now;
	for (int list = SOCKETS_WAITING; list <= SOCKETS_SLOW; list++) {
		for (GList *it = timer->sockets.lists[list].head, *next; it; it = next) {
			u64 since = open_since(it->data);

			next = it->next;
			if (since <= now && now - since <= patience)
				timer->oldest = MIN(timer->oldest, since);
			else if (list == SOCKETS_WAITING)
				served_socket_move(&timer->sockets, it->data, SOCKETS_IDLE);
		}
	}
}

void request_timer_advance(struct request_timer *timer, u64 now)
{
	const GQueue *slow = &timer->sockets.lists[SOCKETS_SLOW];

	while (slow->head) {
		struct served_socket *socket = slow->head->data;

		if (socket->times.replied + REPLY_QUIET_NS > now)
			break;
		end_request(timer, socket);
		file_socket(timer, socket);
	}
	timer->now = MAX(timer->now, now);
	if (now - timer->scanned_at >= SCAN_EVERY_NS)
		find_oldest(timer, now);
}

u64 request_timer_oldest(const struct request_timer *timer)
{
	return timer->oldest;
}

u64 request_timer_count(const struct request_timer *timer)
{
	return timer->count;
}

// SPDX-License-Identifier: GPL-2.0-only
/* How --trigger-request times requests while they are being recorded. Times are in milliseconds. */
#include <malloc.h>
#include <netinet/in.h>
#include <wakeline/io_uring.h>
#include <wakeline/messages.h>

#include "capture/recording/request_timer.h"
#include "capture/recording/served_sockets.h"
#include "test.h"
#include "written/events.h"

#define MS(time) ((u64)(time)*NSEC_PER_MSEC)
#define THRESHOLD 50
#define TID 7
#define PORT 80
#define REPLY (WL_MESSAGE_SENT | WL_MESSAGE_REPLY)

enum {
	READ,
	WRITE,
	ACCEPT,
	CLOSE,
	POLL
};

/* Its number is its object's id, and its client's address. */
struct peer {
	u32 id;
	u16 port; /* ours, on the wire */
	u32 received, sent;
};

static struct request_timer *timer;
static GString *slow;

static const char *syscall_name(u64 id)
{
	static const char *const names[] = { "read", "write", "accept4", "close", "epoll_wait" };

	return id < ARRAY_SIZE(names) ? names[id] : NULL;
}

static void note_slow(void *unused, u64 start, u64 end)
{
	g_string_append_printf(slow, "%s%" PRIu64 "-%" PRIu64, slow->len ? " " : "", start / MS(1),
			       end / MS(1));
}

static void begin(void)
{
	slow = g_string_new(NULL);
	timer = request_timer_create(
		&(struct request_timer_config){ MS(THRESHOLD), syscall_name, note_slow });
}

static const char *end(void)
{
	request_timer_advance(timer, UINT64_MAX);
	request_timer_destroy(timer);
	return slow->str;
}

#define FOLLOW(kind, time, ...) request_timer_follow(timer, EV(kind, MS(time), 0, TID, __VA_ARGS__))

static struct wl_addresses addresses(const struct peer *peer, bool incoming)
{
	struct wl_addresses both = {};

	memcpy(incoming ? both.source : both.destination, &peer->id, sizeof(peer->id));
	return both;
}

static void describe(const struct peer *peer, enum wl_object_kind kind, enum wl_socket_role role)
{
	struct wl_addresses own = addresses(peer, false);
	u32 ports = WL_PORTS(PORT, kind == WL_OBJECT_UDP ? 0 : 40000);

	FOLLOW(OBJECT, 0, .object = { peer->id, kind, .ports = ports, .role = role }, .data = &own,
	       .size = sizeof(own));
}

static struct peer connection(u32 id)
{
	struct peer peer = { id, PORT, 1000, 5000 };

	describe(&peer, WL_OBJECT_TCP, WL_ROLE_SERVER);
	return peer;
}

static void packet(u64 time, struct peer *peer, bool incoming, u8 protocol, u32 bytes, u8 flags)
{
	struct wl_addresses both = addresses(peer, incoming);
	u32 *seq = incoming ? &peer->received : &peer->sent;
	u32 ports = incoming ? WL_PORTS(40000, peer->port) : WL_PORTS(peer->port, 40000);
	struct event ev = *EV(NET_DEV_QUEUE, MS(time), 0, TID, .data = &both, .size = sizeof(both),
			      .net_dev_queue = { 1, protocol, ports, bytes,
						 *seq - !!(flags & TCPHDR_SYN), 0, flags });

	ev.type = incoming ? WL_EV_NETIF_RECEIVE_SKB : WL_EV_NET_DEV_QUEUE;
	request_timer_follow(timer, &ev);
	*seq += bytes;
}

static void syn(u64 time, struct peer *peer)
{
	packet(time, peer, true, IPPROTO_TCP, 0, TCPHDR_SYN);
}

static void arrive(u64 time, struct peer *peer, u32 bytes)
{
	packet(time, peer, true, IPPROTO_TCP, bytes, TCPHDR_ACK);
}

static void leave(u64 time, struct peer *peer, u32 bytes)
{
	packet(time, peer, false, IPPROTO_TCP, bytes, TCPHDR_ACK);
}

static void call(u64 time, u64 id, const struct peer *peer, u32 ret)
{
	FOLLOW(SYS_ENTER, time, .sys_enter = { id, .object = peer->id });
	FOLLOW(SYS_EXIT, time, .sys_exit = { id, ret, id == ACCEPT ? peer->id : 0 });
}

static void ask(u64 time, struct peer *peer, u32 bytes)
{
	arrive(time, peer, bytes);
	call(time, READ, peer, bytes);
}

static void answer(u64 time, struct peer *peer, u32 bytes)
{
	call(time, WRITE, peer, bytes);
	leave(time, peer, bytes);
}

static void message(u64 time, const struct peer *peer, u32 flags, u64 stream)
{
	FOLLOW(MESSAGE, time, .message = { peer->id, flags, stream });
}

TEST(a_request_runs_from_its_first_packet_to_its_last)
{
	struct peer a;

	begin();
	a = connection(1);
	/* Only queued. */
	arrive(100, &a, 100);
	call(170, READ, &a, 100);
	answer(170, &a, 100);
	/* Just short enough. */
	ask(200, &a, 100);
	answer(250, &a, 100);
	/* Its body is late, and the last of that leaves later still. */
	ask(300, &a, 100);
	answer(301, &a, 100);
	answer(500, &a, 100);
	leave(560, &a, 100);
	/* It comes in two parts. */
	ask(1000, &a, 100);
	ask(3000, &a, 100);
	answer(3001, &a, 100);
	EXPECT_EQ(4, request_timer_count(timer));
	EXPECT_STREQ("100-170 300-560 1000-3001", end());
}

TEST(it_is_told_once_its_reply_is_quiet_and_is_held_until_then)
{
	struct peer a;

	begin();
	a = connection(1);
	ask(1000, &a, 100);
	request_timer_advance(timer, MS(5000));
	EXPECT_EQ(MS(1000), request_timer_oldest(timer));
	answer(6000, &a, 100);
	request_timer_advance(timer, MS(6050));
	EXPECT_STREQ("", slow->str);
	EXPECT_EQ(MS(1000), request_timer_oldest(timer));
	request_timer_advance(timer, MS(6400));
	EXPECT_STREQ("1000-6000", slow->str);
	EXPECT_EQ(MS(6400), request_timer_oldest(timer));

	/* One that may never be answered lets go, but still counts if it is. */
	ask(7000, &a, 100);
	request_timer_advance(timer, MS(100000));
	EXPECT_EQ(MS(100000), request_timer_oldest(timer));
	answer(100001, &a, 100);
	EXPECT_STREQ("1000-6000 7000-100001", end());
}

TEST(the_accept_queue_counts_but_a_client_that_connects_early_does_not)
{
	struct peer a = { 1, PORT }, b = { 2, PORT };

	begin();
	syn(100, &a);
	syn(1100, &a);
	arrive(1101, &a, 100);
	describe(&a, WL_OBJECT_TCP, WL_ROLE_SERVER);
	call(1110, ACCEPT, &a, 5);
	call(1110, READ, &a, 100);
	answer(1111, &a, 100);

	syn(2000, &b);
	describe(&b, WL_OBJECT_TCP, WL_ROLE_SERVER);
	call(2000, ACCEPT, &b, 6);
	ask(3000, &b, 100);
	answer(3001, &b, 100);
	EXPECT_STREQ("100-1111", end());
}

TEST(an_idle_connection_is_no_slow_request)
{
	struct peer a;

	begin();
	a = connection(1);
	ask(100, &a, 100);
	answer(101, &a, 100);
	/* The reply is sent again, and a keep-alive probe repeats a byte. */
	a.sent -= 100;
	leave(400, &a, 100);
	a.received--;
	arrive(2000, &a, 1);
	ask(5000, &a, 100);
	answer(5001, &a, 100);
	/* HTTP/2 acknowledges settings. */
	ask(5002, &a, 9);
	ask(9000, &a, 100);
	answer(9001, &a, 100);
	/* TLS says farewell. */
	answer(14000, &a, 24);
	call(14000, CLOSE, &a, 0);
	EXPECT_STREQ("", end());
}

TEST(a_short_slow_reply_before_a_close_is_no_farewell)
{
	struct peer a;

	begin();
	a = connection(1);
	ask(100, &a, 10);
	answer(3000, &a, 5);
	call(3000, CLOSE, &a, 0);
	EXPECT_STREQ("100-3000", end());
}

TEST(a_client_that_pauses_between_its_own_requests_serves_none)
{
	struct peer a = { 1, PORT };

	begin();
	describe(&a, WL_OBJECT_TCP, WL_ROLE_CLIENT);
	ask(100, &a, 100);
	answer(900, &a, 100);
	request_timer_advance(timer, MS(2000));
	EXPECT_EQ(MS(2000), request_timer_oldest(timer));
	EXPECT_STREQ("", end());
}

TEST(a_lost_reply_does_not_join_two_requests)
{
	struct peer a;

	begin();
	a = connection(1);
	ask(100, &a, 100);
	FOLLOW(LOST, 101, .lost = { 5, WL_LOSS_RING_FULL, MS(1) });
	ask(500, &a, 100);
	answer(501, &a, 100);
	ask(600, &a, 100);
	answer(700, &a, 100);
	EXPECT_STREQ("600-700", end());
}

TEST(labelled_streams_are_timed_apart)
{
	u32 whole = WL_MESSAGE_MULTIPLEXED | WL_MESSAGE_BEGINS | WL_MESSAGE_ENDS;
	struct peer a;

	begin();
	a = connection(1);
	ask(100, &a, 100);
	message(100, &a, whole, 1);
	for (u64 time = 110; time < 400; time += 10) {
		ask(time, &a, 100);
		message(time, &a, whole, time);
		message(time + 1, &a, REPLY | whole, time);
		answer(time + 1, &a, 100);
	}
	message(400, &a, REPLY | whole, 1);
	answer(400, &a, 100);
	/* A ping is part of no reply. */
	answer(430, &a, 17);
	EXPECT_STREQ("100-400", end());
}

TEST(io_uring_and_translated_addresses_keep_the_queueing)
{
	struct peer a = { 1, 8080, 1000, 5000 };
	struct wl_addresses own = addresses(&a, false);

	begin();
	syn(100, &a);
	FOLLOW(TRANSLATED_FROM, 100, .translated_from = { WL_PORTS(PORT, 40000), a.sent - 1 },
	       .data = &own, .size = sizeof(own));
	packet(100, &a, false, IPPROTO_TCP, 0, TCPHDR_SYN | TCPHDR_ACK);
	arrive(101, &a, 100);
	describe(&a, WL_OBJECT_TCP, WL_ROLE_SERVER);
	FOLLOW(IO_URING_COMPLETE, 200, .io_uring_complete = { 1, WL_URING_ACCEPT, 0, a.id, 5 });
	FOLLOW(IO_URING_COMPLETE, 200, .io_uring_complete = { 2, WL_URING_RECV, 0, a.id, 100 });
	FOLLOW(IO_URING_SUBMIT, 201, .io_uring_submit = { 2, WL_URING_SEND, 0, a.id });
	leave(205, &a, 100);
	EXPECT_STREQ("100-205", end());
}

TEST(unix_and_udp_servers_are_timed_too)
{
	struct peer server = { 1 }, client = { 2 }, udp = { 3, PORT };

	begin();
	FOLLOW(OBJECT, 0, .object = { client.id, WL_OBJECT_UNIX_STREAM, .role = WL_ROLE_CLIENT });
	call(100, WRITE, &client, 100);
	FOLLOW(OBJECT, 200,
	       .object = { server.id, WL_OBJECT_UNIX_STREAM, .peer = client.id,
			   .role = WL_ROLE_SERVER });
	call(200, READ, &server, 100);
	call(201, WRITE, &server, 100);
	call(210, WRITE, &client, 100);
	call(290, READ, &server, 100);
	call(291, WRITE, &server, 100);
	request_timer_advance(timer, MS(400));

	describe(&udp, WL_OBJECT_UDP, WL_ROLE_UNKNOWN);
	packet(500, &udp, true, IPPROTO_UDP, 30, 0);
	call(600, READ, &udp, 30);
	call(601, WRITE, &udp, 30);
	packet(601, &udp, false, IPPROTO_UDP, 30, 0);
	packet(900, &udp, false, IPPROTO_UDP, 30, 0);
	EXPECT_STREQ("100-201 210-291 500-601", end());
}

static void come_and_go(u32 from, u32 to)
{
	for (u32 id = from; id < to; id++) {
		struct peer other = connection(id);

		ask(200, &other, 100);
		answer(200, &other, 100);
	}
}

TEST(endless_connections_take_no_more_memory_and_displace_no_open_request)
{
	struct peer a;
	size_t full;

	begin();
	a = connection(1);
	ask(100, &a, 100);
	come_and_go(2, 2 * MAX_SERVED_SOCKETS);
	full = mallinfo2().uordblks;
	come_and_go(2 * MAX_SERVED_SOCKETS, 5 * MAX_SERVED_SOCKETS);
	EXPECT_LE(mallinfo2().uordblks, full + full / 4);
	answer(300, &a, 100);
	EXPECT_STREQ("100-300", end());
}

TEST_HARNESS_MAIN

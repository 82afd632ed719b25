// SPDX-License-Identifier: GPL-2.0-only
/* When data arrived, from packets alone; and whose it is when addresses change on the way. */
#include <netinet/in.h>

#include "analysis/messages/data_queues.h"
#include "test.h"
#include "trace/flow.h"
#include "written/events.h"

#define DATA (TCPHDR_ACK | TCPHDR_PSH)
#define SENDER 7

struct segment {
	u32 seq;
	u32 bytes;
	u32 flags;
	u32 ack;
};

struct socket_addresses {
	struct wl_addresses addresses;
	u32 ports;
};

/* An end is a number: its port, and with the rest of its bits its address. */
static struct socket_addresses ends(u32 from, u32 to)
{
	struct socket_addresses ends = { .ports = WL_PORTS(from & 0xffff, to & 0xffff) };

	memcpy(ends.addresses.source, &from, sizeof(from));
	memcpy(ends.addresses.destination, &to, sizeof(to));
	return ends;
}

static struct object socket_at(u32 local, u32 remote)
{
	return (struct object){ .kind = WL_OBJECT_TCP,
				.local_port = local,
				.remote_port = remote,
				.addresses = ends(local, remote).addresses };
}

static struct data_queue *in_of(struct data_queues *queues, u32 local, u32 remote)
{
	struct object socket = socket_at(local, remote);

	return data_queue_to_socket(queues, &socket, local);
}

static struct data_queue *out_of(struct data_queues *queues, u32 local, u32 remote)
{
	struct object socket = socket_at(local, remote);

	return data_queue_from_socket(queues, &socket);
}

static void pass(struct data_queues *queues, u8 type, u64 time, struct socket_addresses wire,
		 const struct socket_addresses *socket, struct segment segment)
{
	struct event ev = *EV(NET_DEV_QUEUE, time, 0, 0, .data = &wire.addresses,
			      .size = sizeof(wire.addresses),
			      .net_dev_queue = { 1, IPPROTO_TCP, wire.ports, segment.bytes,
						 segment.seq, segment.ack, segment.flags });

	ev.type = type;
	if (socket)
		data_queues_translate(
			queues, EV(TRANSLATED_FROM, time, 0, 0, .data = &socket->addresses,
				   .size = sizeof(socket->addresses),
				   .translated_from = { socket->ports, segment.seq, segment.ack }));
	if (type == WL_EV_NET_DEV_QUEUE)
		data_queues_transmit(queues, &ev, &NO_MESSAGE);
	else
		data_queues_receive(queues, &ev);
}

#define ARRIVES(time, from, to, ...)                                      \
	pass(queues, WL_EV_NETIF_RECEIVE_SKB, time, ends(from, to), NULL, \
	     (struct segment){ __VA_ARGS__ })
#define LEAVES(time, from, to, ...)                                   \
	pass(queues, WL_EV_NET_DEV_QUEUE, time, ends(from, to), NULL, \
	     (struct segment){ __VA_ARGS__ })

/* Returns when its first byte had arrived. */
static u64 read_bytes(struct data_queue *queue, u64 bytes)
{
	u64 arrived = data_queue_first_arrival(queue);

	data_queue_read(queue, &(struct queue_read){ .bytes = bytes });
	return arrived;
}

static void write_bytes(struct data_queue *queue, u32 sender, u64 time, u64 bytes)
{
	struct message message = { .sent = time, .sender = sender };

	data_queue_write_begins(queue, &message);
	data_queue_write_ends(queue, &message, time + 1, bytes, false);
}

static u32 sender_of_read(struct data_queue *queue, u64 bytes)
{
	return data_queue_read(queue, &(struct queue_read){ .bytes = bytes }).sender;
}

TEST(each_read_is_dated_by_its_first_byte)
{
	struct data_queues *queues = data_queues_create();
	struct data_queue *in = in_of(queues, 80, 4000);
	u32 first = UINT32_MAX - 70;

	ARRIVES(1, 4000, 80, first - 1, 0, TCPHDR_SYN);
	ARRIVES(2, 4000, 80, first, 0, TCPHDR_ACK);
	ARRIVES(5, 4000, 80, first, 60, DATA);
	ARRIVES(6, 4000, 80, first + 100, 10, DATA);
	ARRIVES(7, 4000, 80, first + 60, 40, DATA);
	ARRIVES(8, 4000, 80, first, 100, DATA);
	ARRIVES(9, 4000, 80, first + 110, 0, TCPHDR_ACK | TCPHDR_FIN);

	data_queue_read(in, &(struct queue_read){ .bytes = 100, .peek = true });
	EXPECT_EQ(5, read_bytes(in, 40));
	EXPECT_EQ(5, read_bytes(in, 40));
	EXPECT_EQ(7, read_bytes(in, 20));
	EXPECT_EQ(6, read_bytes(in, 10));
	EXPECT_EQ(0, read_bytes(in, 0));
	data_queues_destroy(queues);
}

TEST(a_resent_syn_does_not_move_the_connection_but_a_new_one_does)
{
	struct data_queues *queues = data_queues_create();
	struct data_queue *in = in_of(queues, 80, 4000);

	EXPECT_EQ(0, data_queue_connected_at(in));
	ARRIVES(1, 4000, 80, 99, 0, TCPHDR_SYN);
	ARRIVES(2, 4000, 80, 99, 0, TCPHDR_SYN);
	LEAVES(3, 80, 4000, 499, 0, TCPHDR_SYN | TCPHDR_ACK, 100);
	ARRIVES(4, 4000, 80, 100, 10, DATA);
	EXPECT_EQ(1, data_queue_connected_at(in));
	EXPECT_EQ(1, data_queue_connected_at(out_of(queues, 80, 4000)));

	ARRIVES(20, 4000, 80, 49, 0, TCPHDR_SYN);
	ARRIVES(22, 4000, 80, 50, 10, DATA);
	EXPECT_EQ(20, data_queue_connected_at(in));
	EXPECT_EQ(22, read_bytes(in, 10));
	data_queues_destroy(queues);
}

TEST(only_new_data_counts_as_sent)
{
	struct data_queues *queues = data_queues_create();
	struct data_queue *out = out_of(queues, 80, 4000);

	LEAVES(1, 80, 4000, 500, 0, TCPHDR_ACK);
	EXPECT_EQ(0, data_queue_last_sent(out));
	LEAVES(2, 80, 4000, 500, 10, DATA);
	LEAVES(3, 80, 4000, 510, 10, DATA);
	LEAVES(4, 80, 4000, 500, 20, DATA);
	LEAVES(5, 80, 4000, 520, 0, TCPHDR_ACK | TCPHDR_FIN);
	EXPECT_EQ(3, data_queue_last_sent(out));
	data_queues_destroy(queues);
}

TEST(in_mid_stream_no_request_is_dated_by_the_one_before)
{
	for (int start = 0; start < 5; start++) {
		struct data_queues *queues = data_queues_create();
		struct data_queue *in = in_of(queues, 80, 4000);

		if (start == 0) { /* its read was not recorded */
			ARRIVES(1, 4000, 80, 90, 10, DATA);
			LEAVES(2, 80, 4000, 500, 10, DATA, 100);
		} else if (start == 1) { /* its arrival was not */
			EXPECT_EQ(0, read_bytes(in, 10));
		} else if (start == 2) { /* a keep-alive probe */
			ARRIVES(1, 4000, 80, 99, 1, TCPHDR_ACK);
		} else if (start == 3) { /* old data, sent again */
			LEAVES(1, 80, 4000, 500, 10, DATA, 100);
			ARRIVES(2, 4000, 80, 90, 10, DATA);
		} else {
			ARRIVES(1, 4000, 80, 79, 0, TCPHDR_SYN);
			ARRIVES(2, 4000, 80, 80, 10, DATA);
			data_queues_forget(queues);
		}
		for (u32 i = 0; i < 3; i++) {
			ARRIVES(10 + i, 4000, 80, 100 + 10 * i, 10, DATA);
			EXPECT_EQ(10 + i, read_bytes(in, 10));
		}
		data_queues_destroy(queues);
	}
}

TEST(an_empty_socket_corrects_reads_that_get_less_than_arrived)
{
	struct data_queues *queues = data_queues_create();
	struct data_queue *in = in_of(queues, 80, 4000);

	ARRIVES(1, 4000, 80, 99, 0, TCPHDR_SYN);
	ARRIVES(2, 4000, 80, 100, 32, DATA);
	EXPECT_EQ(2, read_bytes(in, 10));
	data_queue_was_empty(in, NSEC_PER_SEC);
	ARRIVES(2 * NSEC_PER_SEC, 4000, 80, 132, 32, DATA);
	EXPECT_EQ(2 * NSEC_PER_SEC, read_bytes(in, 10));
	data_queues_destroy(queues);
}

TEST(a_backlog_too_long_to_keep_is_unknown_and_not_wrong)
{
	struct data_queues *queues = data_queues_create();
	struct data_queue *in = in_of(queues, 80, 4000), *pipe = data_queue_create(queues);
	u32 known = 0;

	for (u32 i = 1; i <= 1000; i++) {
		ARRIVES(10 * i, 4000, 80, 10 * i, 10, DATA);
		write_bytes(pipe, SENDER, 10 * i, 10);
	}
	for (u32 i = 1; i <= 1000; i++) {
		u64 by_packets = read_bytes(in, 10), by_writes = read_bytes(pipe, 10);

		ASSERT_EQ(10 * i, by_packets ?: 10 * i);
		ASSERT_EQ(10 * i, by_writes ?: 10 * i);
		known += !!by_packets + !!by_writes;
	}
	EXPECT_GT(known, 256);
	ARRIVES(20000, 4000, 80, 10010, 10, DATA);
	EXPECT_EQ(20000, read_bytes(in, 10));
	data_queues_destroy(queues);
}

TEST(closed_connections_give_their_memory_back)
{
	struct data_queues *queues = data_queues_create();
	struct data_queue *held = in_of(queues, 80, 1);

	ARRIVES(1, 1, 80, 100, 10, DATA);
	ARRIVES(2, 2, 80, 100, 10, DATA);
	for (u32 i = 1; i <= 100000; i++) {
		u32 client = i << 8 | 1;
		struct data_queue *in;

		ARRIVES(i, client, 80, i, 0, TCPHDR_SYN);
		ARRIVES(i, client, 80, i + 1, 10, DATA | TCPHDR_FIN);
		in = in_of(queues, 80, client);
		ASSERT_EQ(i, read_bytes(in, 10));
		data_queue_release(in);
		LEAVES(i, 80, client, 500, 0, TCPHDR_ACK | TCPHDR_FIN);
		data_queue_release(data_queue_create(queues));
	}
	EXPECT_LT(data_queues_size(queues), 10000);
	EXPECT_EQ(1, read_bytes(held, 10));
	/* This one waited all that time to be accepted. */
	EXPECT_EQ(2, read_bytes(in_of(queues, 80, 2), 10));

	for (u32 i = 1; i <= 100000; i++)
		ARRIVES(i, i << 8 | 3, 80, i, 0, TCPHDR_SYN);
	EXPECT_LT(data_queues_size(queues), 80000);
	data_queues_destroy(queues);
}

TEST(both_numbers_pair_a_translated_connection_and_one_does_not)
{
	struct data_queues *queues = data_queues_create();
	struct data_queue *out = out_of(queues, 4000, 80), *in = in_of(queues, 8080, 5000);

	*data_queue_reader(in) = in;
	write_bytes(out, SENDER, 1, 30);
	LEAVES(2, 4000, 80, 100, 30, DATA, 900);
	ARRIVES(3, 6000, 8080, 100, 30, DATA, 901);
	ARRIVES(4, 5000, 8080, 100, 20, DATA, 900);
	EXPECT_EQ(NO_INDEX, sender_of_read(in_of(queues, 8080, 6000), 30));
	EXPECT_EQ(SENDER, sender_of_read(in, 20));
	ARRIVES(5, 5000, 8080, 120, 10, DATA, 900);
	EXPECT_EQ(5, data_queue_read(in, &(struct queue_read){ .bytes = 10 }).arrived);
	EXPECT_EQ((void *)in, *data_queue_reader(out));
	data_queues_destroy(queues);
}

TEST(a_socket_whose_own_host_translates_gets_its_packets)
{
	struct data_queues *queues = data_queues_create();
	struct socket_addresses socket = ends(8080, 4000);
	struct data_queue *in;

	ARRIVES(1, 4000, 80, 99, 0, TCPHDR_SYN);
	pass(queues, WL_EV_NET_DEV_QUEUE, 2, ends(80, 4000), &socket,
	     (struct segment){ 499, 0, TCPHDR_SYN | TCPHDR_ACK, 100 });
	ARRIVES(3, 4000, 80, 100, 10, DATA, 500);
	in = in_of(queues, 8080, 4000);
	EXPECT_EQ(1, data_queue_connected_at(in));
	EXPECT_EQ(3, read_bytes(in, 10));
	pass(queues, WL_EV_NET_DEV_QUEUE, 4, ends(80, 4000), &socket,
	     (struct segment){ 500, 10, DATA, 110 });
	EXPECT_EQ(4, data_queue_last_sent(out_of(queues, 8080, 4000)));
	data_queues_destroy(queues);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Following data through event loops and across hosts. */
#include "test.h"
#include "written/schedule.h"

enum {
	CLIENT = 1,
	OTHER,
	LOOP,
	BACKEND,
	WORKER,
	KSOFTIRQD
};

/* A connection is two objects; for pipes, requests go through one and replies through the other. */
enum {
	OURS = 10,
	THEIRS = 20,
	UPSTREAM = 30,
	THEIR_UPSTREAM = 40,
	EVENTFD = 50
};
#define CLIENT_END(connection) (connection)
#define SERVER_END(connection) ((connection) + 1)
#define CLIENT_PORT(connection) (40000 + (connection))
#define SERVER_PORT(connection) ((connection) < UPSTREAM ? 80 : 8080)

struct network {
	struct schedule *s;
	enum wl_object_kind kind;
	bool packets;
	u32 seq;
};

static void define_connection(const struct network *net, u64 c)
{
	if (net->kind == WL_OBJECT_TCP || net->kind == WL_OBJECT_UDP) {
		schedule_socket(net->s, CLIENT_END(c), net->kind, CLIENT_PORT(c), SERVER_PORT(c));
		schedule_socket(net->s, SERVER_END(c), net->kind, SERVER_PORT(c), CLIENT_PORT(c));
	} else {
		schedule_object(net->s, CLIENT_END(c), net->kind, "", 0);
		schedule_object(net->s, SERVER_END(c), net->kind, "",
				net->kind == WL_OBJECT_PIPE ? 0 : CLIENT_END(c));
	}
}

static struct network network_create(enum wl_object_kind kind, bool packets)
{
	struct network net = { schedule_create(), kind, packets, 1000 };

	schedule_running(net.s, CLIENT, "client");
	schedule_running(net.s, OTHER, "other");
	schedule_running(net.s, LOOP, "loop");
	schedule_running(net.s, BACKEND, "backend");
	for (u64 c = OURS; c <= THEIR_UPSTREAM; c += 10)
		define_connection(&net, c);
	return net;
}

/* A write that takes from time - 1 to time + 1. */
static void send_at(struct network *net, u64 time, u32 tid, u64 end)
{
	u64 c = end & ~1;
	u16 from = end & 1 ? SERVER_PORT(c) : CLIENT_PORT(c);
	u16 to = end & 1 ? CLIENT_PORT(c) : SERVER_PORT(c);
	u32 seq = net->kind == WL_OBJECT_TCP ? net->seq += 100 : 0;

	SYSCALL(net->s, time - 1, time + 1, tid, "write", .object = end, .ret = 100);
	if (!net->packets)
		return;
	schedule_packet(net->s, WL_EV_NET_DEV_QUEUE, time, tid, from, to, seq, 100);
	schedule_packet(net->s, WL_EV_NETIF_RECEIVE_SKB, time, tid, from, to, seq, 100);
}

static void read_between(const struct network *net, u64 from, u64 to, u32 tid, u64 end)
{
	SYSCALL(net->s, from, to, tid, "read", .ret = 100,
		.object = net->kind == WL_OBJECT_PIPE ? end ^ 1 : end);
}

static void read_at(const struct network *net, u64 time, u32 tid, u64 end)
{
	read_between(net, time - 1, time, tid, end);
}

static void block_in_read(const struct network *net, u64 from, u64 to, u32 tid, u64 end, u32 waker)
{
	read_between(net, from - 1, to + 2, tid, end);
	schedule_sleep(net->s, from, tid);
	schedule_wake(net->s, to, waker, tid);
}

/* The loop sleeps in epoll_wait(); a waker of 0 is the timeout. */
static void idle(const struct network *net, u64 from, u64 to, u32 waker, s64 timeout_ms)
{
	SYSCALL(net->s, from - 1, to + 2, LOOP, "epoll_wait", .extra = timeout_ms, .ret = !!waker);
	schedule_sleep(net->s, from, LOOP);
	if (waker)
		schedule_wake(net->s, to, waker, LOOP);
	else
		schedule_interrupt(net->s, to, WL_CAUSE_TIMER, 0, LOOP);
}

/* The loop, idle from then, answers one request of the other client at this time. */
static void serve_other(struct network *net, u64 idle_from, u64 time, s64 timeout_ms)
{
	send_at(net, time, OTHER, CLIENT_END(THEIRS));
	idle(net, idle_from, time, OTHER, timeout_ms);
	read_at(net, time + 5, LOOP, SERVER_END(THEIRS));
	send_at(net, time + 10, LOOP, SERVER_END(THEIRS));
	block_in_read(net, time + 4, time + 10, OTHER, CLIENT_END(THEIRS), LOOP);
}

/* Our request is sent at 100, read at 105, and answered at this time. */
static void ask(struct network *net, u64 answered)
{
	send_at(net, 100, CLIENT, CLIENT_END(OURS));
	idle(net, 10, 100, CLIENT, -1);
	read_at(net, 105, LOOP, SERVER_END(OURS));
	send_at(net, answered, LOOP, SERVER_END(OURS));
	block_in_read(net, 103, answered, CLIENT, CLIENT_END(OURS), LOOP);
}

FIXTURE(transport){};
FIXTURE_VARIANT(transport)
{
	enum wl_object_kind kind;
	bool packets;
};
FIXTURE_VARIANT_ADD(transport, tcp){ WL_OBJECT_TCP, true };
FIXTURE_VARIANT_ADD(transport, tcp_without_packets){ WL_OBJECT_TCP, false };
FIXTURE_VARIANT_ADD(transport, udp){ WL_OBJECT_UDP, true };
FIXTURE_VARIANT_ADD(transport, unix_socket){ WL_OBJECT_UNIX_STREAM, false };
FIXTURE_VARIANT_ADD(transport, pipes){ WL_OBJECT_PIPE, false };
FIXTURE_SETUP(transport)
{
}
FIXTURE_TEARDOWN(transport)
{
}

TEST_F(transport, a_proxied_request_keeps_to_its_own_back_end)
{
	struct network net = network_create(variant->kind, variant->packets);
	json_t *path;

	ask(&net, 1010);
	send_at(&net, 110, LOOP, CLIENT_END(UPSTREAM));
	block_in_read(&net, 20, 110, BACKEND, SERVER_END(UPSTREAM), LOOP);
	serve_other(&net, 120, 400, -1);
	serve_other(&net, 420, 700, -1);
	send_at(&net, 1000, BACKEND, SERVER_END(UPSTREAM));
	idle(&net, 720, 1000, BACKEND, -1);
	read_at(&net, 1005, LOOP, CLIENT_END(UPSTREAM));
	path = schedule_path(net.s, CLIENT, 0, 1010, false);

	EXPECT_STREQ("0-103 client running, 103-110 loop running, 110-1000 backend running, "
		     "1000-1010 loop running",
		     path_outline(path));
	EXPECT_STREQ("client/1 > loop/3 > backend/4", j_str(path, "route"));
	EXPECT_TRUE(j_bool(j_find_int(path, "segments", "tid", BACKEND), "inferred"));
	EXPECT_GT(path_ns(schedule_path(net.s, CLIENT, 0, 1010, true), OTHER, NULL), US(500));
}

TEST_F(transport, a_reply_that_arrives_while_the_loop_is_busy_is_still_followed)
{
	struct network net = network_create(variant->kind, variant->packets);

	ask(&net, 1010);
	send_at(&net, 110, LOOP, CLIENT_END(UPSTREAM));
	block_in_read(&net, 20, 110, BACKEND, SERVER_END(UPSTREAM), LOOP);
	serve_other(&net, 120, 700, -1);
	send_at(&net, 800, BACKEND, SERVER_END(UPSTREAM));
	read_at(&net, 1005, LOOP, CLIENT_END(UPSTREAM));

	EXPECT_WITHIN(US(690), path_ns(schedule_path(net.s, CLIENT, 0, 1010, false), BACKEND, NULL),
		      0.2);
	EXPECT_EQ(0, path_ns(schedule_path(net.s, CLIENT, 0, 1010, false), OTHER, NULL));
}

TEST_F(transport, a_request_that_waits_for_the_loops_timer_is_not_the_other_clients)
{
	struct network net = network_create(variant->kind, variant->packets);

	ask(&net, 1010);
	serve_other(&net, 120, 400, 1);
	serve_other(&net, 420, 700, 1);
	idle(&net, 720, 1000, 0, 1);

	EXPECT_STREQ("0-103 client running, 103-120 loop running, 120-1000 loop timer, "
		     "1000-1010 loop running",
		     path_outline(schedule_path(net.s, CLIENT, 0, 1010, false)));
}

static json_t *path_of_reply_after_anothers(int timeout_ms)
{
	struct network net = network_create(WL_OBJECT_TCP, true);

	ask(&net, 5020);
	serve_other(&net, 120, 400, timeout_ms);
	serve_other(&net, 420, 5000, timeout_ms);
	return schedule_path(net.s, CLIENT, 0, 5020, false);
}

TEST(a_timer_that_falls_due_while_the_loop_serves_another_is_inferred)
{
	json_t *path = path_of_reply_after_anothers(5);
	json_t *wait = j_find(path, "segments", "state", "timer");

	EXPECT_EQ(US(4880), j_int(wait, "end_ns") - j_int(wait, "start_ns"));
	EXPECT_TRUE(j_bool(wait, "inferred"));
	EXPECT_EQ(0, path_ns(path, OTHER, NULL));
}

TEST(with_no_timer_due_it_was_the_other_clients_request_that_answered)
{
	json_t *path = path_of_reply_after_anothers(100);

	EXPECT_LE(US(4880), path_ns(path, OTHER, NULL));
	EXPECT_TRUE(j_bool(j_find(path, "segments", "comm", "other"), "inferred"));
}

TEST(work_between_a_requests_own_sleeps_is_not_hidden)
{
	struct network net = network_create(WL_OBJECT_TCP, true);

	ask(&net, 1010);
	idle(&net, 120, 200, 0, 1);
	idle(&net, 900, 1000, 0, 1);

	EXPECT_EQ(US(180), path_ns(schedule_path(net.s, CLIENT, 0, 1010, false), LOOP, "timer"));
}

TEST(replies_written_in_a_batch_each_lead_to_their_own_back_end)
{
	struct network net = network_create(WL_OBJECT_TCP, true);
	json_t *path;

	schedule_running(net.s, WORKER, "their_backend");
	ask(&net, 1020);
	send_at(&net, 110, LOOP, CLIENT_END(UPSTREAM));
	send_at(&net, 200, OTHER, CLIENT_END(THEIRS));
	idle(&net, 120, 200, OTHER, -1);
	read_at(&net, 205, LOOP, SERVER_END(THEIRS));
	send_at(&net, 210, LOOP, CLIENT_END(THEIR_UPSTREAM));
	send_at(&net, 1000, BACKEND, SERVER_END(UPSTREAM));
	send_at(&net, 1003, WORKER, SERVER_END(THEIR_UPSTREAM));
	idle(&net, 220, 1000, BACKEND, -1);
	read_at(&net, 1005, LOOP, CLIENT_END(UPSTREAM));
	read_at(&net, 1010, LOOP, CLIENT_END(THEIR_UPSTREAM));
	path = schedule_path(net.s, CLIENT, 0, 1020, false);

	EXPECT_EQ(US(897), path_ns(path, BACKEND, NULL));
	EXPECT_EQ(0, path_ns(path, WORKER, NULL) + path_ns(path, OTHER, NULL));
}

TEST(a_thread_pool_that_reports_through_an_eventfd_gets_the_time)
{
	struct network net = network_create(WL_OBJECT_TCP, true);
	json_t *path;

	schedule_object(net.s, EVENTFD, WL_OBJECT_OTHER, "[eventfd]", 0);
	schedule_asleep(net.s, WORKER, "worker");
	schedule_task(net.s, LOOP, WORKER, "worker", 0);
	ask(&net, 1010);
	schedule_wake(net.s, 110, LOOP, WORKER);
	serve_other(&net, 120, 700, -1);
	SYSCALL(net.s, 899, 900, WORKER, "write", .object = EVENTFD, .ret = 8);
	SYSCALL(net.s, 1000, 1001, LOOP, "read", .object = EVENTFD, .ret = 8);
	path = schedule_path(net.s, CLIENT, 0, 1010, false);

	EXPECT_EQ(US(790), path_ns(path, WORKER, "running"));
	EXPECT_EQ(0, path_ns(path, OTHER, NULL));
}

TEST(data_that_had_long_been_waiting_does_not_take_the_path_from_a_busy_reader)
{
	struct network net = network_create(WL_OBJECT_PIPE, false);

	for (u64 time = 50; time < 1000; time += 100) {
		send_at(&net, time, OTHER, CLIENT_END(THEIRS));
		read_at(&net, time + 20, LOOP, SERVER_END(THEIRS));
	}
	send_at(&net, 1010, LOOP, SERVER_END(OURS));
	block_in_read(&net, 100, 1010, CLIENT, CLIENT_END(OURS), LOOP);

	EXPECT_EQ(US(910), path_ns(schedule_path(net.s, CLIENT, 0, 1010, false), LOOP, "running"));
}

static void datagrams(struct schedule *s, u8 type, u64 time, u32 tid, u16 from, u32 count)
{
	schedule_packet(s, type, time, tid, from, 80, 0, 100 * count);
	g_array_index(s->events, struct event, s->events->len - 1).net_dev_queue.datagram_bytes =
		count > 1 ? 100 : 0;
}

/* Three datagrams come from one sender and then one from another, whose read is the fourth. */
TEST(datagrams_that_offload_joins_or_cuts_up_are_each_credited_to_their_sender)
{
	for (u32 shape = 0; shape < 8; shape++) {
		struct schedule *s = network_create(WL_OBJECT_UDP, true).s;
		u32 sent = shape & 1 ? 3 : 1, received = shape & 2 ? 3 : 1,
		    read = shape & 4 ? 3 : 1;
		const struct thread *reader;
		struct read_record record;
		struct series *reads;

		SYSCALL(s, 10, 20, OTHER, "sendto", .object = CLIENT_END(THEIRS), .ret = 300);
		for (u32 i = 0; i < 3; i += sent)
			datagrams(s, WL_EV_NET_DEV_QUEUE, 11 + i, OTHER, CLIENT_PORT(THEIRS), sent);
		for (u32 i = 0; i < 3; i += received)
			datagrams(s, WL_EV_NETIF_RECEIVE_SKB, 15 + i, OTHER, CLIENT_PORT(THEIRS),
				  received);
		SYSCALL(s, 30, 40, CLIENT, "sendto", .object = CLIENT_END(OURS), .ret = 100);
		datagrams(s, WL_EV_NET_DEV_QUEUE, 31, CLIENT, CLIENT_PORT(OURS), 1);
		datagrams(s, WL_EV_NETIF_RECEIVE_SKB, 32, CLIENT, CLIENT_PORT(OURS), 1);
		for (u32 i = 0; i < 4; i += i < 3 ? read : 1)
			SYSCALL(s, 50 + 10 * i, 55 + 10 * i, LOOP, "recvfrom",
				.object = SERVER_END(OURS), .ret = i < 3 ? 100 * read : 100);
		schedule_load(s);
		reader = schedule_thread(s, LOOP);
		reads = messages_reads(graph_messages(paths_graph(s->paths)), reader->index);

		ASSERT_EQ(3 / read + 1, series_count(reads));
		for (u64 i = 0; series_get(reads, i, &record); i++) {
			EXPECT_EQ(schedule_thread(s, i < 3 / read ? OTHER : CLIENT)->index,
				  record.message.sender)
			TH_LOG("shape %u, read %" PRIu64, shape, i);
		}
	}
}

TEST(a_loopback_packet_delivered_by_ksoftirqd_belongs_to_its_sender)
{
	struct schedule *s = network_create(WL_OBJECT_TCP, false).s;

	schedule_running(s, KSOFTIRQD, "ksoftirqd/0");
	schedule_sleep(s, 10, CLIENT);
	schedule_sleep(s, 505, BACKEND);
	schedule_add(s, EV(SCHED_WAKING, 530, KSOFTIRQD, KSOFTIRQD,
			   .sched_waking = { CLIENT, CLIENT, WL_CAUSE_NET, BACKEND, US(30) }));

	for (int wakeups_only = 0; wakeups_only < 2; wakeups_only++)
		EXPECT_STREQ("0-10 client running, 10-500 backend running, 500-530 client network",
			     path_outline(schedule_path(s, CLIENT, 0, 530, wakeups_only)));
}

static void receive(struct schedule *s, u64 time, u32 tid, u16 from, u16 to, u32 seq, u32 bytes)
{
	schedule_packet(s, WL_EV_NETIF_RECEIVE_SKB, time - 2, tid, from, to, seq, bytes);
	schedule_add(s, EV(SCHED_WAKING, time, OWN_CPU(tid), 0,
			   .sched_waking = { tid, OWN_CPU(tid), WL_CAUSE_NET }));
	schedule_switch(s, time + 5, OWN_CPU(tid), 0, WL_STATE_RUNNABLE, tid);
}

/* The reply leaves as one large segment, again after a loss, and arrives in two. */
static struct schedule *two_hosts(bool syscalls)
{
	struct schedule *s = schedule_create();

	schedule_property(s, "hostname", "desk");
	schedule_running(s, CLIENT, "client");
	schedule_socket(s, 1, WL_OBJECT_TCP, 40000, 80);
	if (syscalls) {
		SYSCALL(s, 12, 14, CLIENT, "write", .object = 1, .ret = 100);
		SYSCALL(s, 14, 80, CLIENT, "read", .object = 1, .ret = 3000);
	}
	schedule_packet(s, WL_EV_NET_DEV_QUEUE, 13, CLIENT, 40000, 80, UINT32_MAX - 50, 100);
	schedule_sleep(s, 15, CLIENT);
	schedule_packet(s, WL_EV_NETIF_RECEIVE_SKB, 67, CLIENT, 80, 40000, 7000, 1500);
	receive(s, 70, CLIENT, 80, 40000, 8500, 1500);
	schedule_sleep(s, 95, CLIENT);

	s->host = 1;
	schedule_property(s, "groups", "sched,net");
	schedule_property(s, "hostname", "rack");
	schedule_running(s, BACKEND, "server");
	schedule_socket(s, 1, WL_OBJECT_TCP, 80, 40000);
	if (syscalls) {
		SYSCALL(s, 4, 41, BACKEND, "read", .object = 1, .ret = 100);
		SYSCALL(s, 44, 46, BACKEND, "write", .object = 1, .ret = 3000);
	}
	schedule_sleep(s, 5, BACKEND);
	receive(s, 35, BACKEND, 40000, 80, UINT32_MAX - 50, 100);
	schedule_packet(s, WL_EV_NET_DEV_QUEUE, 45, BACKEND, 80, 40000, 7000, 3000);
	schedule_sleep(s, 55, BACKEND);
	schedule_packet(s, WL_EV_NET_DEV_QUEUE, 60, 0, 80, 40000, 7000, 1500);
	return s;
}

TEST(the_path_crosses_to_another_host_and_back)
{
	for (int syscalls = 0; syscalls < 2; syscalls++) {
		struct schedule *s = two_hosts(syscalls);
		json_t *path = schedule_path(s, CLIENT, 10, 95, false);

		EXPECT_STREQ("10-15 client running, 15-35 server network, 35-40 server runnable, "
			     "40-45 server running, 45-70 client network, 70-75 client runnable, "
			     "75-95 client running",
			     path_outline(path));
		EXPECT_STREQ("rack", j_str(path, "segments.3.host"));
		EXPECT_CONTAINS(path_lines(path), "from server/4@rack to client/1@desk");
		EXPECT_EQ(US(55),
			  path_ns(schedule_path(s, CLIENT, 10, 95, true), CLIENT, "network"));
	}
}

TEST(a_reply_that_arrives_after_its_hosts_trace_has_ended_is_followed)
{
	struct schedule *s = two_hosts(true);

	schedule_add(s, EV_DEFINITION(LOST, 62, .lost = { 0, WL_LOSS_PAUSED, US(100) }));
	EXPECT_EQ(US(5), path_ns(schedule_path(s, CLIENT, 10, 95, false), BACKEND, "running"));
}

TEST(with_no_command_the_report_finds_the_slowest_reply)
{
	struct network net = network_create(WL_OBJECT_TCP, true);
	json_t *report;

	ask(&net, 1010);
	serve_other(&net, 120, 400, 1);
	idle(&net, 420, 1000, 0, 1);
	schedule_save(net.s, "wakeline.data");
	report = WAKELINE_JSON("report");

	EXPECT_CONTAINS(j_str(report, "path.title"), "slowest of 2 replies");
	EXPECT_EQ(US(880), j_int(report, "path.by_state.timer"));
}

TEST_HARNESS_MAIN

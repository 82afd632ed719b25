// SPDX-License-Identifier: GPL-2.0-only
/*
 * net_delays CASE blocking|poll|epoll 4|6: a client on loopback meets one planted delay. It prints
 * how long it waited, and what the kernel counted for its socket. Packets are lost to a socket
 * filter, which needs no privileges.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>

#include "planted.h"

#define ROUNDS 8
#define TIME_OUT_MS 300
#define BULK_BYTES (1 << 20)

static const char *style;
static int listener, family, epoll_fd;
static union {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
} address;
static socklen_t address_size = sizeof(address);
static char bulk[BULK_BYTES];
static long began, waited, unanswered;

static void set_option(int fd, int level, int name, int value)
{
	MUST(setsockopt(fd, level, name, &value, sizeof(value)));
}

static void listen_on_loopback(int type, int backlog)
{
	listener = (int)MUST(socket(family, type, 0));
	address.any.sa_family = family;
	if (family == AF_INET)
		address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else
		address.v6.sin6_addr = in6addr_loopback;
	set_option(listener, SOL_SOCKET, SO_RCVBUF, 65536);
	MUST(bind(listener, &address.any, address_size));
	MUST(getsockname(listener, &address.any, &address_size));
	if (type == SOCK_STREAM)
		MUST(listen(listener, backlog));
}

static void start_dropping(int fd)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog program = { 1, &drop };

	MUST(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)));
}

/* The client's side */

/* False at a time-out. A blocking socket waits in the call that follows. */
static int await(int fd, short events, int timeout_ms)
{
	struct epoll_event event = { .events = events };
	struct timeval limit = { 0, timeout_ms < 0 ? 0 : timeout_ms * 1000 };

	if (!strcmp(style, "poll"))
		return (int)MUST(
			poll(&(struct pollfd){ .fd = fd, .events = events }, 1, timeout_ms));
	if (!strcmp(style, "blocking"))
		return !MUST(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)));
	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event))
		MUST(epoll_ctl(epoll_fd, EPOLL_CTL_MOD, fd, &event));
	return (int)MUST(epoll_wait(epoll_fd, &event, 1, timeout_ms));
}

static int dial(int type)
{
	int fd = (int)MUST(
		socket(family, type | (strcmp(style, "blocking") ? SOCK_NONBLOCK : 0), 0));

	set_option(fd, SOL_SOCKET, SO_SNDBUF, 65536);
	if (connect(fd, &address.any, address_size) && errno != EINPROGRESS)
		err(1, "connect");
	/* In parts, as curl waits. */
	while (!await(fd, POLLOUT, TIME_OUT_MS))
		continue;
	return fd;
}

static int get_reply(int fd, int timeout_ms)
{
	return await(fd, POLLIN, timeout_ms) && read(fd, bulk, 1) == 1;
}

static void ask(int fd)
{
	MUST(write(fd, "?", 1));
	get_reply(fd, -1);
}

static void begin(void)
{
	tell(to_helper);
	began = now_ns();
}

static void end(void)
{
	waited += now_ns() - began;
}

static int ask_on_new_connection(void)
{
	int fd;

	begin();
	fd = dial(SOCK_STREAM);
	end();
	ask(fd);
	return fd;
}

static int ask_behind_another(void)
{
	dial(SOCK_STREAM);
	return ask_on_new_connection();
}

static int ask_twice(void)
{
	int fd = dial(SOCK_STREAM);

	ask(fd);
	hear(to_waiter);
	begin();
	ask(fd);
	end();
	return fd;
}

static int ask_in_two_writes_with(int no_delay)
{
	int fd = dial(SOCK_STREAM);

	set_option(fd, IPPROTO_TCP, TCP_NODELAY, no_delay);
	begin();
	for (int i = 0; i < ROUNDS; i++) {
		MUST(write(fd, "head", 4));
		ask(fd);
	}
	end();
	return fd;
}

static int ask_in_two_writes(void)
{
	return ask_in_two_writes_with(0);
}

static int ask_with_no_delay(void)
{
	return ask_in_two_writes_with(1);
}

static int send_bulk(void)
{
	int fd = dial(SOCK_STREAM);

	begin();
	for (long left = BULK_BYTES; left > 0 && await(fd, POLLOUT, -1);)
		left -= MUST(write(fd, bulk, left));
	end();
	get_reply(fd, -1);
	return fd;
}

static int query(void)
{
	int fd = dial(SOCK_DGRAM);

	/* So that an epoll's time-out is known to be for a reply. */
	ask(fd);
	for (begin(); MUST(write(fd, "?", 1)) && !get_reply(fd, unanswered ? -1 : TIME_OUT_MS);
	     unanswered++)
		end();
	return fd;
}

static int ask_in_vain(void)
{
	int fd = dial(SOCK_STREAM);

	begin();
	MUST(write(fd, "?", 1));
	unanswered = !get_reply(fd, TIME_OUT_MS);
	end();
	return fd;
}

/* It ticks, and reports each tick to a peer that never answers. */
static int idle(void)
{
	int fd = dial(SOCK_DGRAM);

	tell(to_helper);
	for (int i = 0; i < 2 * ROUNDS; i++) {
		MUST(write(fd, ".", 1));
		get_reply(fd, 10);
	}
	return fd;
}

/* The server's side */

static int accept_one(void)
{
	return (int)MUST(accept(listener, NULL, NULL));
}

static void answer(int fd, long bytes)
{
	for (long got = 1; bytes > 0 && got; bytes -= got)
		got = MUST(read(fd, bulk, bytes));
	MUST(write(fd, "!", 1));
}

static void accept_late(void)
{
	await_waiter();
	close(accept_one());
	answer(accept_one(), 1);
}

/* With a backlog of 0, the second connection finds the queue full. */
static void overflow_another_listener(void)
{
	int first = listener;

	address = (typeof(address)){};
	listen_on_loopback(SOCK_STREAM, 0);
	for (int i = 0; i < 2; i++)
		if (connect((int)MUST(socket(family, SOCK_STREAM | SOCK_NONBLOCK, 0)), &address.any,
			    address_size) &&
		    errno != EINPROGRESS)
			err(1, "connect");
	listener = first;
}

static void lose_syn(void)
{
	await_waiter();
	overflow_another_listener();
	set_option(listener, SOL_SOCKET, SO_DETACH_FILTER, 0);
	answer(accept_one(), 1);
}

static void lose_segment(void)
{
	int fd = accept_one();

	answer(fd, 1);
	/* The acknowledgement of that reply must get through, or it is resent too. */
	for (struct tcp_info info = { .tcpi_unacked = 1 }; info.tcpi_unacked; sleep_for(MS))
		MUST(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }));
	start_dropping(fd);
	tell(to_waiter);
	await_waiter();
	sleep_for(50 * MS);
	set_option(fd, SOL_SOCKET, SO_DETACH_FILTER, 0);
	answer(fd, 1);
}

static void answer_rounds(void)
{
	int fd = accept_one();

	for (int i = 0; i < ROUNDS; i++)
		answer(fd, 5);
}

static void read_late(void)
{
	int fd = accept_one();

	await_waiter();
	sleep_for(400 * MS);
	answer(fd, BULK_BYTES);
}

static void skip_second_query(void)
{
	for (int i = 0; i < 3; i++) {
		MUST(recvfrom(listener, bulk, 1, 0, &address.any, &address_size));
		if (i != 1)
			MUST(sendto(listener, "!", 1, 0, &address.any, address_size));
	}
}

static void stay_silent(void)
{
	hear(to_helper);
}

static const struct {
	const char *name;
	int type;
	int (*client)(void);
	void (*server)(void);
} cases[] = {
	{ "backlog", SOCK_STREAM, ask_behind_another, accept_late },
	{ "lost_syn", SOCK_STREAM, ask_on_new_connection, lose_syn },
	{ "lost", SOCK_STREAM, ask_twice, lose_segment },
	{ "nagle", SOCK_STREAM, ask_in_two_writes, answer_rounds },
	{ "no_delay", SOCK_STREAM, ask_with_no_delay, answer_rounds },
	{ "window", SOCK_STREAM, send_bulk, read_late },
	{ "query", SOCK_DGRAM, query, skip_second_query },
	{ "silent", SOCK_STREAM, ask_in_vain, stay_silent },
	{ "idle", SOCK_DGRAM, idle, stay_silent },
};

int main(int argc, char **argv)
{
	struct tcp_info info = {};
	size_t which = 0;
	int fd;

	while (argc == 4 && which < sizeof(cases) / sizeof(*cases) &&
	       strcmp(cases[which].name, argv[1]) != 0)
		which++;
	if (argc != 4 || which == sizeof(cases) / sizeof(*cases))
		errx(2, "usage: net_delays CASE blocking|poll|epoll 4|6");
	style = argv[2];
	family = *argv[3] == '6' ? AF_INET6 : AF_INET;
	epoll_fd = (int)MUST(epoll_create1(0));
	listen_on_loopback(cases[which].type, cases[which].server == accept_late ? 0 : 8);
	if (cases[which].server == lose_syn)
		start_dropping(listener);
	start_helper(cases[which].server);
	pass_gate();

	fd = cases[which].client();
	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	close(fd);
	printf("port=%d waited_ns=%ld resent=%u unanswered=%ld window_ns=%llu\n",
	       ntohs(address.v4.sin_port), waited, info.tcpi_total_retrans, unanswered,
	       info.tcpi_rwnd_limited * 1000);
	end_helper();
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * An epoll server has two clients, over tcp, udp, unix or pipe. One chats all
 * the time, pausing between requests. The other, main, asks once, and the server
 * passes that on to a back end, which takes its time.
 */
#include <signal.h>
#include <sys/epoll.h>

#include "sockets.h"

#define DELAY_NS (200 * MS)

struct end {
	int in, out;
};

struct link {
	struct end client, server;
};

static struct link ours, theirs, upstream;

static void inet_pair(int type, int fds[2])
{
	struct sockaddr_in address = address_of("127.0.0.1", "0");
	struct sockaddr *generic = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	int bound = (int)MUST(socket(AF_INET, type, 0));

	MUST(bind(bound, generic, size));
	MUST(getsockname(bound, generic, &size));
	if (type == SOCK_STREAM)
		MUST(listen(bound, 1));
	fds[0] = (int)MUST(socket(AF_INET, type, 0));
	MUST(connect(fds[0], generic, size));
	MUST(getsockname(fds[0], generic, &size));
	if (type == SOCK_DGRAM)
		MUST(connect(bound, generic, size));
	fds[1] = type == SOCK_STREAM ? (int)MUST(accept(bound, NULL, NULL)) : bound;
}

static struct link link_create(const char *transport)
{
	int fds[2], back[2];

	if (!strcmp(transport, "pipe")) {
		MUST(pipe(fds));
		MUST(pipe(back));
		return (struct link){ { back[0], fds[1] }, { fds[0], back[1] } };
	}
	if (!strcmp(transport, "unix"))
		MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	else
		inet_pair(strcmp(transport, "udp") ? SOCK_STREAM : SOCK_DGRAM, fds);
	return (struct link){ { fds[0], fds[0] }, { fds[1], fds[1] } };
}

static void take(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		_exit(0);
}

static void serve(void)
{
	const int routes[][2] = {
		{ ours.server.in, upstream.client.out },
		{ upstream.client.in, ours.server.out },
		{ theirs.server.in, theirs.server.out },
	};
	int epoll = (int)MUST(epoll_create1(0));
	struct epoll_event event = { .events = EPOLLIN };

	for (event.data.u32 = 0; event.data.u32 < 3; event.data.u32++)
		MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, routes[event.data.u32][0], &event));
	while (epoll_wait(epoll, &event, 1, -1) == 1) {
		take(routes[event.data.u32][0]);
		put(routes[event.data.u32][1], "x");
	}
}

static void chat(void)
{
	for (;;) {
		put(theirs.client.out, "x");
		take(theirs.client.in);
		sleep_for(5 * MS);
	}
}

static void work(void)
{
	take(upstream.server.in);
	await_sleep_of(getppid());
	mark();
	sleep_for(DELAY_NS);
	mark();
	put(upstream.server.out, "x");
	pause();
}

int main(int argc, char **argv)
{
	pid_t server, other, back_end;

	if (argc != 2)
		errx(2, "which transport?");
	ours = link_create(argv[1]);
	theirs = link_create(argv[1]);
	upstream = link_create(argv[1]);
	server = start_process(serve);
	other = start_process(chat);
	back_end = start_process(work);
	await_sleep_of(server);
	put(ours.client.out, "x");
	take(ours.client.in);
	kill(other, SIGKILL);
	kill(server, SIGKILL);
	kill(back_end, SIGKILL);
	printf("client=%d other=%d back_end=%d\n", getpid(), other, back_end);
	return 0;
}

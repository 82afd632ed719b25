// SPDX-License-Identifier: GPL-2.0-only
/*
 * resumed HOW   waits, in the way that HOW names, for a process that sleeps and then answers.
 *               The wait is cut short several times, by time-outs or by a third process's signals.
 */
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "timing.h"

#define PART_MS 200
#define ANSWER_MS 900

static int ends[2];
static pid_t waiter;
static struct shared {
	atomic_int answered;
	atomic_int cuts;
} * shared;

static void answer(void)
{
	long start;

	await_sleep_of(waiter);
	mark();
	start = now_ns();
	do
		sleep_for(ANSWER_MS * MS);
	while (shared->cuts < 2);
	mark();
	dprintf(STDOUT_FILENO, "server=%d slept_ns=%ld\n", getpid(), now_ns() - start);
	shared->answered = 1;
	MUST(write(ends[1], "", 1));
	syscall(SYS_futex, &shared->answered, FUTEX_WAKE, 1);
}

static void count_cut(int signal)
{
	(void)signal;
	shared->cuts++;
}

static void send_signals(void)
{
	for (;;) {
		sleep_for(PART_MS * MS);
		kill(waiter, SIGUSR1);
	}
}

static bool by_poll(void)
{
	return poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, PART_MS) > 0;
}

static bool by_select(void)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(ends[0], &set);
	return select(ends[0] + 1, &set, NULL, NULL, &(struct timeval){ 0, PART_MS * 1000L }) > 0;
}

static bool by_epoll(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	static int set;

	if (!set) {
		set = (int)MUST(epoll_create1(0));
		MUST(epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event));
	}
	return epoll_wait(set, &event, 1, PART_MS) > 0;
}

static bool by_futex(void)
{
	syscall(SYS_futex, &shared->answered, FUTEX_WAIT, 0, &(struct timespec){ 0, PART_MS * MS });
	return shared->answered;
}

static bool by_read(void)
{
	char byte;

	return read(ends[0], &byte, 1) > 0;
}

static bool by_socket_option(void)
{
	struct timeval limit = { 0, PART_MS * 1000L };

	MUST(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)));
	return by_read();
}

/* This one really polls: nothing that the server does wakes it. */
static bool by_looking(void)
{
	poll(NULL, 0, 10);
	return shared->answered;
}

int main(int argc, char **argv)
{
	static const struct way {
		const char *name;
		bool (*wait)(void);
		bool signals;
		int flags;
	} ways[] = {
		{ "poll", by_poll, false, 0 },
		{ "select", by_select, false, 0 },
		{ "epoll", by_epoll, false, 0 },
		{ "futex", by_futex, false, 0 },
		{ "socket-option", by_socket_option, false, 0 },
		{ "signal", by_read, true, 0 },
		{ "signal-restart", by_read, true, SA_RESTART },
		{ "polling", by_looking, false, 0 },
		{ NULL, NULL, false, 0 },
	};
	const struct way *way = ways;
	pid_t server, signaller = 0;
	char byte;

	while (argc == 2 && way->name && strcmp(way->name, argv[1]) != 0)
		way++;
	if (argc != 2 || !way->name)
		errx(2, "wait in which way?");
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = count_cut, .sa_flags = way->flags },
		  NULL);
	waiter = getpid();
	if (way->signals)
		signaller = start_process(send_signals);
	server = start_process(answer);
	while (!way->wait())
		shared->cuts++;
	recv(ends[0], &byte, 1, MSG_DONTWAIT);
	if (signaller)
		kill(signaller, SIGKILL);
	waitpid(server, NULL, 0);
	printf("signaller=%d\n", signaller);
	return 0;
}

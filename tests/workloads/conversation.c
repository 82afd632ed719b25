// SPDX-License-Identifier: GPL-2.0-only
/*
 * A client and a server that speak HTTP/1 through every kind of syscall. "hunter" is in all that a
 * label must not keep.
 *
 *	conversation tcp|unix	four requests
 *	conversation stuck	a reply whose write blocks for two seconds, and then gives up
 *	conversation rough	requests that are split, pipelined, given up and left half answered
 *	conversation others	a request's text on what is no stream socket
 *	conversation flood N	N requests, with a wait for input before each half
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "sockets.h"

#define REQUEST(path) "GET " path "?key=hunter HTTP/1.1\r\nCookie: hunter\r\n\r\n"
#define HEAD "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n"
#define LARGE (8 << 20)
#define PART(text)                           \
	{                                    \
		(void *)(text), strlen(text) \
	}

static char buffer[LARGE + 100];

static void connect_pair(const char *kind, int fds[2])
{
	struct sockaddr_in address = address_of("127.0.0.1", "0");
	socklen_t size = sizeof(address);
	int listener;

	if (strcmp(kind, "tcp") != 0) {
		MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
		return;
	}
	listener = listen_at(address);
	MUST(getsockname(listener, (struct sockaddr *)&address, &size));
	fds[0] = connect_to(address);
	fds[1] = (int)MUST(accept(listener, NULL, NULL));
}

static void take(int fd, size_t size)
{
	while (size)
		size -= MUST(read(fd, buffer, size < 100000 ? size : 100000));
}

static size_t head_size(int length)
{
	return sprintf(buffer, HEAD, length);
}

static void ask(int fd)
{
	struct iovec parts[] = { PART("GET /vec"), PART(""), PART("tor/12345 HTTP/1.1\r\n\r\n") };

	put(fd, REQUEST("/peeked"));
	get_until(fd, buffer, sizeof(buffer), "hunter");
	MUST(sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 3 }, 0));
	MUST(recvmsg(fd,
		     &(struct msghdr){ .msg_iov = &(struct iovec){ buffer, 1 }, .msg_iovlen = 1 },
		     MSG_PEEK));
	take(fd, head_size(70000) + 70000);
	MUST(send(fd, REQUEST("/large"), strlen(REQUEST("/large")), 0));
	take(fd, head_size(LARGE) + LARGE);
	put(fd, REQUEST("/chunked"));
	while (MUST(read(fd, buffer, sizeof(buffer))))
		continue;
}

/* Most of these writes are short or fail. */
static void write_without_blocking(int fd, size_t size)
{
	int writes = 0;

	for (size_t at = 0; at < size;) {
		ssize_t sent = send(fd, buffer + at, size - at, MSG_DONTWAIT);

		writes += sent > 0;
		at += sent > 0 ? sent : 0;
		if (sent < 0)
			MUST(poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1));
	}
	printf("large_writes=%d\n", writes);
}

static void answer(int fd)
{
	struct iovec halves[] = { { buffer, 6 }, { buffer + 50, 1000 } };
	struct iovec chunks[] = {
		PART("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n8000\r\n"),
		{ buffer, 0x8000 },
		PART("\r\n8000\r\n"),
		{ buffer, 0x8000 },
		PART("\r\n0\r\n\r\n"),
	};
	int file = (int)MUST(open("/proc/self/exe", O_RDONLY)), small = 65536;

	MUST(recv(fd, buffer, 10, MSG_PEEK));
	MUST(recv(fd, buffer, 1000, 0));
	dprintf(fd, HEAD "hunter", 6);

	MUST(readv(fd, halves, 2));
	dprintf(fd, HEAD, 70000);
	for (int i = 0; i < 10; i++)
		for (off_t at = 0; at < 7000;)
			MUST(sendfile(fd, file, &at, 7000 - at));

	MUST(recvmsg(fd, &(struct msghdr){ .msg_iov = halves, .msg_iovlen = 2 }, 0));
	MUST(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &small, sizeof(small)));
	write_without_blocking(fd, head_size(LARGE) + LARGE);

	MUST(read(fd, buffer, 1000));
	MUST(writev(fd, chunks, 5));
}

static void converse(const char *kind)
{
	pid_t client;
	int fds[2];

	connect_pair(kind, fds);
	client = (pid_t)MUST(fork());
	close(fds[!client]);
	if (!client) {
		ask(fds[0]);
		_exit(0);
	}
	printf("client=%d server=%d\n", client, getpid());
	answer(fds[1]);
	close(fds[1]);
	MUST(wait(NULL));
}

static void get_stuck(void)
{
	struct timeval timeout = { .tv_sec = 2 };
	int fds[2];

	connect_pair("unix", fds);
	MUST(setsockopt(fds[1], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)));
	put(fds[0], REQUEST("/stuck"));
	MUST(read(fds[1], buffer, 1000));
	MUST(write(fds[1], buffer, head_size(LARGE) + LARGE));
}

static void pass(int from, int to, const char *bytes, size_t size)
{
	MUST(write(from, bytes, size));
	take(to, size);
}

#define ASK(literal) pass(fds[0], fds[1], literal, sizeof(literal) - 1)
#define SAY(literal) pass(fds[1], fds[0], literal, sizeof(literal) - 1)
#define NO_CONTENT "HTTP/1.1 204 Done\r\n\r\n"

static void be_rough(void)
{
	size_t size;
	int fds[2];

	connect_pair("tcp", fds);
	ASK("GET /sp");
	ASK("lit HTTP/1.1\r\n\r\n");
	SAY(NO_CONTENT);

	ASK(REQUEST("/first") REQUEST("/second"));
	usleep(200000);
	SAY(NO_CONTENT);
	SAY(NO_CONTENT);

	/* The second chunk's size is in the middle of the buffer, which is not copied. */
	ASK(REQUEST("/unseen"));
	size = sprintf(buffer,
		       "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
		       "5000\r\n%20480s\r\n100\r\n%256s\r\n",
		       "", "");
	pass(fds[1], fds[0], buffer, size);
	usleep(200000);
	SAY("0\r\n\r\n");

	ASK(REQUEST("/half"));
	SAY("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhunter");

	/* HEADERS for stream 1, and then RST_STREAM. */
	connect_pair("tcp", fds);
	ASK("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x0a\1\5\0\0\0\1\x82\x86\4\6/reset");
	usleep(200000);
	ASK("\0\0\4\3\0\0\0\0\1\0\0\0\x08");
}

static void use_others(void)
{
	int fds[2];

	MUST(pipe(fds));
	put(fds[1], REQUEST("/pipe"));
	MUST(read(fds[0], buffer, 1000));
	MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
	put(fds[1], REQUEST("/datagram"));
	MUST(read(fds[0], buffer, 1000));
	put((int)MUST(creat("file", 0600)), REQUEST("/file"));
}

/* Each reply has as many bytes as its request has letters in its name. */
static void flood(long count)
{
	int fds[2];

	connect_pair("unix", fds);
	printf("ready\n");
	fflush(stdout);
	getchar();
	for (long i = 0; i < count; i++) {
		dprintf(fds[0], "GET /%.*s HTTP/1.1\r\n\r\n", (int)(1 + i % 3), "xyz");
		MUST(read(fds[1], buffer, 1000));
		dprintf(fds[1], HEAD, (int)(1 + i % 3));
		MUST(write(fds[1], "abc", 1 + i % 3));
		MUST(read(fds[0], buffer, 1000));
		if (i == count / 2) {
			printf("half\n");
			fflush(stdout);
			getchar();
		}
	}
}

int main(int argc, char **argv)
{
	if (argc == 3)
		flood(strtol(argv[2], NULL, 10));
	else if (!strcmp(argv[1], "stuck"))
		get_stuck();
	else if (!strcmp(argv[1], "rough"))
		be_rough();
	else if (!strcmp(argv[1], "others"))
		use_others();
	else
		converse(argv[1]);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* TCP for the critical path's workloads. */
#ifndef WORKLOADS_SOCKETS_H
#define WORKLOADS_SOCKETS_H

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "timing.h"

static inline struct sockaddr_in address_of(const char *host, const char *port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(strtol(port, NULL, 10)),
				     .sin_addr.s_addr = inet_addr(host) };
}

static inline int tcp_socket(void)
{
	int fd = (int)MUST(socket(AF_INET, SOCK_STREAM, 0)), on = 1;

	MUST(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	MUST(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	return fd;
}

static inline int listen_at(struct sockaddr_in address)
{
	int fd = tcp_socket();

	MUST(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	MUST(listen(fd, 16));
	return fd;
}

static inline int connect_to(struct sockaddr_in address)
{
	int fd = tcp_socket();

	MUST(connect(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

static inline void put(int fd, const char *text)
{
	MUST(write(fd, text, strlen(text)));
}

/* Reads until the text has come, or the end; false at the end. */
static inline int get_until(int fd, char *buffer, size_t size, const char *text)
{
	size_t used = 0;

	do {
		ssize_t got = read(fd, buffer + used, size - 1 - used);

		if (got <= 0)
			return 0;
		used += got;
		buffer[used] = 0;
	} while (!strstr(buffer, text));
	return 1;
}

#endif

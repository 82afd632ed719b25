/* SPDX-License-Identifier: GPL-2.0-only */
/* What the C services share. ../judge/truth.py defines the steps and the log. */
#ifndef PLANTED_H
#define PLANTED_H

#include <arpa/inet.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_MS 1000000LL
#define HEAD_MAX 1024
#define REPLY "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
#define LAST_REPLY "HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"

struct request {
	char steps[256];
	char key[64];
};

static inline long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return time.tv_sec * 1000 * NS_PER_MS + time.tv_nsec;
}

static inline void log_work(const char *key, const char *kind, long long start, long long end)
{
	dprintf(STDOUT_FILENO, "work %s %d %d %s %lld %lld\n", key, getpid(), gettid(), kind, start,
		end);
}

static inline void parse_request(const char *head, struct request *request)
{
	static int unnamed;

	request->steps[0] = '\0';
	if (sscanf(head, "GET %255[^? ]?id=%63s", request->steps, request->key) < 2)
		snprintf(request->key, sizeof(request->key), "%d.%d", getpid(),
			 __atomic_add_fetch(&unnamed, 1, __ATOMIC_RELAXED));
}

static inline struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static inline int listen_on(const char *port)
{
	struct sockaddr_in address = loopback(atoi(port));
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 128))
		err(1, "port %s", port);
	return fd;
}

#endif

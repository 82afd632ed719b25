// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: ring PORT [sqpoll]
 * One thread that accepts, receives, sleeps, calls an upstream and replies through io_uring.
 * It takes one step: "sleep", "cpu" or "call".
 */
#include <liburing.h>

#include "planted.h"

enum stage {
	ACCEPTING,
	RECEIVING,
	SLEEPING,
	CONNECTING,
	ASKING,
	AWAITING,
	REPLYING
};

/* Each has one operation in flight, whose completion takes it to the next stage. */
struct connection {
	enum stage stage;
	int fd, upstream;
	char head[HEAD_MAX];
	struct request request;
	struct sockaddr_in address;
	struct __kernel_timespec delay;
	long long start;
};

static struct io_uring ring;
static int listener;

static struct io_uring_sqe *enter(struct connection *connection, enum stage stage)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	connection->stage = stage;
	io_uring_sqe_set_data(sqe, connection);
	return sqe;
}

static void accept_next(void)
{
	io_uring_prep_accept(enter(calloc(1, sizeof(struct connection)), ACCEPTING), listener, NULL,
			     NULL, 0);
}

static void receive(struct connection *connection, int fd, enum stage stage)
{
	io_uring_prep_recv(enter(connection, stage), fd, connection->head, HEAD_MAX - 1, 0);
}

static void reply(struct connection *connection)
{
	io_uring_prep_send(enter(connection, REPLYING), connection->fd, REPLY, strlen(REPLY),
			   MSG_NOSIGNAL);
}

static void begin_request(struct connection *connection)
{
	struct request *request = &connection->request;
	int number, length;

	parse_request(connection->head, request);
	if (sscanf(request->steps, "/sleep:%d", &number) == 1) {
		connection->start = now();
		connection->delay.tv_nsec = number * NS_PER_MS;
		io_uring_prep_timeout(enter(connection, SLEEPING), &connection->delay, 0, 0);
	} else if (sscanf(request->steps, "/cpu:%d", &number) == 1) {
		long long start = now(), end = start + number * NS_PER_MS;

		while (now() < end)
			;
		log_work(request->key, "cpu", start, end);
		printf("turn %s loop@%d queue 1 0 %lld %lld\n", request->key, getpid(), start, end);
		fflush(stdout);
		reply(connection);
	} else if (sscanf(request->steps, "/call:%d%n", &number, &length) == 1) {
		snprintf(connection->head, HEAD_MAX, "GET %s?id=%s HTTP/1.1\r\nHost: up\r\n\r\n",
			 request->steps + length, request->key);
		connection->address = loopback(number);
		connection->upstream = socket(AF_INET, SOCK_STREAM, 0);
		io_uring_prep_connect(enter(connection, CONNECTING), connection->upstream,
				      (struct sockaddr *)&connection->address,
				      sizeof(connection->address));
	} else {
		reply(connection);
	}
}

static void complete(struct connection *connection, int result)
{
	switch (connection->stage) {
	case ACCEPTING:
		accept_next();
		connection->fd = result;
		/* fall through */
	case REPLYING:
		receive(connection, connection->fd, RECEIVING);
		break;
	case RECEIVING:
		if (result <= 0) {
			close(connection->fd);
			free(connection);
			break;
		}
		/* On loopback a short head arrives whole. */
		connection->head[result] = '\0';
		begin_request(connection);
		break;
	case SLEEPING:
		log_work(connection->request.key, "sleep", connection->start,
			 connection->start + connection->delay.tv_nsec);
		reply(connection);
		break;
	case CONNECTING:
		io_uring_prep_send(enter(connection, ASKING), connection->upstream,
				   connection->head, strlen(connection->head), MSG_NOSIGNAL);
		break;
	case ASKING:
		receive(connection, connection->upstream, AWAITING);
		break;
	case AWAITING:
		close(connection->upstream);
		reply(connection);
		break;
	}
}

int main(int argc, char **argv)
{
	int error;

	if (argc < 2)
		errx(2, "usage: ring PORT [sqpoll]");
	error = io_uring_queue_init(64, &ring, argc > 2 ? IORING_SETUP_SQPOLL : 0);
	if (error)
		errx(1, "io_uring: %s", strerror(-error));
	listener = listen_on(argv[1]);
	accept_next();
	for (;;) {
		struct io_uring_cqe *cqe;

		io_uring_submit_and_wait(&ring, 1);
		if (io_uring_peek_cqe(&ring, &cqe))
			continue;
		complete(io_uring_cqe_get_data(cqe), cqe->res);
		io_uring_cqe_seen(&ring, cqe);
	}
}

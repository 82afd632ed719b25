// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: threads PORT MODE
 *   each    a thread for each connection
 *   serial  one thread, so that connections wait in the accept queue
 *   pool    one thread accepts; two workers read, work and reply
 *   reader  one thread accepts and reads; two workers work and reply
 */
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/queue.h>

#include "planted.h"

#define WORKERS 2

struct job {
	STAILQ_ENTRY(job) link;
	int fd;
	bool was_read;
	struct request request;
};

static STAILQ_HEAD(, job) jobs = STAILQ_HEAD_INITIALIZER(jobs);
static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs_waiting = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t planted_lock = PTHREAD_MUTEX_INITIALIZER;

static void log_turn(const char *key, const char *kind, int slots, long long asked, long long got,
		     long long released)
{
	dprintf(STDOUT_FILENO, "turn %s %s@%d %s %d %lld %lld %lld\n", key, kind, getpid(), kind,
		slots, asked, got, released);
}

/* No message here has a body, and none is sent before the last was answered. */
static bool read_head(int fd, char *head)
{
	size_t size = 0;

	do {
		ssize_t got = read(fd, head + size, HEAD_MAX - 1 - size);

		if (got <= 0)
			return false;
		size += got;
		head[size] = '\0';
	} while (!strstr(head, "\r\n\r\n"));
	return true;
}

static bool read_request(int fd, struct request *request)
{
	char head[HEAD_MAX];

	if (!read_head(fd, head))
		return false;
	parse_request(head, request);
	return true;
}

static void call(int port, const char *steps, const char *key)
{
	struct sockaddr_in address = loopback(port);
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char head[HEAD_MAX];

	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "port %d", port);
	dprintf(fd, "GET %s?id=%s HTTP/1.1\r\nHost: upstream\r\n\r\n", *steps ? steps : "/", key);
	read_head(fd, head);
	close(fd);
}

static void run(const char *steps, const char *key)
{
	const char *rest = *steps ? strchrnul(steps + 1, '/') : steps;
	long long start = now();
	int number;

	if (sscanf(steps, "/sleep:%d", &number) == 1) {
		usleep(number * 1000);
		log_work(key, "sleep", start, start + number * NS_PER_MS);
		run(rest, key);
	} else if (sscanf(steps, "/cpu:%d", &number) == 1) {
		while (now() < start + number * NS_PER_MS)
			;
		log_work(key, "cpu", start, start + number * NS_PER_MS);
		run(rest, key);
	} else if (sscanf(steps, "/call:%d", &number) == 1) {
		call(number, rest, key);
	} else if (!strncmp(steps, "/lock", 5)) {
		long long got, released;

		pthread_mutex_lock(&planted_lock);
		got = now();
		run(rest, key);
		released = now();
		pthread_mutex_unlock(&planted_lock);
		log_turn(key, "lock", 1, start, got, released);
	}
}

static void reply(int fd, const char *text)
{
	send(fd, text, strlen(text), 0);
}

static void run_in_turn(const struct request *request, int slots)
{
	long long got = now();

	run(request->steps, request->key);
	log_turn(request->key, "queue", slots, 0, got, now());
}

static void serve_once(int fd, int slots)
{
	struct request request;

	if (read_request(fd, &request)) {
		run_in_turn(&request, slots);
		reply(fd, LAST_REPLY);
	}
	close(fd);
}

static void *serve_connection(void *argument)
{
	int fd = (long)argument;
	struct request request;

	while (read_request(fd, &request)) {
		run(request.steps, request.key);
		reply(fd, REPLY);
	}
	close(fd);
	return NULL;
}

static void *work(void *unused)
{
	for (;;) {
		struct job *job;

		pthread_mutex_lock(&jobs_lock);
		while (!(job = STAILQ_FIRST(&jobs)))
			pthread_cond_wait(&jobs_waiting, &jobs_lock);
		STAILQ_REMOVE_HEAD(&jobs, link);
		pthread_mutex_unlock(&jobs_lock);
		if (job->was_read) {
			run_in_turn(&job->request, WORKERS);
			reply(job->fd, REPLY);
		} else {
			serve_once(job->fd, WORKERS);
		}
		free(job);
	}
	return unused;
}

static void submit(struct job job)
{
	struct job *copy = malloc(sizeof(*copy));

	*copy = job;
	pthread_mutex_lock(&jobs_lock);
	STAILQ_INSERT_TAIL(&jobs, copy, link);
	pthread_mutex_unlock(&jobs_lock);
	pthread_cond_signal(&jobs_waiting);
}

static void start_thread(void *(*function)(void *), long argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, (void *)argument))
		errx(1, "cannot start a thread");
	pthread_detach(thread);
}

static void watch(int epoll, int fd)
{
	epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } });
}

static void read_for_workers(int listener)
{
	int epoll = epoll_create1(0);

	watch(epoll, listener);
	for (;;) {
		struct job job = { .was_read = true };
		struct epoll_event event;

		if (epoll_wait(epoll, &event, 1, -1) < 1)
			continue;
		job.fd = event.data.fd;
		if (job.fd == listener)
			watch(epoll, accept(listener, NULL, NULL));
		else if (read_request(job.fd, &job.request))
			submit(job);
		else
			close(job.fd);
	}
}

int main(int argc, char **argv)
{
	const char *mode;
	int listener;

	if (argc != 3)
		errx(2, "usage: threads PORT each|serial|pool|reader");
	signal(SIGPIPE, SIG_IGN);
	listener = listen_on(argv[1]);
	mode = argv[2];
	if (!strcmp(mode, "pool") || !strcmp(mode, "reader")) {
		for (int i = 0; i < WORKERS; i++)
			start_thread(work, 0);
	}
	if (!strcmp(mode, "reader"))
		read_for_workers(listener);
	for (;;) {
		int fd = accept(listener, NULL, NULL);

		if (!strcmp(mode, "serial"))
			serve_once(fd, 1);
		else if (!strcmp(mode, "pool"))
			submit((struct job){ .fd = fd });
		else
			start_thread(serve_connection, fd);
	}
}

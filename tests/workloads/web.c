// SPDX-License-Identifier: GPL-2.0-only
/*
 * web serve HOST PORT [REDIS_PORT]   a thread for each connection
 * web fetch HOST PORT PATH COUNT     that many requests on one connection; 0 for no end
 *
 * For /page a worker needs the cache, which the refresher then holds for 150 ms,
 * and stores the page in redis. /slow takes 50 ms, /sleep/N takes N, and anything
 * else no time. With ?after=TID, that time starts once the thread sleeps.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "sockets.h"

#define NOINLINE __attribute__((noinline, noclone))

pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;
static sem_t stale, refreshing;
static atomic_int waiting_worker;
static const char *redis_port;

static NOINLINE void refresh_cache(void)
{
	long start;

	pthread_mutex_lock(&cache);
	sem_post(&refreshing);
	while (!waiting_worker)
		sched_yield();
	await_sleep_of(waiting_worker);
	mark();
	start = now_ns();
	sleep_for(150 * MS);
	printf("refresher=%d held_ns=%ld\n", gettid(), now_ns() - start);
	mark();
	waiting_worker = 0;
	pthread_mutex_unlock(&cache);
}

static void *refresher(void *unused)
{
	pthread_setname_np(pthread_self(), "refresher");
	while (!sem_wait(&stale))
		refresh_cache();
	return unused;
}

static NOINLINE void cache_get(void)
{
	waiting_worker = gettid();
	pthread_mutex_lock(&cache);
	pthread_mutex_unlock(&cache);
}

static NOINLINE void store_page(void)
{
	int redis = connect_to(address_of("127.0.0.1", redis_port));
	char reply[64];

	put(redis, "SET page fresh\r\n");
	if (!get_until(redis, reply, sizeof(reply), "+OK\r\n"))
		errx(1, "redis did not store the page");
	close(redis);
}

static void sleep_and_tell(long ms)
{
	long start;

	printf("sleeper=%d\n", gettid());
	start = now_ns();
	sleep_for(ms * MS);
	printf("slept_%ld_by=%d slept_%ld_ns=%ld\n", ms, gettid(), ms, now_ns() - start);
}

static void *worker(void *connection)
{
	int fd = (int)(long)connection;
	char request[1024];

	pthread_setname_np(pthread_self(), "worker");
	while (get_until(fd, request, sizeof(request), "\r\n\r\n")) {
		const char *after = strstr(request, "?after=");

		if (after)
			await_sleep_of((int)strtol(after + strlen("?after="), NULL, 10));
		if (strstr(request, "/page")) {
			sem_post(&stale);
			sem_wait(&refreshing);
			cache_get();
			store_page();
		} else if (strstr(request, "/slow")) {
			sleep_for(50 * MS);
		} else if (strstr(request, "/sleep/")) {
			sleep_and_tell(
				strtol(strstr(request, "/sleep/") + strlen("/sleep/"), NULL, 10));
		}
		put(fd, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\ndone\n");
	}
	close(fd);
	return NULL;
}

static void serve(struct sockaddr_in address)
{
	int listener = listen_at(address);
	pthread_t thread;

	pthread_create(&thread, NULL, refresher, NULL);
	puts("listening");
	for (;;) {
		long fd = MUST(accept(listener, NULL, NULL));

		pthread_create(&thread, NULL, worker, (void *)fd);
		pthread_detach(thread);
	}
}

static NOINLINE void fetch_page(int fd, const char *path)
{
	char text[1024];

	snprintf(text, sizeof(text), "GET %s HTTP/1.1\r\nHost: test\r\n\r\n", path);
	put(fd, text);
	if (!get_until(fd, text, sizeof(text), "done\n"))
		errx(1, "no page");
}

static void fetch(struct sockaddr_in address, const char *path, long count)
{
	int fd = connect_to(address);

	pthread_setname_np(pthread_self(), count ? "client" : "chatter");
	for (long i = 1; !count || i <= count; i++) {
		if (i == count)
			mark();
		fetch_page(fd, path);
		if (i == count)
			mark();
		if (i == 1)
			printf("client=%d\n", gettid());
		if (!count)
			sleep_for(2 * MS);
	}
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	sem_init(&stale, 0, 0);
	sem_init(&refreshing, 0, 0);
	if (argc >= 4 && !strcmp(argv[1], "serve")) {
		redis_port = argv[4];
		serve(address_of(argv[2], argv[3]));
	} else if (argc == 6 && !strcmp(argv[1], "fetch")) {
		fetch(address_of(argv[2], argv[3]), argv[4], strtol(argv[5], NULL, 10));
	} else {
		errx(2, "serve or fetch?");
	}
	return 0;
}

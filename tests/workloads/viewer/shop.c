// SPDX-License-Identifier: GPL-2.0-only
/*
 * A client and a server, with a story to look at: one request is slow, because another thread
 * of the server sleeps while it holds the cache's lock. The server also syncs a log, leaks, and
 * fails to open a file.
 *
 * usage: shop [NAME OF THAT THREAD]
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUESTS 12
#define SLOW_REQUEST 7
#define HOLD_US 60000
#define LEAK_BYTES 4096

#define TRACED static __attribute__((noipa))

static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;
static sem_t refresh_wanted, cache_taken;
static void *volatile leaked;

static void check(long result, const char *what)
{
	if (result >= 0)
		return;
	perror(what);
	exit(1);
}

static inline __attribute__((always_inline)) void compute(int rounds)
{
	for (volatile int i = 0; i < rounds * 100000; i++)
		;
}

TRACED void refresh_cache(void)
{
	pthread_mutex_lock(&cache);
	sem_post(&cache_taken);
	usleep(HOLD_US);
	compute(6);
	pthread_mutex_unlock(&cache);
}

static void *refresher(void *name)
{
	prctl(PR_SET_NAME, name);
	printf("refresher_tid=%d\n", gettid());
	sem_wait(&refresh_wanted);
	refresh_cache();
	return NULL;
}

TRACED void parse_request(int page)
{
	compute(3);
	if (page != SLOW_REQUEST)
		return;
	sem_post(&refresh_wanted);
	sem_wait(&cache_taken);
}

TRACED void cache_get(void)
{
	pthread_mutex_lock(&cache);
	compute(2);
	pthread_mutex_unlock(&cache);
}

TRACED int load_template(void)
{
	return open("missing/template.html", O_RDONLY) < 0 ? -1 : 0;
}

TRACED void log_visit(int log, int page)
{
	leaked = malloc(LEAK_BYTES);
	dprintf(log, "page %d\n", page);
	fdatasync(log);
}

TRACED int handle_request(int page, int log)
{
	parse_request(page);
	cache_get();
	if (page == SLOW_REQUEST)
		load_template();
	log_visit(log, page);
	return 100 + page;
}

static void serve(int listener, char *refresher_name)
{
	int log = open("shop.log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	int client = accept(listener, NULL, NULL), page;
	pthread_t thread;

	prctl(PR_SET_NAME, "server");
	pthread_create(&thread, NULL, refresher, refresher_name);
	while (read(client, &page, sizeof(page)) == sizeof(page)) {
		page = handle_request(page, log);
		check(write(client, &page, sizeof(page)), "write");
	}
	pthread_join(thread, NULL);
	exit(0);
}

TRACED int ask_server(int server, int page)
{
	check(write(server, &page, sizeof(page)), "write");
	check(read(server, &page, sizeof(page)), "read");
	return page;
}

TRACED void render(int content)
{
	compute(4 + content % 3);
}

TRACED void fetch_page(int server, int page)
{
	render(ask_server(server, page));
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	int listener = socket(AF_INET, SOCK_STREAM, 0), server;
	socklen_t size = sizeof(address);
	pid_t child;

	sem_init(&refresh_wanted, 0, 0);
	sem_init(&cache_taken, 0, 0);
	check(bind(listener, (struct sockaddr *)&address, size), "bind");
	check(listen(listener, 1), "listen");
	check(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
	check(child = fork(), "fork");
	if (!child)
		serve(listener, argc > 1 ? argv[1] : "refresher");

	prctl(PR_SET_NAME, "client");
	server = socket(AF_INET, SOCK_STREAM, 0);
	check(connect(server, (struct sockaddr *)&address, size), "connect");
	for (int page = 1; page <= REQUESTS; page++)
		fetch_page(server, page);
	close(server);
	check(waitpid(child, NULL, 0), "waitpid");
	printf("client_tid=%d server_tid=%d requests=%d slow_request=%d leaked_bytes=%d\n",
	       getpid(), child, REQUESTS, SLOW_REQUEST, REQUESTS * LEAK_BYTES);
	return 0;
}

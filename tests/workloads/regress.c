// SPDX-License-Identifier: GPL-2.0-only
/*
 * A job of several phases, each with knobs that make it worse. It prints how long each phase took.
 * With pool=N it is a server with that many workers instead, beside its own clients.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "knobs.h"
#include "sockets.h"

#define CLIENTS 4

DEFINE_WORK(parse)
DEFINE_WORK(render)
DEFINE_WORK(look_up)
DEFINE_WORK(update)

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sockaddr_in address;
static int listener;

static __attribute__((noipa)) void back_off(long us)
{
	nanosleep(&(struct timespec){ us / 1000000, us % 1000000 * US }, NULL);
	__asm__ volatile("");
}

static __attribute__((noipa)) void retry(long us)
{
	if (us)
		back_off(us);
	__asm__ volatile("");
}

static void listen_anywhere(void)
{
	socklen_t size = sizeof(address);

	listener = listen_at(address_of("127.0.0.1", "0"));
	MUST(getsockname(listener, (struct sockaddr *)&address, &size));
}

static void ask(int fd)
{
	char answer[16];

	put(fd, "get\n");
	if (!get_until(fd, answer, sizeof(answer), "\n"))
		errx(1, "no answer");
}

static void database(void)
{
	int fd = (int)MUST(accept(listener, NULL, NULL));
	char question[16];

	prctl(PR_SET_NAME, "database");
	while (get_until(fd, question, sizeof(question), "\n")) {
		look_up(knob("look_up", 100));
		if (knob("db_sleep", 0))
			back_off(knob("db_sleep", 0));
		put(fd, "row\n");
	}
}

static void query(void)
{
	pid_t server;
	int fd;

	listen_anywhere();
	server = start_process(database);
	fd = connect_to(address);
	for (long i = knob("queries", 20); i--;)
		ask(fd);
	close(fd);
	waitpid(server, NULL, 0);
}

static void *update_table(void *unused)
{
	bool shares = knob("one_lock", 0);

	for (int i = 0; i < 10; i++) {
		if (shares)
			pthread_mutex_lock(&table_lock);
		back_off(10000);
		if (shares)
			pthread_mutex_unlock(&table_lock);
	}
	return unused;
}

static void in_parallel(void *(*body)(void *), long count)
{
	pthread_t threads[CLIENTS];

	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, body, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void helper(void)
{
	prctl(PR_SET_NAME, "helper");
	update(20000);
}

static void run_helpers(void)
{
	for (long i = knob("helpers", 1); i--;)
		waitpid(start_process(helper), NULL, 0);
}

/* In the working directory, under a new name each time. */
static void save(void)
{
	char name[] = "job-XXXXXX";
	int fd = (int)MUST(mkstemp(name));

	for (long i = knob("syncs", 0); i--;) {
		put(fd, "entry\n");
		MUST(fdatasync(fd));
	}
	unlink(name);
}

static int locked_file(void)
{
	int fd = (int)MUST(open("job.lock", O_CREAT | O_RDWR, 0600));

	MUST(flock(fd, LOCK_EX));
	return fd;
}

static void take_file_lock(void)
{
	int held = locked_file();
	pid_t holder = (pid_t)MUST(fork());

	if (!holder) {
		prctl(PR_SET_NAME, "backup");
		if (knob("backup", 0))
			back_off(knob("backup", 0));
		_exit(0);
	}
	close(held);
	close(locked_file());
	waitpid(holder, NULL, 0);
}

#define PHASE(name, call)                                   \
	do {                                                \
		long start = now_ns();                      \
		call;                                       \
		printf(name "_ns=%ld\n", now_ns() - start); \
	} while (0)

static void job(void)
{
	PHASE("parse", parse(knob("parse", 100000)));
	PHASE("query", query());
	PHASE("retry", retry(knob("retry", 0)));
	PHASE("update", in_parallel(update_table, CLIENTS));
	PHASE("helpers", run_helpers());
	PHASE("lock", take_file_lock());
	PHASE("save", save());
	PHASE("render", render(knob("render", 60000)));
}

static void *serve(void *unused)
{
	char question[16];

	for (int fd; (fd = accept(listener, NULL, NULL)) >= 0; close(fd)) {
		if (!get_until(fd, question, sizeof(question), "\n"))
			continue;
		parse(knob("parse", 500));
		back_off(10000);
		put(fd, "row\n");
	}
	return unused;
}

static long waited_ns;

static void *be_client(void *unused)
{
	for (long i = knob("requests", 25); i--;) {
		long start = now_ns();
		int fd = connect_to(address);

		ask(fd);
		__atomic_fetch_add(&waited_ns, now_ns() - start, __ATOMIC_RELAXED);
		close(fd);
	}
	return unused;
}

static void clients(void)
{
	prctl(PR_SET_NAME, "client");
	in_parallel(be_client, CLIENTS);
	printf("request_ns=%ld\n", waited_ns / CLIENTS / knob("requests", 25));
	shutdown(listener, SHUT_RDWR);
}

int main(int argc, char **argv)
{
	knob_words = argv + !!argc;
	setlinebuf(stdout);
	if (!knob("pool", 0)) {
		job();
		if (knob("config", 0))
			MUST(open("settings.conf", O_RDONLY));
		return 0;
	}
	listen_anywhere();
	start_process(clients);
	in_parallel(serve, knob("pool", 0));
	wait(NULL);
	return 0;
}

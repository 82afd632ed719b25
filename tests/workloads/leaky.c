// SPDX-License-Identifier: GPL-2.0-only
/*
 * leaky SCENARIO COUNT [wait]: allocates in a way whose result is known. With
 * wait it starts only after a line on stdin, and ends only with stdin.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define NAMED __attribute__((noipa))
#define CACHE_ENTRIES 50

static long count;
static void *volatile kept;
static void *before_attach;
static volatile size_t too_much = SIZE_MAX / 2;

static NAMED void leak_small(void)
{
	kept = malloc(24);
}

static NAMED void *first_leaker(void *unused)
{
	for (long i = 0; i < count; i++)
		leak_small();
	return unused;
}

static NAMED void *second_leaker(void *unused)
{
	for (long i = 0; i < count; i++)
		kept = calloc(5, 8);
	return unused;
}

static void in_threads(void *(*first)(void *), void *(*second)(void *))
{
	pthread_t threads[2];

	pthread_create(&threads[0], NULL, first, NULL);
	pthread_create(&threads[1], NULL, second, NULL);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

static NAMED void threads(void)
{
	in_threads(first_leaker, second_leaker);
}

static NAMED void survives_failed_realloc(void)
{
	kept = malloc(100);
}

static NAMED void moves(void *block)
{
	kept = realloc(block, 300000);
}

static NAMED void fails(void *block)
{
	void *out = NULL;

	errno = 0;
	if (malloc(too_much) || errno != ENOMEM || calloc(too_much, 4) ||
	    realloc(block, too_much) || !posix_memalign(&out, 3, 8))
		abort();
}

static NAMED void aligned_forms(void)
{
	static void *not_on_the_stack;

	if (posix_memalign(&not_on_the_stack, 256, 1) || posix_memalign(&not_on_the_stack, 8, 2))
		abort();
	kept = aligned_alloc(64, 64);
	kept = memalign(128, 8);
	kept = valloc(16);
}

static NAMED void through_one_another(void)
{
	static void *volatile none;

	kept = realloc(none, 1000);
	kept = reallocarray(none, 10, 200);
	kept = strdup("seven b");
}

static NAMED void gives_all_back(void)
{
	void *block;

	if (posix_memalign(&block, 64, 500))
		abort();
	kept = block;
	free(kept);
	kept = malloc(50);
	kept = realloc(kept, 0);
	free(kept);
	free(before_attach);
	errno = EDOM;
	kept = malloc(1);
	free(kept);
	if (errno != EDOM)
		abort();
}

static NAMED void forms(void)
{
	survives_failed_realloc();
	fails(kept);
	moves(malloc(10));
	aligned_forms();
	through_one_another();
	gives_all_back();
}

static int channel[2];

static NAMED void *producer(void *unused)
{
	for (long i = 0; i < count; i++) {
		void *block = realloc(malloc(32), 32 + i % 7 * 500);

		if (write(channel[1], &block, sizeof(block)) < 0)
			abort();
	}
	close(channel[1]);
	return unused;
}

static NAMED void *consumer(void *unused)
{
	void *block;

	while (read(channel[0], &block, sizeof(block)) == sizeof(block)) {
		void *volatile grown = realloc(block, 5000);

		free(grown);
	}
	return unused;
}

/* With one arena, the two keep getting each other's addresses. */
static NAMED void handoff(void)
{
	mallopt(M_ARENA_MAX, 1);
	if (!pipe(channel))
		in_threads(producer, consumer);
}

static NAMED void cache_put(long key)
{
	static void *entries[CACHE_ENTRIES];

	free(entries[key % CACHE_ENTRIES]);
	entries[key % CACHE_ENTRIES] = malloc(8192);
}

static NAMED void handle_request(long number)
{
	cache_put(number);
	if (number % 4 == 0)
		leak_small();
	kept = NULL;
}

/* The pauses are longer than any that the verdict counts, so load cannot skew it. */
static NAMED void serve(void)
{
	for (long i = 0; i < count; i++) {
		handle_request(i);
		if (i % (count / 40) == 0)
			usleep(11000);
	}
}

static NAMED void descend(int levels)
{
	volatile char sized_at_run_time[levels % 2 ? levels * 16 : 1];

	sized_at_run_time[0] = 0;
	if (levels)
		descend(levels - 1);
	else
		leak_small();
	kept = (void *)(long)sized_at_run_time[0];
}

static NAMED int compare(const void *left, const void *right)
{
	leak_small();
	return left < right;
}

static NAMED void handler(int number)
{
	kept = malloc(number); /* NOLINT(bugprone-signal-handler): it is raised, outside malloc */
}

static NAMED void coroutine(void)
{
	kept = malloc(77);
}

static NAMED void run_coroutine(void)
{
	static ucontext_t caller, callee;

	getcontext(&callee);
	callee.uc_stack.ss_size = 65536;
	callee.uc_stack.ss_sp = mmap(NULL, callee.uc_stack.ss_size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	callee.uc_link = &caller;
	makecontext(&callee, coroutine, 0);
	swapcontext(&caller, &callee);
	kept = NULL;
}

static NAMED void stacks(void)
{
	char pair[2] = "ba";

	signal(SIGUSR1, handler);
	for (long i = 0; i < count; i++) {
		descend(20);
		qsort(pair, 2, 1, compare);
		raise(SIGUSR1);
		run_coroutine();
		usleep(1000);
	}
}

static NAMED void forks(void)
{
	void *inherited = malloc(11);

	kept = inherited;
	if (!fork()) {
		free(inherited);
		second_leaker(NULL);
		_exit(0);
	}
	wait(NULL);
}

static NAMED void churn(void)
{
	for (long i = 0; i < count; i++) {
		kept = malloc(64);
		free(kept);
	}
}

static inline __attribute__((always_inline)) void inner_inline(void)
{
	kept = malloc(33);
}

static inline __attribute__((always_inline)) void outer_inline(void)
{
	inner_inline();
}

static NAMED void inlines(void)
{
	outer_inline();
}

static void allow_every_syscall(void)
{
	struct sock_filter rule = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct sock_fprog filter = { 1, &rule };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		abort();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "threads", threads }, { "forms", forms },	{ "handoff", handoff },
		{ "serve", serve },	{ "stacks", stacks },	{ "forks", forks },
		{ "churn", churn },	{ "inlines", inlines },
	};
	char line[16];

	if (argc < 3)
		return 2;
	count = strtol(argv[2], NULL, 10);
	setvbuf(stdout, NULL, _IONBF, 0);
	if (getenv("LEAKY_SANDBOX"))
		allow_every_syscall();
	before_attach = argc > 3 ? malloc(999) : NULL;
	printf("pid=%d\n", getpid());
	if (argc > 3 && read(0, line, sizeof(line)) < 0)
		return 1;
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++)
		if (!strcmp(argv[1], scenarios[i].name))
			scenarios[i].run();
	printf("done=1\n");
	while (argc > 3 && read(0, line, sizeof(line)) > 0)
		continue;
	return 0;
}

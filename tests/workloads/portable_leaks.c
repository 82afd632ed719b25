// SPDX-License-Identifier: GPL-2.0-only
/*
 * portable_leaks SCENARIO COUNT [wait]: like leaky, with only what musl has too. It is built
 * against both C libraries, and with debug information in each of its forms.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("")

static long count;
static void *volatile kept;
static pthread_barrier_t all_started;

static inline __attribute__((always_inline)) void inlined_leak(void)
{
	kept = malloc(1000);
}

static NAMED void direct(void)
{
	inlined_leak();
	STAY();
}

static NAMED void through_libc(void)
{
	kept = strdup("twelve bytes");
	kept = realloc(calloc(3, 5), 200000);
	free(aligned_alloc(64, 64));
}

static NAMED void *in_thread(void *unused)
{
	kept = malloc(77);
	return unused;
}

static NAMED void plain(void)
{
	pthread_t thread;

	for (long i = 0; i < count; i++) {
		direct();
		through_libc();
	}
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
}

static NAMED void handler(int number)
{
	kept = malloc(490 + number);
	usleep(20000);
	STAY();
}

static NAMED void interrupted(void)
{
	static char stack[1 << 16];
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1, &action, NULL);
	for (long i = 0; i < count; i++)
		raise(SIGUSR1);
}

static NAMED void descend(long levels)
{
	if (levels)
		descend(levels - 1);
	else
		for (int i = 0; i < 20; i++, usleep(2000))
			direct();
	STAY();
}

static NAMED void deep(void)
{
	descend(count);
	STAY();
}

static NAMED void *crowd_member(void *unused)
{
	kept = malloc(10);
	pthread_barrier_wait(&all_started);
	for (int i = 0; i < 10; i++)
		free(malloc(20));
	kept = malloc(30);
	return unused;
}

/* All its threads are alive at once, and then all allocate at once. */
static NAMED void crowd(void)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	pthread_barrier_init(&all_started, NULL, count);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], &small, crowd_member, NULL))
			abort();
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "plain", plain },
		{ "signal", interrupted },
		{ "deep", deep },
		{ "crowd", crowd },
	};
	char line[16];

	if (argc < 3)
		return 2;
	count = strtol(argv[2], NULL, 10);
	setvbuf(stdout, NULL, _IONBF, 0);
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

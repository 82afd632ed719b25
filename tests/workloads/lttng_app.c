// SPDX-License-Identifier: GPL-2.0-only
/*
 * For LTTng's user-space tracer: known calls in two threads, known leaks, and a
 * tracepoint. With an argument it only fires the tracepoint, that many times.
 */
#include <lttng/tracef.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CALLS_PER_THREAD 300
#define LEAKS 20
#define LEAK_BYTES 1000

static void *volatile kept;

static void leaf(void)
{
}

static void *call_leaves(void *unused)
{
	for (int i = 0; i < CALLS_PER_THREAD; i++)
		leaf();
	return unused;
}

static void leak(void)
{
	void *aligned;

	kept = realloc(calloc(3, 7), LEAK_BYTES);
	free(malloc(LEAK_BYTES));
	if (!posix_memalign(&aligned, 64, LEAK_BYTES))
		free(aligned);
}

int main(int argc, char **argv)
{
	pthread_t other;

	for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 1; i > 0; i--)
		tracef("hello %ld", i);
	if (argc > 1)
		return 0;
	pthread_create(&other, NULL, call_leaves, NULL);
	call_leaves(NULL);
	pthread_join(other, NULL);
	for (int i = 0; i < LEAKS; i++)
		leak();
	printf("leaves=%d leaks=%d leaked=%d\n", 2 * CALLS_PER_THREAD, LEAKS, LEAKS * LEAK_BYTES);
	return 0;
}

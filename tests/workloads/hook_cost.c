// SPDX-License-Identifier: GPL-2.0-only
/* hook_cost calls|pairs COUNT FRAMES: times empty calls, or malloc and free below more frames. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define UNSEEN __attribute__((noipa, no_instrument_function))

static void *volatile kept;

static __attribute__((noipa)) void call(void)
{
	kept = NULL;
}

static UNSEEN void pair(void)
{
	kept = malloc(64);
	free(kept);
	kept = NULL;
}

static UNSEEN double now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static UNSEEN void measure(void (*step)(void), long count, long frames)
{
	double wall = now_ns(CLOCK_MONOTONIC), cpu = now_ns(CLOCK_THREAD_CPUTIME_ID);

	if (frames) {
		measure(step, count, frames - 1);
		kept = NULL;
		return;
	}
	for (long i = 0; i < count; i++)
		step();
	printf("%.2f %.2f\n", (now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu) / (double)count,
	       (now_ns(CLOCK_MONOTONIC) - wall) / (double)count);
}

UNSEEN int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	measure(strcmp(argv[1], "calls") ? pair : call, strtol(argv[2], NULL, 10),
		strtol(argv[3], NULL, 10));
	return 0;
}

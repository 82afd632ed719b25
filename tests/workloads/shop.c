// SPDX-License-Identifier: GPL-2.0-only
/*
 * Uses every part of probe.h, as C and as C++. Each line on stdin makes one
 * round of probes; "spin" fires one for as long as it is enabled.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wakeline/probe.h>

struct order {
	const char *item;
	unsigned int count : 5;
	int8_t change;
};

/* A page of its own that the program never touches. */
static const char untouched[1 << 18] __attribute__((aligned(1 << 17))) = "never read";
static struct order order = { "tea \"x\"\033", 21, -3 };
static long long began, ending;

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline __attribute__((always_inline)) void queue_is(int depth)
{
	WAKELINE_COUNTER(shop, depth, INFO, depth);
}

static void *finish(void *request)
{
	struct timespec pause = { 0, 80000000 };

	nanosleep(&pause, NULL);
	ending = now_ns();
	WAKELINE_SPAN_END(shop, request, INFO, request, (status, 200));
	return NULL;
}

static void one_round(int round)
{
	long long before;
	pthread_t other;
	char label[32];

	snprintf(label, sizeof(label), "round %d", round);
	WAKELINE_INSTANT(shop, order, INFO, (item, order.item), (count, order.count),
			 (change, order.change), (label, label), (big, UINT64_MAX),
			 (cold, untouched));
	WAKELINE_INSTANT(shop, trouble, ERROR, (why, (const char *)NULL), (at, (void *)0x1234));
	WAKELINE_INSTANT(shop, chatter, DEBUG);
	queue_is(round);
	queue_is(-round);

	before = now_ns();
	WAKELINE_SPAN_BEGIN(shop, request, INFO, &order, (path, "/buy"));
	began = now_ns();
	pthread_create(&other, NULL, finish, &order);
	pthread_join(other, NULL);
	printf("least%d=%lld most%d=%lld enabled%d=%d\n", round, ending - began, round,
	       now_ns() - before, round, (int)WAKELINE_ENABLED(shop, order));
}

int main(void)
{
	char line[16];
	int round = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		if (strcmp(line, "spin\n")) {
			one_round(++round);
			continue;
		}
		while (WAKELINE_ENABLED(shop, hot)) {
			WAKELINE_INSTANT(shop, hot, DEBUG);
			usleep(1000);
		}
		puts("spun");
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parallel programs to be predicted, and then really changed. Each work function has a knob of its
 * name, in microseconds a call.
 *
 * shapes branches    long_branch beside short_branch, then finish; inline=1 runs the first itself
 * shapes lock        threads go round outside, then inside under a mutex
 * shapes queue       produce and consume, through a bounded queue
 * shapes stage       one of a pipeline: encode or compress each block; first=1 makes the blocks
 * shapes pool        threads take tasks from one counter; the first is slower by lag
 * shapes step        compile, once
 */
#include <pthread.h>

#include "knobs.h"

#define MAX_THREADS 16
#define BLOCK_BYTES 16384

DEFINE_WORK(long_branch)
DEFINE_WORK(short_branch)
DEFINE_WORK(finish)
DEFINE_WORK(outside)
DEFINE_WORK(inside)
DEFINE_WORK(produce)
DEFINE_WORK(consume)
DEFINE_WORK(encode)
DEFINE_WORK(compress)
DEFINE_WORK(task)
DEFINE_WORK(compile)

#define WORK(name, usual) name(knob(#name, usual))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t not_full = PTHREAD_COND_INITIALIZER, not_empty = PTHREAD_COND_INITIALIZER;
static long queued, taken;

static void in_threads(void *(*first)(void *), void *(*others)(void *), long count)
{
	pthread_t threads[MAX_THREADS];

	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, i ? others : first, (void *)i);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void *run_long(void *unused)
{
	WORK(long_branch, 800000);
	return unused;
}

static void *run_short(void *unused)
{
	WORK(short_branch, 500000);
	return unused;
}

static void branches(void)
{
	pthread_t helper;

	if (knob("inline", 0)) {
		pthread_create(&helper, NULL, run_short, NULL);
		run_long(NULL);
		pthread_join(helper, NULL);
	} else {
		in_threads(run_long, run_short, 2);
	}
	WORK(finish, 200000);
}

static void *go_round(void *unused)
{
	for (long i = knob("rounds", 100); i--;) {
		WORK(outside, 6000);
		pthread_mutex_lock(&mutex);
		WORK(inside, 3000);
		pthread_mutex_unlock(&mutex);
	}
	return unused;
}

static void pass_item(long change, long limit, pthread_cond_t *wait, pthread_cond_t *wake)
{
	pthread_mutex_lock(&mutex);
	while (queued == limit)
		pthread_cond_wait(wait, &mutex);
	queued += change;
	pthread_cond_signal(wake);
	pthread_mutex_unlock(&mutex);
}

static void *producer(void *unused)
{
	for (long i = knob("items", 300); i--;) {
		WORK(produce, 2000);
		pass_item(1, knob("capacity", 8), &not_full, &not_empty);
	}
	return unused;
}

static void *consumer(void *unused)
{
	for (long i = knob("items", 300) / knob("consumers", 1); i--;) {
		pass_item(-1, 0, &not_empty, &not_full);
		WORK(consume, 3500);
	}
	return unused;
}

static void stage(void)
{
	static char block[BLOCK_BYTES];

	for (long i = knob("blocks", 300); i--;) {
		if (!knob("first", 0) && fread(block, sizeof(block), 1, stdin) != 1)
			errx(1, "the pipeline ended early");
		WORK(encode, 0);
		WORK(compress, 0);
		MUST(write(STDOUT_FILENO, block, sizeof(block)));
	}
}

static void *take_tasks(void *number)
{
	pthread_setname_np(pthread_self(), number ? "worker-2" : "worker-1");
	while (__atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED) < knob("tasks", 200))
		task(knob("task", 8000) + (number ? 0 : knob("lag", 0)));
	return NULL;
}

int main(int argc, char **argv)
{
	const char *shape = argc > 1 ? argv[1] : "";

	knob_words = argv;
	if (!strcmp(shape, "branches"))
		branches();
	else if (!strcmp(shape, "lock"))
		in_threads(go_round, go_round, knob("threads", 2));
	else if (!strcmp(shape, "queue"))
		in_threads(producer, consumer, 1 + knob("consumers", 1));
	else if (!strcmp(shape, "stage"))
		stage();
	else if (!strcmp(shape, "pool"))
		in_threads(take_tasks, take_tasks, 2);
	else if (!strcmp(shape, "step"))
		WORK(compile, 0);
	else
		errx(2, "branches, lock, queue, stage, pool or step?");
	return 0;
}

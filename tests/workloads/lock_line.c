// SPDX-License-Identifier: GPL-2.0-only
/* lock_line COUNT   that many threads all wait for one lock, and then hold it in turn. */
#include <pthread.h>
#include <stdatomic.h>

#include "timing.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long arrived;

static __attribute__((noinline, noclone)) void take_turn(void)
{
	arrived++;
	pthread_mutex_lock(&lock);
	spin_for(MS / 50);
	pthread_mutex_unlock(&lock);
}

static void *caller(void *unused)
{
	take_turn();
	return unused;
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t *threads = count > 0 ? calloc(count, sizeof(*threads)) : NULL;
	pthread_attr_t small;

	if (!threads)
		errx(2, "how many threads?");
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	pthread_mutex_lock(&lock);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], &small, caller, NULL))
			errx(1, "cannot start thread %ld", i);
	while (arrived < count)
		sleep_for(MS);
	pthread_mutex_unlock(&lock);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * short_threads COUNT [chain]: starts threads that end at once, one after another.
 * In a chain each starts the next, and only the last wakes the main thread.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

static sem_t chain_ended;
static long left;

static void *nothing(void *unused)
{
	return unused;
}

static void *pass_on(void *unused)
{
	pthread_t next;

	if (!left--)
		sem_post(&chain_ended);
	else if (pthread_create(&next, NULL, pass_on, NULL) || pthread_detach(next))
		exit(1);
	return unused;
}

int main(int argc, char **argv)
{
	left = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	if (argc > 2) {
		sem_init(&chain_ended, 0, 0);
		pass_on(NULL);
		return sem_wait(&chain_ended);
	}
	for (; left > 0; left--) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, nothing, NULL) || pthread_join(thread, NULL))
			return 1;
	}
	return 0;
}

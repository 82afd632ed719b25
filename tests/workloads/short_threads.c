// SPDX-License-Identifier: GPL-2.0-only
/* Starts threads that end at once, one after another. */
#include <pthread.h>
#include <stdlib.h>

static void *nothing(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1; count > 0; count--) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, nothing, NULL) || pthread_join(thread, NULL))
			return 1;
	}
	return 0;
}

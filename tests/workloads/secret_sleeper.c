// SPDX-License-Identifier: GPL-2.0-only
/* Sleeps in two threads, with a secret on each stack and no frame pointers. */
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define NAMED __attribute__((noipa))

static volatile int sink;

static NAMED void waits_for_reply(char *secret)
{
	sink = poll(NULL, 0, 30) + secret[0];
}

static NAMED void *handles_request(void *unused)
{
	char secret[2000];

	memset(secret, 'S', sizeof(secret));
	for (int i = 0; i < 5; i++)
		waits_for_reply(secret);
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, handles_request, NULL);
	pthread_join(thread, NULL);
	handles_request(NULL);
	return 0;
}

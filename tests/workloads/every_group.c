// SPDX-License-Identifier: GPL-2.0-only
/* Causes events of all five groups, and prints what a trace should say of them. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGE 777

static char buffer[65536];

static int exchange(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &size) ||
	    connect(client, (void *)&address, size) || write(client, buffer, MESSAGE) != MESSAGE ||
	    read(accept(listener, NULL, NULL), buffer, MESSAGE) != MESSAGE)
		return 1;
	printf("port=%d message=%d\n", ntohs(address.sin_port), MESSAGE);
	return 0;
}

int main(int argc, char **argv)
{
	int file = argc > 1 ? open(argv[1], O_WRONLY | O_CREAT, 0600) : -1;

	if (write(file, buffer, sizeof(buffer)) != sizeof(buffer) || fsync(file) || exchange())
		return 1;
	prctl(PR_SET_NAME, "renamed");
	/* Several, since on a stalled machine a timer can expire before its thread has left the CPU. */
	for (int i = 0; i < 3; i++)
		usleep(10000);
	printf("pid=%d missing=%d\n", getpid(), access("/no/such/file", F_OK));
	return 7;
}

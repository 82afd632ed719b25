// SPDX-License-Identifier: GPL-2.0-only
/* Does a known amount of I/O: "int80", "fsync FILE" or "tcp". */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS 20
#define BLOCK 16384
#define REQUEST 100
#define REPLY 900

static char buffer[BLOCK];

/* For a 64-bit program these two numbers would mean writev and semget. */
static void call_int80(void)
{
#ifdef __x86_64__
	static const long getpid_and_getppid[] = { 20, 64 };

	for (int i = 0; i < 2 * ROUNDS; i++) {
		long result = getpid_and_getppid[i % 2];

		__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	}
#endif
}

static void write_and_sync(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0600);

	for (int i = 0; i < ROUNDS; i++)
		if (write(fd, buffer, BLOCK) != BLOCK || fsync(fd))
			err(1, "%s", path);
	printf("bytes=%d\n", ROUNDS * BLOCK);
}

static void send_bytes(int fd, int size)
{
	if (write(fd, buffer, size) != size)
		err(1, "write");
}

static void receive_bytes(int fd, int size)
{
	if (recv(fd, buffer, 1, MSG_PEEK) != 1 || recv(fd, buffer, size, MSG_WAITALL) != size)
		err(1, "recv");
}

static void converse(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd;
	socklen_t size = sizeof(address);

	if (listener < 0 || bind(listener, &address, size) || listen(listener, 1) ||
	    getsockname(listener, &address, &size))
		err(1, "listen");
	if (!fork()) {
		fd = accept(listener, NULL, NULL);
		for (int i = 0; i < ROUNDS; i++) {
			receive_bytes(fd, REQUEST);
			send_bytes(fd, REPLY);
		}
		_exit(0);
	}
	fd = socket(AF_INET, SOCK_STREAM, 0);
	if (fd < 0 || connect(fd, &address, size))
		err(1, "connect");
	for (int i = 0; i < ROUNDS; i++) {
		send_bytes(fd, REQUEST);
		receive_bytes(fd, REPLY);
	}
	wait(NULL);
	printf("port=%d sent=%d received=%d\n", ntohs(address.sin_port), ROUNDS * REQUEST,
	       ROUNDS * REPLY);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "int80"))
		call_int80();
	else if (argc == 3 && !strcmp(argv[1], "fsync"))
		write_and_sync(argv[2]);
	else if (argc == 2 && !strcmp(argv[1], "tcp"))
		converse();
	else
		errx(2, "usage: io_truth int80 | fsync FILE | tcp");
	printf("pid=%d rounds=%d\n", getpid(), ROUNDS);
	return 0;
}

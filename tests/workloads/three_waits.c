// SPDX-License-Identifier: GPL-2.0-only
/*
 * For other tracers to record. It waits for a child that sleeps and answers
 * through a pipe, for one that sleeps and answers over loopback TCP, and for a
 * disk. Each sleep starts only once the parent is seen to be waiting.
 *
 * usage: three_waits BLOCK-DEVICE
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SLEEP_NS 100000000
#define NR_MARKS 37
#define NR_WRITES 5
#define BLOCK 4096

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int is_in_read(pid_t pid)
{
	char path[64];
	int number = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/syscall", pid);
	file = fopen(path, "r");
	if (!file)
		err(1, "%s", path);
	if (fscanf(file, "%d", &number) != 1)
		number = -1;
	fclose(file);
	return number == SYS_read;
}

static void wait_for_child(const char *name, int read_fd, int write_fd)
{
	long long slept;
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_NAME, name);
		while (!is_in_read(getppid()))
			sched_yield();
		slept = now_ns();
		nanosleep(&(struct timespec){ .tv_nsec = SLEEP_NS }, NULL);
		slept = now_ns() - slept;
		_exit(write(write_fd, &slept, sizeof(slept)) != sizeof(slept));
	}
	if (read(read_fd, &slept, sizeof(slept)) != sizeof(slept))
		err(1, "read");
	waitpid(child, NULL, 0);
	printf("%.4s_tid=%d %.4s_slept_ns=%lld\n", name, child, name, slept);
}

static void connect_over_loopback(int ends[2])
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr *generic = (struct sockaddr *)&address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, generic, size) || listen(listener, 1) ||
	    getsockname(listener, generic, &size) || connect(ends[0], generic, size))
		err(1, "loopback");
	ends[1] = accept(listener, generic, &size);
	printf("client_port=%d\n", ntohs(address.sin_port));
}

int main(int argc, char **argv)
{
	static char block[BLOCK] __attribute__((aligned(BLOCK)));
	int disk = argc > 1 ? open(argv[1], O_WRONLY | O_DIRECT) : -1, ends[2];

	if (disk < 0 || pipe(ends))
		err(1, "usage: three_waits BLOCK-DEVICE");
	for (int i = 0; i < NR_MARKS; i++)
		syscall(SYS_getpgid, -1);
	wait_for_child("pipe a-1 \xc3\xa9", ends[0], ends[1]);
	connect_over_loopback(ends);
	wait_for_child("sock [0] b:2", ends[0], ends[1]);
	for (int i = 0; i < NR_WRITES; i++)
		if (write(disk, block, BLOCK) != BLOCK || fdatasync(disk))
			err(1, "%s", argv[1]);
	printf("tid=%d marks=%d written=%d\n", getpid(), NR_MARKS, NR_WRITES * BLOCK);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Does what each line on its standard input says, then prints "done<N>=1" for the Nth line.
 * Its getppid() calls are the only ones that it makes, so tests can count them.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void make_syscalls(long count)
{
	while (count-- > 0)
		syscall(SYS_getppid);
}

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

__attribute__((noipa)) static void request(long ms)
{
	long start = now_ns();

	if (ms)
		usleep(ms * 1000);
	printf("request_ns=%ld\n", now_ns() - start);
}

static void in_child(long count)
{
	pid_t child = fork();

	if (!child) {
		make_syscalls(count);
		_exit(0);
	}
	waitpid(child, NULL, 0);
	printf("child=%d\n", child);
}

int main(void)
{
	char line[256];

	setlinebuf(stdout);
	printf("pid=%d\n", getpid());
	for (int done = 1; fgets(line, sizeof(line), stdin); done++) {
		char *argument = line + strcspn(line, " \n");
		long number = strtol(argument, NULL, 10);

		*argument++ = '\0';
		argument[strcspn(argument, "\n")] = '\0';
		if (!strcmp(line, "syscalls"))
			make_syscalls(number);
		else if (!strcmp(line, "child"))
			in_child(number);
		else if (!strcmp(line, "request"))
			request(number);
		else if (!strcmp(line, "open"))
			printf("fd=%d\n", open(argument, O_RDONLY));
		else
			return (int)number;
		printf("done%d=1\n", done);
	}
	return 0;
}

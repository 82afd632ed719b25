// SPDX-License-Identifier: GPL-2.0-only
/* Calls getppid() flat out, and prints what one call took of its own CPU time. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	double start = cpu_ns();

	for (long i = 0; i < calls; i++)
		syscall(SYS_getppid);
	printf("%.1f\n", (cpu_ns() - start) / (double)calls);
	return 0;
}

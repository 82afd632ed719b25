// SPDX-License-Identifier: GPL-2.0-only
/* Runs its arguments under ptrace, passes every signal on, and fails unless they succeed. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "truth.h"

int main(int argc, char **argv)
{
	pid_t child = fork();
	int status;

	if (!child) {
		CHECK(argc > 1 && !ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		execv(argv[1], argv + 1);
		_exit(1);
	}
	printf("child=%d\n", child);
	fflush(stdout);
	/* The first stop is the exec's. */
	for (int stops = 0; waitpid(child, &status, 0) == child && WIFSTOPPED(status); stops++)
		CHECK(!ptrace(PTRACE_CONT, child, NULL, stops ? (long)WSTOPSIG(status) : 0L));
	return status != 0;
}

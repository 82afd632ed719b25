// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linked with a program, whose main() then waits for the end of the input. The Nth line
 * before that is answered with "probed<N>=", the bytes of its code that are not as they began.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const char __executable_start[], etext[];

__attribute__((constructor)) static void watch_code(void)
{
	const volatile char *code = __executable_start;
	size_t size = (size_t)etext - (size_t)__executable_start;
	char *before = malloc(size), line[16];

	memcpy(before, __executable_start, size);
	setlinebuf(stdout);
	printf("pid=%d\n", getpid());
	for (int number = 1; fgets(line, sizeof(line), stdin); number++) {
		int changed = 0;

		for (size_t at = 0; at < size; at++)
			changed += code[at] != before[at];
		printf("probed%d=%d\n", number, changed);
	}
	free(before);
}

// SPDX-License-Identifier: GPL-2.0-only
/* usage: call_storm ROUNDS. Makes ten short calls a round, four deep, and says how many. */
#include <stdio.h>
#include <stdlib.h>

static volatile unsigned long calls;

#define FUNCTION(name, body)                             \
	static __attribute__((noinline)) void name(void) \
	{                                                \
		body;                                    \
		calls++;                                 \
	}

FUNCTION(hash, )
FUNCTION(compare, )
FUNCTION(copy, )
FUNCTION(look_up, hash(); compare(); compare())
FUNCTION(parse, copy())
FUNCTION(execute, look_up(); copy())
FUNCTION(reply, )
FUNCTION(request, parse(); execute(); reply())

int main(int argc, char **argv)
{
	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--)
		request();
	printf("calls=%lu\n", calls + 1);
	return 0;
}

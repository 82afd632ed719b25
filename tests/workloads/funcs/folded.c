// SPDX-License-Identifier: GPL-2.0-only
/* The linker makes one function of pack() and unpack(). It calls them 2 and 9 times. */
#include "truth.h"

static volatile int total;

#define ADDER(name, amount)           \
	int name(int value);          \
	PROBED int name(int value)    \
	{                             \
		total += (amount);    \
		return value + total; \
	}

ADDER(pack, 1)
ADDER(unpack, 1)
ADDER(distinct, 2)

int main(void)
{
	for (int i = 0; i < 2; i++)
		pack(i);
	for (int i = 0; i < 9; i++)
		unpack(i);
	distinct(0);
	return total != 13;
}

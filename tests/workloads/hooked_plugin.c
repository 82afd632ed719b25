// SPDX-License-Identifier: GPL-2.0-only
/* Two builds of it differ in a name and a frame size, and load at the same address. */
#include <stdlib.h>

#ifndef NAME
#define NAME first_plugin
#define FRAME 200
#endif

static void *volatile kept;

int NAME(void)
{
	volatile char frame[FRAME];

	frame[0] = 1;
	kept = malloc(FRAME);
	return frame[0];
}

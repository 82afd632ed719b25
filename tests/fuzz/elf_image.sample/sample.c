// SPDX-License-Identifier: GPL-2.0-only
/* A little of all that the collector reads from an ELF file. It is never run. */
#include <wakeline/probe.h>

typedef enum {
	SMALL,
	LARGE
} size_class;

int usleep(unsigned int microseconds);
void fail(void) __attribute__((cold));
int chosen(size_class size, const char *text, double scale) __attribute__((ifunc("choose")));
int mangled(int n) __asm__("_ZN3app3BoxIiE3getEPFvRKS1_E");
int rusty(int n) __asm__("_RINvCs1234_7mycrate3fooFG_RL0_hEuEB2_");

int counter;

static inline int twice(int n)
{
	return usleep(n) + usleep(n + 1);
}

static int plain(size_class size, const char *text, double scale)
{
	WAKELINE_INSTANT(sample, call, INFO, (text, text), (count, counter));
	if (size == LARGE)
		fail();
	return twice(*text) * (int)scale;
}

__attribute__((used)) static __typeof__(&plain) choose(void)
{
	return plain;
}

int mangled(int n)
{
	char room[n] __attribute__((aligned(64)));

	return usleep((unsigned long)room);
}

int rusty(int n)
{
	return mangled(n + 1);
}

/* Go's table: its header, one row and the end, the row's record, and the name. */
__asm__(".pushsection .go.buildinfo, \"a\"; .byte 0; .popsection\n"
	".pushsection .gopclntab, \"a\"\n"
	".long 0xfffffff1, 0x08010000; .quad 1, 0, 0, 96, 0, 0, 0, 72\n"
	".long 0, 16, 32, 0, 0, 0; .asciz \"runtime.morestack\"\n"
	".popsection");

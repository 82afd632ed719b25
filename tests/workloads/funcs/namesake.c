// SPDX-License-Identifier: GPL-2.0-only
/* flow.c has a static function of the same name. */

int call_other_namesake(int value);

static __attribute__((noinline, used)) int namesake(int value)
{
	__asm__ volatile("" : "+r"(value));
	return value + 2;
}

int call_other_namesake(int value)
{
	return namesake(value) * 3;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* For programs whose arguments are NAME=NUMBER words, each of which sets how much of something they do. */
#ifndef WORKLOADS_KNOBS_H
#define WORKLOADS_KNOBS_H

#include "timing.h"

#define US 1000L

static char **knob_words;

static inline long knob(const char *name, long usual)
{
	for (char **word = knob_words; *word; word++)
		if (!strncmp(*word, name, strlen(name)) && (*word)[strlen(name)] == '=')
			usual = strtol(*word + strlen(name) + 1, NULL, 10);
	return usual;
}

/*
 * A function that takes this much CPU time, however the machine is loaded. It is all on one line of
 * source, by which a profiler of lines can know it.
 */
#define DEFINE_WORK(name)                                                            \
	static __attribute__((noipa)) void name(long us)                             \
	{                                                                            \
		long end = clock_now(CLOCK_THREAD_CPUTIME_ID) + us * US;             \
		while (clock_now(CLOCK_THREAD_CPUTIME_ID) < end)                     \
			for (unsigned long i = 0, x = 1; i < 40000; i++, x *= x + 3) \
				__asm__ volatile("" : "+r"(x));                      \
	}

#endif

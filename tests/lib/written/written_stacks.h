/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stacks for written-out schedules, outermost first: "main > parse@libxml.so > read@libc.so.6".
 * A frame is in /bin/app unless it says "@binary", "@kernel", "@file.py" or "@jit". It may have
 * a line, as in "parse:12", and "0x40" has no name. A first frame of "..." means truncated.
 */
#ifndef TESTS_WRITTEN_STACKS_H
#define TESTS_WRITTEN_STACKS_H

#include "written/schedule.h"

#define SAMPLE_PERIOD_US 1000

/* One in the middle of each period in this span. */
void schedule_samples(struct schedule *s, u64 from, u64 to, u32 tid, const char *frames);
void schedule_wait_stack(struct schedule *s, u64 time, u32 tid, const char *frames);
/* Defines a stack of user frames, and returns its id. */
u64 schedule_stack(struct schedule *s, const char *frames);

#endif

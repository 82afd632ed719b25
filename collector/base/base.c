// SPDX-License-Identifier: GPL-2.0-only
#include "base/base.h"

#include <stdio.h>
#include <time.h>

#include "base/progress.h"
#include "base/text.h"

void remark(const char *format, ...)
{
	g_autofree char *message = FORMATTED(format);
	g_autofree char *safe = text_printable(message);

	progress_hide();
	fprintf(stderr, "%s\n", safe);
}

static u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

u64 monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

u64 thread_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

u64 realtime_ns(void)
{
	return clock_ns(CLOCK_REALTIME);
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* Pairs the entries and exits of interrupts, softirqs and timer handlers. */
#ifndef ANALYSIS_SCHED_INTERRUPTS_H
#define ANALYSIS_SCHED_INTERRUPTS_H

#include "trace/catalog.h"

struct interrupt {
	u16 host;
	u16 cpu;
	bool is_soft;
	bool nested; /* it came during another */
	const char *name; /* lives as long as the catalog; equal names have equal addresses */
	u64 start;
	u64 end;
	u64 own_ns; /* without those nested inside it */
};

struct interrupts;

/* ended() is not told of those before a window, nor of one whose entry or exit is missing. */
struct interrupts *interrupts_create(struct catalog *catalog,
				     void (*ended)(void *context,
						   const struct interrupt *interrupt),
				     void *context);
void interrupts_destroy(struct interrupts *interrupts);

/* It wants the irq group, sched_switch and lost, and ignores other events. */
void interrupts_feed(struct interrupts *interrupts, const struct event *ev);

#endif

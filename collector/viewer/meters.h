/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps, by time, what the analyses only add up: interrupts, transfers and heap use. */
#ifndef VIEWER_METERS_H
#define VIEWER_METERS_H

#include "analysis/timeline.h"

/* With those that interrupted it in turn. */
struct interrupt_span {
	u64 start;
	u64 end;
	const char *name;
	u64 is_soft;
};

struct transfer {
	u64 time;
	u32 bytes;
	u32 is_outward; /* written or sent */
};

struct heap_level {
	u64 time;
	u64 bytes;
};

/* A disk or a network interface. */
struct meter {
	u16 host;
	bool is_disk;
	const char *name;
	struct series *transfers;
};

struct meters;

/* Joins the timeline's pass. */
struct meters *meters_create(struct timeline *timeline);
void meters_destroy(struct meters *meters);

/* Each gives NULL if there is none. */
const struct meter *meters_get(const struct meters *meters, u32 index);
struct series *meters_interrupts(const struct meters *meters, u16 host, u32 cpu);
struct series *meters_heap(const struct meters *meters, const struct thread *thread);

#endif

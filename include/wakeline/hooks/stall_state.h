/* SPDX-License-Identifier: GPL-2.0-only */
/* What the hooks on stalls remember. As in state.h, any value is safe. */
#ifndef WAKELINE_HOOKS_STALL_STATE_H
#define WAKELINE_HOOKS_STALL_STATE_H

#include <wakeline/hooks/state.h>
#include <wakeline/stalls.h>

#define THROTTLE_SLOTS 16384
#define REFILL_SLOTS 256
#define FAULT_SLOTS 4096

/* A thread's latest page fault. It fills a cache line, so that CPUs do not share one. */
struct last_fault {
	u32 tid;
	u32 finished; /* the thread's count of faults as this one began */
	u64 address;
	u64 instruction;
	u64 time; /* 0 if it is one of many */
	u32 minor_told; /* its counts, as far as events have them */
	u32 major_told;
	u32 finished_at_timer;
	u32 rest_of_cache_line[5];
};

/* A CPU's latest timer interrupt that found a chosen thread. */
struct last_timer {
	u64 time;
	u64 stolen;
	u64 tid;
	u64 rest_of_cache_line[5];
};

/* The timer that refills a quota which has run out, and when it last fired. */
struct refill {
	u64 timer;
	u64 time;
};

struct stall_state {
	struct last_fault faults[FAULT_SLOTS];
	struct last_timer timers[CPU_SLOTS];
	struct refill refills[REFILL_SLOTS];
	u32 throttles_seen[THROTTLE_SLOTS];
} __attribute__((aligned(64)));

#endif

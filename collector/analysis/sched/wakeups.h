/* SPDX-License-Identifier: GPL-2.0-only */
/* What a wake-up says about the sleep that it ends. */
#ifndef ANALYSIS_SCHED_WAKEUPS_H
#define ANALYSIS_SCHED_WAKEUPS_H

#include "analysis/sched/states.h"

struct wakeup {
	u64 time;
	u64 request;
	enum state state;
	u32 flags; /* INTERVAL_* */
	u32 waker;
	bool by_kernel;
};

/* after_packet: the waking thread is the last that received a packet on its CPU. */
struct wakeup wakeup_of(struct catalog *catalog, const struct event *ev, bool after_packet);

/* The same wake-up, of a sleeper that said that it was waiting for I/O. */
struct wakeup wakeup_from_io(const struct wakeup *wakeup);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Measures how much probes slow the threads that hit them. For the thread that drains. */
#ifndef CAPTURE_UPROBES_SLOWDOWN_H
#define CAPTURE_UPROBES_SLOWDOWN_H

#include "capture/capture.h"
#include "capture/uprobes/uprobes.h"

/* It needs a tick this often. */
#define SLOWDOWN_TICK_NS (100 * NSEC_PER_MSEC)

struct slowdown;

struct site_cost {
	u32 id;
	double share; /* of the time that the slowed threads spend in probes */
};

struct overrun {
	double factor; /* they run at least so many times slower */
	double excess; /* the share that has to go */
	GArray *sites; /* struct site_cost; the caller frees it */
};

struct slowdown *slowdown_create(struct capture *capture);
void slowdown_destroy(struct slowdown *slowdown);
void slowdown_hit(struct slowdown *slowdown, const struct uprobe_hit *hit, u32 id,
		  const struct uprobe_set_config *set);
/* True, with the overrun, when some thread has turned out to be more than limit times slower. */
bool slowdown_tick(struct slowdown *slowdown, u64 now, double limit, struct overrun *overrun);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What a probe costs on this machine, measured on a few bytes of our own. */
#ifndef CAPTURE_PROBES_COST_H
#define CAPTURE_PROBES_COST_H

#include "base/base.h"

/* Nanoseconds a hit, without the writing of its record; 0 if they could not be measured. */
struct probe_costs {
	u32 emulated;
	u32 stepped;
	u32 uretprobe; /* on top of its entry */
};

struct cost_meter;

/* Measures in the background. */
struct cost_meter *cost_meter_create(void);
void cost_meter_destroy(struct cost_meter *meter);
/* Waits for the result. */
const struct probe_costs *cost_meter_read(struct cost_meter *meter);

#endif

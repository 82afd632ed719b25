/* SPDX-License-Identifier: GPL-2.0-only */
/* CPU use and interrupts on stdout. */
#ifndef OUTPUT_SYSTEM_CPUS_H
#define OUTPUT_SYSTEM_CPUS_H

#include "analysis/sched/cpu_stats.h"

void cpus_print(const struct cpu_stats *stats, struct catalog *catalog, bool all);
void cpus_print_json(const struct cpu_stats *stats);

#endif

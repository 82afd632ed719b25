/* SPDX-License-Identifier: GPL-2.0-only */
/* How each CPU's time was spent. */
#ifndef ANALYSIS_SCHED_CPU_STATS_H
#define ANALYSIS_SCHED_CPU_STATS_H

#include "analysis/stats/histogram.h"
#include "analysis/thread_filter.h"
#include "analysis/stats/trend.h"
#include "trace/trace.h"

enum cpu_use {
	CPU_USE_BUSY, /* by a traced thread that the filter lets through */
	CPU_USE_OTHER, /* last seen with another thread */
	CPU_USE_IDLE,
	CPU_USE_UNKNOWN,
	NR_CPU_USES
};

struct cpu_row {
	u16 host;
	u16 cpu;
	u64 ns[NR_CPU_USES]; /* these sum to the length */
	/* Part of the above: interrupts run in whatever thread has the CPU. */
	u64 irq_ns;
	u64 softirq_ns;
	u64 switches;
	struct trend busy;
	struct histogram run_queue_delay;

	/* All 0 where the machine does not report its frequency. */
	u64 min_khz;
	u64 mean_khz;
	u64 max_khz;
};

/* On all CPUs of a host; without the time of the interrupts that nest inside it. */
struct interrupt_row {
	u16 host;
	bool is_soft;
	const char *name;
	struct histogram time;
};

struct cpu_stats {
	u64 length;
	GPtrArray *cpus; /* struct cpu_row, by host and number */
	GPtrArray *interrupts; /* struct interrupt_row, most time first */
	struct histogram run_queue_delay; /* of all CPUs */
};

/* Reads the trace to its end. */
int cpu_stats_create(struct trace *trace, struct thread_filter filter, struct cpu_stats **stats);
void cpu_stats_destroy(struct cpu_stats *stats);

#endif

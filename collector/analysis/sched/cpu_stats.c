// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sums who held each CPU. What no holder accounts for is unknown, so the parts add up:
 *
 *   CPU 0   |-- app 40 --|-- idle 30 --|-- lost 10 --|-- not recorded 20 --|
 *           busy 40, idle 30, other 20, unknown 10: the trace's 100
 */
#include "analysis/sched/cpu_stats.h"

#include <stdlib.h>

#include "analysis/sched/interrupts.h"
#include "analysis/sched/states.h"
#include "base/ranking.h"
#include "trace/schema.h"

#define MAX_ROWS 65536

struct tracked_cpu {
	struct cpu_row row;
	u64 khz;
	u64 khz_since;
	u64 khz_known_ns;
	double khz_ns;
};

struct pass {
	struct cpu_stats *stats;
	struct trace *trace;
	struct thread_filter filter;
	struct tracked_cpu **cpus[MAX_HOSTS];
	GHashTable *interrupts;
};

static void cpu_destroy(void *pointer)
{
	struct cpu_row *row = pointer;

	histogram_release(&row->run_queue_delay);
	g_free(row);
}

static void interrupt_destroy(void *pointer)
{
	struct interrupt_row *row = pointer;

	histogram_release(&row->time);
	g_free(row);
}

void cpu_stats_destroy(struct cpu_stats *stats)
{
	if (!stats)
		return;
	g_ptr_array_unref(stats->cpus);
	g_ptr_array_unref(stats->interrupts);
	histogram_release(&stats->run_queue_delay);
	g_free(stats);
}

static struct tracked_cpu *cpu_of(struct pass *pass, u16 host, u64 number)
{
	struct tracked_cpu **cpu;

	if (number >= MAX_CPUS)
		return NULL;
	if (unlikely(!pass->cpus[host]))
		pass->cpus[host] = g_new0(struct tracked_cpu *, MAX_CPUS);
	cpu = &pass->cpus[host][number];
	if (unlikely(!*cpu) && pass->stats->cpus->len < MAX_ROWS) {
		*cpu = g_new0(struct tracked_cpu, 1);
		(*cpu)->row.host = host;
		(*cpu)->row.cpu = number;
		g_ptr_array_add(pass->stats->cpus, *cpu);
	}
	return *cpu;
}

static void on_occupancy(void *context, u16 host, u16 number, const struct occupancy *occupancy)
{
	struct pass *pass = context;
	struct tracked_cpu *cpu = cpu_of(pass, host, number);
	u64 from = pass->trace->from, start = MAX(occupancy->start, from);
	const struct thread *thread;
	enum cpu_use use = CPU_USE_OTHER;

	if (!cpu || occupancy->thread == NO_INDEX || occupancy->end <= start)
		return;
	thread = pass->trace->catalog->threads->pdata[occupancy->thread];
	if (!thread->tid)
		use = CPU_USE_IDLE;
	else if (thread_is_traced(thread) && thread_filter_wants(&pass->filter, thread))
		use = CPU_USE_BUSY;
	cpu->row.ns[use] += occupancy->end - start;
	if (use == CPU_USE_BUSY)
		trend_add_level(&cpu->row.busy, start - from, occupancy->end - from, 1);
}

static void on_interval(void *context, const struct thread *thread, const struct interval *interval)
{
	struct pass *pass = context;
	struct tracked_cpu *cpu;

	if (interval->state != STATE_RUNNABLE || interval->end <= pass->trace->from ||
	    !thread_filter_wants(&pass->filter, thread))
		return;
	cpu = cpu_of(pass, thread->host, interval->cpu);
	histogram_add(cpu ? &cpu->row.run_queue_delay : &pass->stats->run_queue_delay,
		      interval->end - interval->start);
}

static void set_frequency(struct tracked_cpu *cpu, u64 khz, u64 time)
{
	if (cpu->khz && time > cpu->khz_since) {
		cpu->khz_known_ns += time - cpu->khz_since;
		cpu->khz_ns += (double)cpu->khz * (double)(time - cpu->khz_since);
		cpu->row.min_khz = MIN(cpu->row.min_khz ?: cpu->khz, cpu->khz);
		cpu->row.max_khz = MAX(cpu->row.max_khz, cpu->khz);
		cpu->row.mean_khz = (u64)(cpu->khz_ns / (double)cpu->khz_known_ns);
	}
	cpu->khz = (u32)khz;
	cpu->khz_since = time;
}

static void on_interrupt(void *context, const struct interrupt *interrupt)
{
	struct pass *pass = context;
	/* User addresses leave their top bits free. */
	void *key = INT_KEY(KEY_INT(interrupt->name) ^ (u64)interrupt->host << 56);
	struct interrupt_row *row = g_hash_table_lookup(pass->interrupts, key);
	struct tracked_cpu *cpu = cpu_of(pass, interrupt->host, interrupt->cpu);

	if (!row) {
		row = g_new(struct interrupt_row, 1);
		*row = (struct interrupt_row){ interrupt->host, interrupt->is_soft,
					       interrupt->name };
		g_hash_table_insert(pass->interrupts, key, row);
		g_ptr_array_add(pass->stats->interrupts, row);
	}
	histogram_add(&row->time, interrupt->own_ns);
	if (cpu)
		*(interrupt->is_soft ? &cpu->row.softirq_ns : &cpu->row.irq_ns) +=
			interrupt->own_ns;
}

static void on_event(struct pass *pass, const struct event *ev)
{
	struct tracked_cpu *cpu;

	if (ev->type == WL_EV_SCHED_SWITCH) {
		cpu = cpu_of(pass, ev->host, ev->cpu);
		if (cpu)
			cpu->row.switches += event_counts(ev);
	} else if (ev->type == WL_EV_CPU_FREQUENCY) {
		cpu = cpu_of(pass, ev->host, ev->cpu_frequency.target_cpu);
		if (cpu)
			set_frequency(cpu, ev->cpu_frequency.khz, ev->time);
	}
}

static int by_number(const void *left, const void *right)
{
	const struct cpu_row *a = *(void *const *)left, *b = *(void *const *)right;

	return least_first(a->host, b->host) ?: least_first(a->cpu, b->cpu);
}

static int by_time(const void *left, const void *right)
{
	const struct interrupt_row *a = *(void *const *)left, *b = *(void *const *)right;

	return most_first(a->time.sum, b->time.sum);
}

static void add_silent_cpus(struct pass *pass)
{
	struct catalog *catalog = pass->trace->catalog;

	for (u32 host = 0; host < catalog->nr_hosts; host++) {
		u64 count = strtoull(catalog_property(catalog, host, "cpus") ?: "", NULL, 10);

		for (u64 number = 0; number < MIN(count, MAX_CPUS); number++)
			cpu_of(pass, host, number);
	}
}

static void finish(struct pass *pass, u64 end)
{
	struct cpu_stats *stats = pass->stats;

	add_silent_cpus(pass);
	stats->length = end - pass->trace->from;
	for (guint i = 0; i < stats->cpus->len; i++) {
		struct tracked_cpu *cpu = stats->cpus->pdata[i];
		u64 *ns = cpu->row.ns;

		set_frequency(cpu, 0, end);
		ns[CPU_USE_UNKNOWN] =
			stats->length -
			MIN(stats->length, ns[CPU_USE_BUSY] + ns[CPU_USE_OTHER] + ns[CPU_USE_IDLE]);
		histogram_merge(&stats->run_queue_delay, &cpu->row.run_queue_delay);
	}
	g_ptr_array_sort(stats->cpus, by_number);
	g_ptr_array_sort(stats->interrupts, by_time);
}

int cpu_stats_create(struct trace *trace, struct thread_filter filter, struct cpu_stats **stats)
{
	struct pass pass = { g_new0(struct cpu_stats, 1), trace, filter };
	struct states *states =
		states_create(trace, &(struct states_sink){ on_interval, on_occupancy, &pass });
	struct interrupts *interrupts = interrupts_create(trace->catalog, on_interrupt, &pass);
	const struct event *ev;
	int got;

	pass.stats->cpus = g_ptr_array_new_with_free_func(cpu_destroy);
	pass.stats->interrupts = g_ptr_array_new_with_free_func(interrupt_destroy);
	pass.interrupts = g_hash_table_new(NULL, NULL);
	for (int type = 0; type < WL_MAX_TYPES; type++)
		if (!states_read_fields(type) && event_schemas[type].group != WL_GROUP_IRQ)
			trace_skip_fields(trace, type);
	while ((got = trace_next(trace, &ev)) > 0) {
		states_feed(states, ev);
		interrupts_feed(interrupts, ev);
		on_event(&pass, ev);
	}
	states_finish(states, MAX(trace->end, trace->from));
	finish(&pass, MAX(trace->end, trace->from));

	interrupts_destroy(interrupts);
	states_destroy(states);
	g_hash_table_unref(pass.interrupts);
	for (int host = 0; host < MAX_HOSTS; host++)
		g_free(pass.cpus[host]);
	if (got)
		cpu_stats_destroy(pass.stats);
	else
		*stats = pass.stats;
	return got;
}

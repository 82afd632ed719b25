// SPDX-License-Identifier: GPL-2.0-only
#include "output/system/cpus.h"

#include "base/units.h"
#include "output/system/views.h"

static void table_share(struct table *table, u64 ns, u64 length)
{
	table_cell(table, ns ? "%.1f%%" : "-", 100 * (double)ns / (double)MAX(length, 1));
}

static void table_cpu(struct table *table, struct catalog *catalog, const struct cpu_row *row)
{
	g_autofree char *name = on_host(catalog, row->host, format_count(row->cpu).text);

	table_cell(table, "%s", name);
}

static void print_use(const struct cpu_stats *stats, struct catalog *catalog)
{
	struct table *table = table_create(">cpu", ">busy", ">other", ">idle", ">unknown", ">irq",
					   ">softirq", "busy over time", NULL);

	for (guint i = 0; i < stats->cpus->len; i++) {
		const struct cpu_row *row = stats->cpus->pdata[i];

		table_cpu(table, catalog, row);
		for (int use = 0; use < NR_CPU_USES; use++)
			table_share(table, row->ns[use], stats->length);
		table_share(table, row->irq_ns, stats->length);
		table_share(table, row->softirq_ns, stats->length);
		table_trend(table, &row->busy, stats->length, 1);
	}
	table_print(table);
	if (!g_strcmp0(catalog_property(catalog, 0, "scope"), "chosen"))
		puts("other: processes that were not recorded, or idle after them; -a tells which");
}

static void print_delays(const struct cpu_stats *stats, struct catalog *catalog)
{
	struct table *table = table_create(">cpu", ">switches", ">run-queue delay", ">median",
					   ">p99", ">max", "frequency", NULL);

	for (guint i = 0; i < stats->cpus->len; i++) {
		const struct cpu_row *row = stats->cpus->pdata[i];

		table_cpu(table, catalog, row);
		table_count(table, row->switches);
		table_duration(table, row->run_queue_delay.sum);
		table_percentiles(table, &row->run_queue_delay);
		table_duration(table, row->run_queue_delay.max);
		table_cell(table, row->max_khz ? "%.2f GHz, from %.2f to %.2f" : "not reported",
			   (double)row->mean_khz / 1e6, (double)row->min_khz / 1e6,
			   (double)row->max_khz / 1e6);
	}
	table_print(table);
}

static void print_interrupts(const struct cpu_stats *stats, struct catalog *catalog, bool all)
{
	struct table *table = table_create("interrupt", "kind", ">count", ">time", ">median",
					   ">p99", ">max", NULL);
	size_t shown = all ? stats->interrupts->len : MIN(stats->interrupts->len, TOP_ROWS);

	for (size_t i = 0; i < shown; i++) {
		const struct interrupt_row *row = stats->interrupts->pdata[i];
		g_autofree char *name = on_host(catalog, row->host, row->name);

		table_cell(table, "%s", name);
		table_cell(table, row->is_soft ? "soft" : "hard");
		table_count(table, row->time.count);
		table_duration(table, row->time.sum);
		table_percentiles(table, &row->time);
		table_duration(table, row->time.max);
	}
	table_print_top(table, shown, stats->interrupts->len);
}

void cpus_print(const struct cpu_stats *stats, struct catalog *catalog, bool all)
{
	printf("%u CPU%s over %s\n\n", stats->cpus->len, stats->cpus->len == 1 ? "" : "s",
	       DURATION(stats->length));
	print_use(stats, catalog);
	putchar('\n');
	print_delays(stats, catalog);
	if (stats->interrupts->len) {
		putchar('\n');
		print_interrupts(stats, catalog, all);
	}
}

static void put_cpu(struct json *json, const struct cpu_row *row, u64 length)
{
	static const char *const uses[] = { "busy_ns", "other_ns", "idle_ns", "unknown_ns" };

	json_begin_object(json, NULL);
	json_put_uint(json, "host", row->host);
	json_put_uint(json, "cpu", row->cpu);
	for (int use = 0; use < NR_CPU_USES; use++)
		json_put_uint(json, uses[use], row->ns[use]);
	json_put_uint(json, "irq_ns", row->irq_ns);
	json_put_uint(json, "softirq_ns", row->softirq_ns);
	json_put_uint(json, "switches", row->switches);
	json_put_uint(json, "min_khz", row->min_khz);
	json_put_uint(json, "mean_khz", row->mean_khz);
	json_put_uint(json, "max_khz", row->max_khz);
	json_put_histogram(json, "run_queue_delay", &row->run_queue_delay);
	json_put_trend(json, "busy", &row->busy, length, 1);
	json_end_object(json);
}

static void put_interrupt(struct json *json, const struct interrupt_row *row)
{
	json_begin_object(json, NULL);
	json_put_uint(json, "host", row->host);
	json_put_string(json, "name", row->name);
	json_put_string(json, "kind", row->is_soft ? "soft" : "hard");
	json_put_uint(json, "count", row->time.count);
	json_put_uint(json, "wall_ns", row->time.sum);
	json_put_histogram(json, "latency", &row->time);
	json_end_object(json);
}

void cpus_print_json(const struct cpu_stats *stats)
{
	struct json *json = json_begin_answer();

	json_put_uint(json, "duration_ns", stats->length);
	json_begin_array(json, "cpus");
	for (guint i = 0; i < stats->cpus->len; i++)
		put_cpu(json, stats->cpus->pdata[i], stats->length);
	json_end_array(json);
	json_begin_array(json, "interrupts");
	for (guint i = 0; i < stats->interrupts->len; i++)
		put_interrupt(json, stats->interrupts->pdata[i]);
	json_end_array(json);
	json_put_histogram(json, "run_queue_delay", &stats->run_queue_delay);
	json_end_answer(json);
}

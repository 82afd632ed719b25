// SPDX-License-Identifier: GPL-2.0-only
#include "output/system/views.h"

#include <math.h>

#include "base/units.h"
#include "output/labels.h"

char *on_host(struct catalog *catalog, u16 host, const char *name)
{
	if (catalog->nr_hosts == 1)
		return g_strdup(name);
	return g_strdup_printf("%s:%s", host_label(catalog, host), name);
}

void table_process(struct table *table, struct catalog *catalog, const struct thread *thread)
{
	g_autofree char *comm = thread ? on_host(catalog, thread->host, thread->comm) : NULL;

	if (thread && thread->tid != WL_TID_OTHER)
		table_cell(table, "%s/%u", comm, thread->process->pid);
	else
		table_cell(table, "%s", comm ?: "(unknown)");
}

void table_size(struct table *table, u64 bytes)
{
	table_cell(table, "%s", bytes ? SIZE(bytes) : "-");
}

void table_percentiles(struct table *table, const struct histogram *histogram)
{
	table_duration(table, histogram_percentile(histogram, 50));
	table_duration(table, histogram_percentile(histogram, 99));
}

void table_trend(struct table *table, const struct trend *trend, u64 length, double top)
{
	double rates[TREND_POINTS];
	g_autofree char *line = NULL;

	trend_rates(trend, length, rates);
	line = plot_sparkline(rates, TREND_POINTS, top);
	table_cell(table, "%s", line);
}

void table_print_top(struct table *table, size_t shown, size_t total)
{
	table_print(table);
	if (total > shown)
		printf("and %s more; --all lists them\n", COUNT(total - shown));
}

void json_put_process(struct json *json, const struct thread *thread)
{
	if (thread)
		json_put_uint(json, "pid", thread->process->pid);
	else
		json_put_string(json, "pid", NULL);
	json_put_string(json, "comm", thread ? thread->comm : NULL);
}

void json_put_trend(struct json *json, const char *key, const struct trend *trend, u64 length,
		    double scale)
{
	double rates[TREND_POINTS];

	trend_rates(trend, length, rates);
	json_begin_array(json, key);
	for (int i = 0; i < TREND_POINTS; i++)
		json_put_double(json, NULL, round(rates[i] * scale * 1000) / 1000);
	json_end_array(json);
}

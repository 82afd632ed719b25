/* SPDX-License-Identifier: GPL-2.0-only */
/* What the syscalls, io and cpus views share. Callers free the texts. */
#ifndef OUTPUT_SYSTEM_VIEWS_H
#define OUTPUT_SYSTEM_VIEWS_H

#include "analysis/stats/trend.h"
#include "output/format/plot.h"
#include "output/format/table.h"
#include "trace/catalog.h"

/* Text shows this many of a long list, unless asked for all; JSON always has all. */
#define TOP_ROWS 10

/* The name as it is, or behind its host's if there are several. */
char *on_host(struct catalog *catalog, u16 host, const char *name);

/* A cell with the thread's process as "comm/pid"; thread may be NULL. */
void table_process(struct table *table, struct catalog *catalog, const struct thread *thread);
void table_size(struct table *table, u64 bytes); /* "-" for 0 */
/* Two cells: the median and the 99th percentile. */
void table_percentiles(struct table *table, const struct histogram *histogram);
/* top as for plot_sparkline(). */
void table_trend(struct table *table, const struct trend *trend, u64 length, double top);
/* Prints it, followed by a line that counts the rows left out, if any. */
void table_print_top(struct table *table, size_t shown, size_t total);

/* pid and comm; both null for a NULL thread. */
void json_put_process(struct json *json, const struct thread *thread);
/* An array of TREND_POINTS rates, each times the scale. */
void json_put_trend(struct json *json, const char *key, const struct trend *trend, u64 length,
		    double scale);

#endif

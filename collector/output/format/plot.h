/* SPDX-License-Identifier: GPL-2.0-only */
/* Small plots made of block characters. Callers free the text. */
#ifndef OUTPUT_FORMAT_PLOT_H
#define OUTPUT_FORMAT_PLOT_H

#include "analysis/stats/histogram.h"
#include "output/format/json.h"

/* One character for each value; top is the value that fills it, 0 for the largest. */
char *plot_sparkline(const double *values, size_t count, double top);

/* A bar that fills this fraction of the columns, padded to all of them. */
char *plot_bar(double fraction, unsigned int columns);

/* Prints durations on stdout: a row with a count and a bar for each power of two. */
void plot_histogram(const struct histogram *histogram);

/* An object with count, min_ns, mean_ns, p50_ns, p90_ns, p99_ns, max_ns and the same rows. */
void json_put_histogram(struct json *json, const char *key, const struct histogram *histogram);

#endif

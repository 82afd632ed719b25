// SPDX-License-Identifier: GPL-2.0-only
#include "output/format/plot.h"

#include <math.h>

#include "base/units.h"
#include "output/format/table.h"

#define BAR_COLUMNS 40
#define EIGHTHS 8

/* Rounds up, so that a little still shows as more than nothing. */
static unsigned int steps_of(double fraction, unsigned int steps)
{
	return fraction > 0 ? (unsigned int)ceil(MIN(fraction, 1) * steps) : 0;
}

char *plot_sparkline(const double *values, size_t count, double top)
{
	static const char *const heights[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	GString *text = g_string_new(NULL);
	double largest = 0;

	for (size_t i = 0; i < count; i++)
		largest = MAX(largest, values[i]);
	if (top <= 0)
		top = largest > 0 ? largest : 1;
	for (size_t i = 0; i < count; i++)
		g_string_append(text, heights[steps_of(values[i] / top, EIGHTHS)]);
	return g_string_free(text, FALSE);
}

char *plot_bar(double fraction, unsigned int columns)
{
	static const char *const widths[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	unsigned int left = steps_of(fraction, columns * EIGHTHS);
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < columns; i++) {
		g_string_append(text, widths[MIN(left, EIGHTHS)]);
		left -= MIN(left, EIGHTHS);
	}
	return g_string_free(text, FALSE);
}

struct octave {
	u64 from;
	u64 to;
	u64 count;
};

/* Fills in up to 65 of them, from the one with the minimum to the one with the maximum. */
static size_t octaves_of(const struct histogram *histogram, struct octave *octaves)
{
	u64 from = histogram->min ? UINT64_C(1) << (63 - __builtin_clzll(histogram->min)) : 0;
	size_t nr = 0;

	for (u64 below = 0; below < histogram->count; nr++) {
		bool is_last = from > UINT64_MAX / 2;
		u64 to = is_last ? UINT64_MAX : MAX(2 * from, 1);
		u64 total = is_last ? histogram->count : histogram_count_below(histogram, to);

		octaves[nr] = (struct octave){ from, to, total - below };
		below = total;
		from = to;
	}
	return nr;
}

void plot_histogram(const struct histogram *histogram)
{
	struct table *table = table_create(">from", ">below", ">count", "", NULL);
	struct octave octaves[65];
	size_t nr = octaves_of(histogram, octaves);
	u64 most = 1;

	for (size_t i = 0; i < nr; i++)
		most = MAX(most, octaves[i].count);
	for (size_t i = 0; i < nr; i++) {
		g_autofree char *bar =
			plot_bar((double)octaves[i].count / (double)most, BAR_COLUMNS);

		table_cell(table, "%s", DURATION(octaves[i].from));
		table_duration(table, octaves[i].to);
		table_count(table, octaves[i].count);
		table_cell(table, "%s", bar);
	}
	table_print(table);
}

void json_put_histogram(struct json *json, const char *key, const struct histogram *histogram)
{
	struct octave octaves[65];
	size_t nr = octaves_of(histogram, octaves);

	json_begin_object(json, key);
	json_put_uint(json, "count", histogram->count);
	json_put_uint(json, "min_ns", histogram->min);
	json_put_uint(json, "mean_ns", histogram_mean(histogram));
	json_put_uint(json, "p50_ns", histogram_percentile(histogram, 50));
	json_put_uint(json, "p90_ns", histogram_percentile(histogram, 90));
	json_put_uint(json, "p99_ns", histogram_percentile(histogram, 99));
	json_put_uint(json, "max_ns", histogram->max);
	json_begin_array(json, "buckets");
	for (size_t i = 0; i < nr; i++) {
		json_begin_object(json, NULL);
		json_put_uint(json, "from_ns", octaves[i].from);
		json_put_uint(json, "below_ns", octaves[i].to);
		json_put_uint(json, "count", octaves[i].count);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

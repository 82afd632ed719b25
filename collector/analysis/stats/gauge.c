// SPDX-License-Identifier: GPL-2.0-only
/* When a scale runs out of steps, each two become their higher: peaks 1 5 3 2 become 5 3. */
#include "analysis/stats/gauge.h"

#define FIRST_STEP_LENGTH 16

void gauge_scale_init(struct gauge_scale *scale, u32 capacity)
{
	scale->capacity = capacity;
	scale->gauges = g_ptr_array_new_with_free_func(g_free);
	gauge_scale_restart(scale);
}

void gauge_scale_release(struct gauge_scale *scale)
{
	g_ptr_array_unref(scale->gauges);
}

void gauge_scale_restart(struct gauge_scale *scale)
{
	scale->step = 0;
	scale->step_length = FIRST_STEP_LENGTH;
	scale->step_end = FIRST_STEP_LENGTH;
	for (guint i = 0; i < scale->gauges->len; i++) {
		struct gauge *gauge = scale->gauges->pdata[i];

		gauge->step = 0;
		gauge->peaks[0] = gauge->value;
	}
}

struct gauge *gauge_create(struct gauge_scale *scale)
{
	struct gauge *gauge = g_malloc0(sizeof(*gauge) + scale->capacity * sizeof(u64));

	g_ptr_array_add(scale->gauges, gauge);
	return gauge;
}

const u64 *gauge_peaks(struct gauge *gauge, const struct gauge_scale *scale)
{
	while (gauge->step < scale->step)
		gauge->peaks[++gauge->step] = gauge->value;
	return gauge->peaks;
}

static void double_steps(struct gauge_scale *scale)
{
	scale->step = scale->capacity - 1;
	for (guint i = 0; i < scale->gauges->len; i++) {
		struct gauge *gauge = scale->gauges->pdata[i];
		const u64 *peaks = gauge_peaks(gauge, scale);

		for (size_t step = 0; step < scale->capacity / 2; step++)
			gauge->peaks[step] = MAX(peaks[2 * step], peaks[2 * step + 1]);
		gauge->step /= 2;
	}
	scale->step_length *= 2;
}

void gauge_scale_extend(struct gauge_scale *scale, u64 position)
{
	while (position / scale->step_length >= scale->capacity)
		double_steps(scale);
	scale->step = position / scale->step_length;
	scale->step_end = (scale->step + 1) * scale->step_length;
}

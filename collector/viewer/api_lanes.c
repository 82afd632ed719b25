// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lanes at the resolution of the screen. The work and the answer grow with the columns, not
 * with the events in them. Arrays are flat, because there are many numbers:
 *
 *	slices	start, end, name (an index into "names"), style, thread (or -1)
 *	mixes	column, part, thousandths: for columns whose slices are too short to draw
 *	values	two for each column
 */
#include <math.h>

#include "viewer/api.h"
#include "viewer/lane.h"

#define MAX_COLUMNS 4096
#define MAX_LANES 256

struct picture {
	struct json *json;
	u64 from;
	u64 to;
	u64 columns;
	double column_ns;
	GPtrArray *names;
	GHashTable *name_numbers; /* from 1 */
};

/* The totals at one edge of a column, which is also an edge of the next. */
struct sweep {
	struct totals *totals;
	u64 edge; /* plus 1 */
	double before[TOTALS_MAX_PARTS];
};

static u64 edge_time(const struct picture *picture, u64 edge)
{
	return picture->from +
	       (u64)((unsigned __int128)(picture->to - picture->from) * edge / picture->columns);
}

static u64 column_at(const struct picture *picture, u64 time)
{
	u64 column = (u64)((double)(time - picture->from) / picture->column_ns);

	while (edge_time(picture, column + 1) <= time)
		column++;
	return column;
}

/* Adds what falls into the column to amounts. */
static void sweep_column(const struct picture *picture, struct sweep *sweep, u64 column,
			 double *amounts)
{
	u64 slack = (u64)picture->column_ns;

	if (sweep->edge != column + 1)
		totals_until(sweep->totals, edge_time(picture, column), slack, sweep->before);
	for (int part = 0; part < TOTALS_MAX_PARTS; part++)
		amounts[part] -= sweep->before[part];
	totals_until(sweep->totals, edge_time(picture, column + 1), slack, sweep->before);
	for (int part = 0; part < TOTALS_MAX_PARTS; part++)
		amounts[part] += sweep->before[part];
	sweep->edge = column + 2;
}

static void put_slice(struct picture *picture, const struct slice *slice)
{
	u64 name = KEY_INT(g_hash_table_lookup(picture->name_numbers, slice->name));

	if (!name) {
		g_ptr_array_add(picture->names, (void *)slice->name);
		name = picture->names->len;
		g_hash_table_insert(picture->name_numbers, (void *)slice->name, INT_KEY(name));
	}
	json_put_uint(picture->json, NULL, slice->start);
	json_put_uint(picture->json, NULL, slice->end);
	json_put_uint(picture->json, NULL, name - 1);
	json_put_uint(picture->json, NULL, slice->style);
	json_put_int(picture->json, NULL, slice->thread ? (s64)slice->thread->index : -1);
}

/* Holds one slice back, in case the next columns look the same. */
static void add_slice(struct picture *picture, struct slice *held, const struct slice *slice)
{
	if (held->style & SLICE_MERGED && slice && held->end == slice->start &&
	    held->name == slice->name && held->style == slice->style &&
	    held->thread == slice->thread) {
		held->end = slice->end;
		return;
	}
	if (held->name)
		put_slice(picture, held);
	if (slice)
		*held = *slice;
}

static void put_mixes(struct picture *picture, struct totals *totals, const GArray *columns)
{
	struct sweep sweep = { totals };

	json_begin_array(picture->json, "mixes");
	for (guint i = 0; i < columns->len; i++) {
		u64 column = g_array_index(columns, u64, i);
		double ns = (double)(edge_time(picture, column + 1) - edge_time(picture, column));
		double amounts[TOTALS_MAX_PARTS] = {};

		sweep_column(picture, &sweep, column, amounts);
		for (int part = 0; part < TOTALS_MAX_PARTS; part++) {
			if (amounts[part] < 0.5)
				continue;
			json_put_uint(picture->json, NULL, column);
			json_put_uint(picture->json, NULL, part);
			json_put_uint(picture->json, NULL, lround(1000 * amounts[part] / ns));
		}
	}
	json_end_array(picture->json);
}

static void put_slices(struct picture *picture, const struct lane *lane)
{
	g_autoptr(GArray) mixed = g_array_new(FALSE, FALSE, sizeof(u64));
	struct totals *totals = lane_totals(lane);
	struct slice slice, held = {};
	u64 time = picture->from;

	json_begin_array(picture->json, "slices");
	while (time < picture->to && lane_next(lane, time, &slice) && slice.start < picture->to) {
		if ((double)(slice.end - slice.start) < picture->column_ns) {
			u64 column = column_at(picture, MAX(time, slice.start));

			slice.start = MAX(time, edge_time(picture, column));
			slice.end = edge_time(picture, column + 1);
			slice.style |= SLICE_MERGED;
			if (totals)
				g_array_append_val(mixed, column);
		}
		if (!totals || !(slice.style & SLICE_MERGED))
			add_slice(picture, &held, &slice);
		time = MAX(slice.end, time + 1);
	}
	add_slice(picture, &held, NULL);
	json_end_array(picture->json);
	put_mixes(picture, totals, mixed);
}

/* Adds the first two parts, per second, to each column's values. */
static void add_rates(const struct picture *picture, const struct lane *lane, double *values)
{
	struct sweep sweep = { lane_totals(lane) };

	for (u64 column = 0; sweep.totals && column < picture->columns; column++) {
		u64 ns = edge_time(picture, column + 1) - edge_time(picture, column);
		double amounts[TOTALS_MAX_PARTS] = {};

		sweep_column(picture, &sweep, column, amounts);
		for (int part = 0; part < 2; part++)
			values[2 * column + part] += amounts[part] * NSEC_PER_SEC / (double)ns;
	}
}

static void add_load(const struct picture *picture, const struct lane *lane, double *values)
{
	const struct timeline *timeline = lane->model->timeline;
	struct lane cpu = { .model = lane->model, .kind = LANE_CPU };

	for (u32 i = 0; (cpu.series = timeline_cpu(timeline, lane->numbers[0], i)); i++)
		add_rates(picture, &cpu, values);
}

static void add_levels(const struct picture *picture, const struct lane *lane, double *values)
{
	struct heap_level level;

	for (u64 column = 0; column < picture->columns; column++)
		if (series_at(lane->series, edge_time(picture, column + 1), &level))
			values[2 * column] = (double)level.bytes;
}

static void put_values(struct picture *picture, const struct lane *lane)
{
	double *values = g_new0(double, 2 * picture->columns);

	if (lane->kind == LANE_LOAD)
		add_load(picture, lane, values);
	else if (lane->kind == LANE_METER)
		add_rates(picture, lane, values);
	else
		add_levels(picture, lane, values);
	json_begin_array(picture->json, "values");
	for (u64 i = 0; i < 2 * picture->columns; i++)
		json_put_int(picture->json, NULL, llround(values[i]));
	json_end_array(picture->json);
	g_free(values);
}

static int put_lanes(struct picture *picture, struct model *model, const struct params *params)
{
	g_auto(GStrv) names = g_strsplit(params_text(params, "lanes"), ",", -1);
	struct lane lane;

	if (g_strv_length(names) > MAX_LANES)
		return fail(-EINVAL, "ask for at most %d lanes at a time", MAX_LANES);
	json_begin_object(picture->json, "lanes");
	for (char **name = names; *name; name++) {
		int err = lane_open(&lane, model, params, *name);

		if (err)
			return err;
		json_begin_object(picture->json, *name);
		if (lane.kind > LANE_PATH)
			put_values(picture, &lane);
		else
			put_slices(picture, &lane);
		json_end_object(picture->json);
	}
	json_end_object(picture->json);
	return 0;
}

static int answer_lanes(struct model *model, const struct params *params, struct json *json)
{
	g_autoptr(GHashTable) name_numbers = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct picture picture = { .json = json, .names = names, .name_numbers = name_numbers };
	int err = params_span(params, "span", &picture.from, &picture.to) ?:
			  params_number(params, "columns", MAX_COLUMNS, &picture.columns);

	if (err)
		return err;
	picture.columns = MIN(picture.columns, picture.to - picture.from);
	if (!picture.columns)
		return fail(-EINVAL, "a picture needs a span and columns");
	picture.column_ns = (double)(picture.to - picture.from) / (double)picture.columns;
	json_put_uint(json, "from_ns", picture.from);
	json_put_uint(json, "to_ns", picture.to);
	json_put_uint(json, "columns", picture.columns);
	err = put_lanes(&picture, model, params);
	json_begin_array(json, "names");
	for (guint i = 0; i < names->len; i++)
		json_put_string(json, NULL, names->pdata[i]);
	json_end_array(json);
	return err;
}
REGISTER_ENDPOINT(lanes, answer_lanes, false);

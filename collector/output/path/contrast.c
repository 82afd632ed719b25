// SPDX-License-Identifier: GPL-2.0-only
#include "output/path/contrast.h"

#include "base/units.h"
#include "output/format/table.h"
#include "output/format/terminal.h"
#include "output/path/path_lines.h"

#define CONTRAST_ROWS 6

struct row {
	u64 ns[2];
	const char *state;
	char *text;
};

static void row_release(void *object)
{
	g_free(((struct row *)object)->text);
}

static struct catalog *catalog_of(const struct path_bands *bands)
{
	return paths_timeline(bands->tail.summary->paths)->catalog;
}

/* What makes the slower side slower, and last whatever that leaves of both. */
static GArray *rows_of(const struct path_bands *bands, bool first_is_slower)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	struct row rest = { { bands->tail.mean_ns, bands->median.mean_ns }, "" };
	const GArray *contrasts = bands->contrasts;
	int slow = first_is_slower ? 0 : 1;
	u64 least_ns = rest.ns[slow] / 100;

	g_array_set_clear_func(rows, row_release);
	for (guint i = 0; i < MIN(contrasts->len, CONTRAST_ROWS); i++) {
		const struct contrast *contrast = &g_array_index(
			contrasts, struct contrast, first_is_slower ? i : contrasts->len - 1 - i);
		struct row row = { { contrast->ns[0], contrast->ns[1] },
				   state_names[contrast->place.state] };

		if (row.ns[slow] <= row.ns[!slow] + least_ns)
			break;
		row.text = contrast_text(catalog_of(bands), contrast);
		g_array_append_val(rows, row);
		rest.ns[0] -= row.ns[0];
		rest.ns[1] -= row.ns[1];
	}
	rest.text = g_strdup("everything else");
	g_array_append_val(rows, rest);
	return rows;
}

static char *difference_text(const struct row *row)
{
	bool adds = row->ns[0] >= row->ns[1];

	return g_strdup_printf("%c%s", adds ? '+' : '-',
			       DURATION(adds ? row->ns[0] - row->ns[1] : row->ns[1] - row->ns[0]));
}

/* "3 requests, 91.2 ms on average" */
static char *band_text(const struct path_band *band, const char *unit)
{
	return g_strdup_printf("%s %s%s, %s%s", COUNT(band->count), unit,
			       band->count == 1 ? "" : "s", DURATION(band->mean_ns),
			       band->count == 1 ? "" : " on average");
}

static char *tail_title(const struct path_bands *bands, const char *unit)
{
	g_autofree char *tail = band_text(&bands->tail, unit);

	return g_strdup_printf("The slowest 1%% (%s) against the median (%s)", tail,
			       DURATION(bands->median.mean_ns));
}

static char *box_title(const struct path_bands *bands)
{
	g_autofree char *inside = band_text(&bands->tail, "request");
	g_autofree char *rest = band_text(&bands->median, "request");

	if (!bands->median.count)
		return g_strdup_printf("The box (%s) leaves none to contrast it with", inside);
	return g_strdup_printf("The box (%s) against the rest (%s)", inside, rest);
}

/* NULL if there are none. */
static char *long_polls_text(const struct path_bands *bands)
{
	const struct path_band *polls = &bands->apart;
	const struct path_line *line = (void *)polls->summary->lines->data;
	g_autofree char *where = NULL;

	if (!polls->summary->lines->len)
		return NULL;
	where = path_line_text(catalog_of(bands), line);
	return g_strdup_printf("Left out as long polls: %s of about %s, mostly %s: %s",
			       COUNT(polls->count), DURATION(polls->mean_ns),
			       state_names[line->place.state], where);
}

/* NULL if every path was walked. */
static char *estimate_text(u64 walked, u64 count)
{
	return walked < count ? g_strdup_printf("Sums are estimated from the paths of %s requests.",
						COUNT(walked)) :
				NULL;
}

void contrast_print(const struct path_bands *bands, const char *unit)
{
	struct table *table = table_create(">  slowest", ">median", ">difference", "", "", NULL);
	g_autofree char *estimate = estimate_text(bands->all.walked, bands->all.count);
	g_autofree char *polls = long_polls_text(bands);
	g_autofree char *title = tail_title(bands, unit);
	g_autoptr(GArray) rows = rows_of(bands, true);

	print_heading("%s", title);
	for (guint i = 0; i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);
		g_autofree char *difference = difference_text(row);

		table_duration(table, row->ns[0]);
		table_duration(table, row->ns[1]);
		table_cell(table, "%s", difference);
		table_cell(table, "%s", row->state);
		table_cell(table, "%s", row->text);
	}
	table_print(table);
	if (polls)
		print_line("%s", polls);
	if (estimate)
		print_line("%s", estimate);
}

static void put_side(struct json *json, const char *name, const struct path_band *band)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", name);
	json_put_uint(json, "count", band->count);
	json_put_uint(json, "mean_ns", band->mean_ns);
	json_end_object(json);
}

static void put_rows(struct json *json, const GArray *rows)
{
	json_begin_array(json, "rows");
	for (guint i = 0; i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);
		g_autofree char *difference = difference_text(row);

		json_begin_object(json, NULL);
		json_put_uint(json, "first_ns", row->ns[0]);
		json_put_uint(json, "second_ns", row->ns[1]);
		json_put_string(json, "difference", difference);
		json_put_string(json, "state", row->state);
		json_put_string(json, "text", row->text);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_remarks(struct json *json, const struct path_bands *bands)
{
	g_autofree char *estimate = estimate_text(bands->tail.walked + bands->median.walked,
						  bands->tail.count + bands->median.count);
	g_autofree char *polls = long_polls_text(bands);

	json_begin_array(json, "remarks");
	if (polls)
		json_put_string(json, NULL, polls);
	if (estimate)
		json_put_string(json, NULL, estimate);
	json_end_array(json);
}

void request_contrast_json(struct json *json, const struct path_bands *bands,
			   const struct request_box *box)
{
	g_autofree char *title = NULL;
	g_autoptr(GArray) rows = NULL;

	if (!bands) {
		json_put_string(json, "title",
				box ? "No request is in the box" : "There are none to contrast");
		return;
	}
	title = box ? box_title(bands) : tail_title(bands, "request");
	rows = rows_of(bands, !box || bands->tail.mean_ns >= bands->median.mean_ns);
	json_put_string(json, "title", title);
	json_begin_array(json, "sides");
	put_side(json, box ? "in the box" : "slowest", &bands->tail);
	put_side(json, box ? "the rest" : "median", &bands->median);
	json_end_array(json);
	put_rows(json, rows);
	put_remarks(json, bands);
}

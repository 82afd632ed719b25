/* SPDX-License-Identifier: GPL-2.0-only */
/* A comparison of runs: as text, as JSON and as a page. */
#ifndef OUTPUT_DIFF_DIFF_H
#define OUTPUT_DIFF_DIFF_H

#include "output/format/json.h"
#include "query/comparison.h"

#define DIFF_COLUMNS 6

/* What the text and the page both show. Each array holds texts. */
struct diff_view {
	char *verdict;
	GPtrArray *sides;
	GPtrArray *cells; /* DIFF_COLUMNS for each row, the first of which has the headings */
	GPtrArray *caveats;
	char *parting_heading; /* NULL unless one side failed */
	GPtrArray *partings;
};

/* limit is of the rows; 0 for none. */
void diff_view_init(struct diff_view *view, const struct comparison *comparison, u64 limit);
void diff_view_release(struct diff_view *view);
void diff_print(const struct diff_view *view);

/* "app in retry > nanosleep: 1 wait became 20". The caller frees it. */
char *change_text(const struct change *change);
char *parting_text(const struct parting *parting);

/* diff_json.c */
void diff_json(struct json *json, const struct comparison *comparison);
/* diff_html.c. The comparison has a flame graph. */
void diff_html_write(FILE *out, const struct diff_view *view, const struct comparison *comparison);

#endif

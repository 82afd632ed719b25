/* SPDX-License-Identifier: GPL-2.0-only */
/* What a user does with the viewer's page and the HTML report, and what they show. */
#ifndef TESTS_PAGE_H
#define TESTS_PAGE_H

#include "base/base.h"
#include "browser.h"
#include "viewer.h"

#define MARKUP_NAME "<script>"
#define MARKUP_FUNCTION "</script><img src=x onerror=alert(1)>"

struct page {
	struct browser *browser;
	struct viewer viewer;
};

/* Of wakeline.data. */
struct page open_viewer(void);
void close_viewer(struct page page);
/* Returns what the workload printed. */
char *record_shop(void);
s64 view_edge(struct browser *browser, int edge);
s64 view_length(struct browser *browser);
/* Where this time is in a thread's first row of a kind, such as "calls". */
struct point point_in(struct browser *browser, int tid, const char *kind, s64 time);
/* The number behind the cell in this column of the table's row that has this text. */
s64 number_in_cell(struct browser *browser, const char *table, const char *row, const char *column);
/* The first number of each row of a table, as JSON. */
char *first_numbers(struct browser *browser, const char *table);
char *column_of(json_t *answer, const char *array, const char *key);
const char *color_at(struct browser *browser, struct point at);
const char *theme_color(struct browser *browser, const char *name);
void visit_every_tab(struct browser *browser);

#endif

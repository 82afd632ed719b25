/* SPDX-License-Identifier: GPL-2.0-only */
/* Aligned columns on stdout. Cells may hold any bytes. */
#ifndef OUTPUT_FORMAT_TABLE_H
#define OUTPUT_FORMAT_TABLE_H

#include "base/base.h"

struct table;

/* Headings up to a NULL. One that starts with '>' makes its column right-aligned. */
struct table *table_create(const char *heading, ...) __attribute__((sentinel));

/* Fills the next cell; a full row starts the next. */
void table_cell(struct table *table, const char *format, ...) __printf(2, 3);
void table_duration(struct table *table, u64 ns); /* "-" for 0 */
void table_count(struct table *table, u64 count);
/* A row of a table with two columns: a label, then a format and its arguments. */
#define table_row(table, label, ...) \
	(table_cell(table, "%s", label), table_cell(table, __VA_ARGS__))

/* Prints it and frees it. On a terminal the last column is cut to fit. */
void table_print(struct table *table);

#endif

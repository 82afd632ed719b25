// SPDX-License-Identifier: GPL-2.0-only
#include "output/format/table.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "output/format/terminal.h"

#define MAX_COLUMNS 24
#define GAP 2
#define MIN_LAST_COLUMN 24

struct table {
	unsigned int nr_columns;
	size_t width[MAX_COLUMNS];
	bool right[MAX_COLUMNS];
	GPtrArray *cells; /* printable, row by row, the headings first */
};

static void add_cell(struct table *table, unsigned int column, const char *text)
{
	char *printable = text_printable(text);

	table->width[column] = MAX(table->width[column], text_width(printable));
	g_ptr_array_add(table->cells, printable);
}

struct table *table_create(const char *heading, ...)
{
	struct table *table = g_new0(struct table, 1);
	va_list args;

	table->cells = g_ptr_array_new_with_free_func(g_free);
	va_start(args, heading);
	do {
		g_assert(table->nr_columns < MAX_COLUMNS);
		table->right[table->nr_columns] = *heading == '>';
		add_cell(table, table->nr_columns++, heading + (*heading == '>'));
	} while ((heading = va_arg(args, const char *)));
	va_end(args);
	return table;
}

void table_cell(struct table *table, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);

	add_cell(table, table->cells->len % table->nr_columns, text);
}

void table_duration(struct table *table, u64 ns)
{
	table_cell(table, "%s", ns ? DURATION(ns) : "-");
}

void table_count(struct table *table, u64 count)
{
	table_cell(table, "%s", COUNT(count));
}

static void print_row(const struct table *table, char **cells, bool is_heading)
{
	g_autoptr(GString) line = g_string_new(NULL);
	size_t columns = terminal_columns(), used = 0;

	for (unsigned int i = 0; i < table->nr_columns; i++) {
		int padding = (int)(table->width[i] - text_width(cells[i]));
		g_autofree char *cut = NULL;

		if (columns && i == table->nr_columns - 1 && !table->right[i])
			cut = text_fit(cells[i], MAX(columns, used + MIN_LAST_COLUMN) - used);
		g_string_append_printf(line, "%*s%s%*s", table->right[i] ? padding : 0, "",
				       cut ? cut : cells[i], GAP + (table->right[i] ? 0 : padding),
				       "");
		used += table->width[i] + GAP;
	}
	g_strchomp(line->str);
	if (!is_heading)
		puts(line->str);
	else if (*line->str)
		printf("%s%s%s\n", terminal_style(STYLE_BOLD), line->str,
		       terminal_style(STYLE_PLAIN));
}

void table_print(struct table *table)
{
	for (guint at = 0; at + table->nr_columns <= table->cells->len; at += table->nr_columns)
		print_row(table, (char **)&table->cells->pdata[at], !at);
	g_ptr_array_unref(table->cells);
	g_free(table);
}

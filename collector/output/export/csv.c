// SPDX-License-Identifier: GPL-2.0-only
/* One table as comma-separated values, quoted as RFC 4180 has it. */
#include "output/export/printable.h"
#include "output/export/tables.h"

static void put_text(FILE *out, const char *text)
{
	g_autofree char *escaped = printable_copy(text);
	bool is_formula, needs_quotes;

	text = escaped ? escaped : text;
	/* Spreadsheets run such a cell, quoted or not, unless an apostrophe comes first. */
	is_formula = strspn(text + strspn(text, " "), "=+-@");
	/* Some locales split at semicolons. */
	needs_quotes = is_formula || strpbrk(text, ",;\" ");
	if (!needs_quotes) {
		fputs_unlocked(text, out);
		return;
	}
	fputs_unlocked(is_formula ? "\"'" : "\"", out);
	for (; *text; text++) {
		if (*text == '"')
			putc_unlocked('"', out);
		putc_unlocked(*text, out);
	}
	putc_unlocked('"', out);
}

static void put_row(void *out, enum table_id table, const struct cell *cells, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		if (cells[i].kind == CELL_NUMBER)
			fprintf(out, "%" PRId64, cells[i].number);
		else if (cells[i].kind == CELL_TEXT)
			put_text(out, cells[i].text);
		putc_unlocked(i + 1 < count ? ',' : '\n', out);
	}
}

static int write_csv(struct export_job *job)
{
	const char *name = job->options->table ?: table_schemas[TABLE_TIMELINE].name;
	g_autoptr(GString) known = g_string_new(NULL);

	for (int table = 0; table < NR_TABLES; table++) {
		const struct table_schema *schema = &table_schemas[table];

		g_string_append_printf(known, "%s%s", table ? ", " : "", schema->name);
		if (strcmp(schema->name, name) != 0)
			continue;
		for (const struct column *column = schema->columns; column->name; column++)
			fprintf(job->out, "%s%c", column->name, column[1].name ? ',' : '\n');
		return tables_write(job, &(struct row_sink){ TABLE_BIT(table), put_row, job->out });
	}
	return fail(-EUSAGE, "--table: '%s' is not one of %s", name, known->str);
}

static const struct export_format csv_format = {
	.name = "csv",
	.extensions = "|csv|",
	.traits = EXPORT_TABLE,
	.hint = "--table chooses other rows",
	.write = write_csv,
};
REGISTER_EXPORT_FORMAT(csv_format);

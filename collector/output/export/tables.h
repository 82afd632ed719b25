/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace as rows of tables, for SQLite and CSV. */
#ifndef OUTPUT_EXPORT_TABLES_H
#define OUTPUT_EXPORT_TABLES_H

#include "output/export/export.h"

enum table_id {
	TABLE_TRACE,
	TABLE_THREADS,
	TABLE_STATES,
	TABLE_CALLS,
	TABLE_STACKS,
	TABLE_FUNCTIONS,
	TABLE_SAMPLES,
	TABLE_SYSCALLS,
	TABLE_IO,
	TABLE_PACKETS,
	TABLE_PATH,
	TABLE_LINKS,
	TABLE_LOSSES,
	TABLE_TIMELINE, /* the rows of all the tables that are about a stretch of time */
	NR_TABLES
};

#define TABLE_BIT(table) (1U << (table))
#define MAX_COLUMNS 24

struct column {
	const char *name; /* NULL ends the list */
	const char *type; /* in SQL */
	const char *meaning;
};

struct table_schema {
	const char *name;
	const char *meaning;
	struct column columns[MAX_COLUMNS + 1];
};

extern const struct table_schema table_schemas[NR_TABLES];

struct cell {
	enum {
		CELL_NULL,
		CELL_NUMBER,
		CELL_TEXT
	} kind;
	s64 number;
	const char *text; /* any bytes */
};

struct row_sink {
	u32 tables; /* TABLE_BIT()s of those that it wants */
	/* One cell for each column. Rows of different tables come mixed. */
	void (*row)(void *context, enum table_id table, const struct cell *cells, u32 count);
	void *context;
};

/* Reads the trace into the sink. */
int tables_write(struct export_job *job, const struct row_sink *sink);

#endif

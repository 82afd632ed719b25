// SPDX-License-Identifier: GPL-2.0-only
/* All the tables as an SQLite database. */
#include <sqlite3.h>

#include "base/dynlib.h"
#include "output/export/printable.h"
#include "output/export/tables.h"

/* clang-format off */
#define SQLITE_FUNCTIONS(F) \
	F(sqlite3_open_v2) F(sqlite3_close) F(sqlite3_exec) F(sqlite3_errmsg) \
	F(sqlite3_prepare_v2) F(sqlite3_finalize) F(sqlite3_step) F(sqlite3_reset) \
	F(sqlite3_bind_null) F(sqlite3_bind_int64) F(sqlite3_bind_text)
/* clang-format on */
DYNLIB_DECLARE(sqlite, SQLITE_FUNCTIONS);
DYNLIB_DEFINE(sqlite, SQLITE_FUNCTIONS, "libsqlite3.so.0", "libsqlite3-0");

/* The file gets its name only when it is whole, so it needs no journal. */
#define PREAMBLE "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"
#define INDEXES                                                           \
	"CREATE INDEX states_by_thread ON states (thread, start_ns);"     \
	"CREATE INDEX calls_by_thread ON calls (thread, start_ns);"       \
	"CREATE INDEX syscalls_by_thread ON syscalls (thread, start_ns);" \
	"COMMIT"

struct database {
	struct export_job *job;
	sqlite3 *handle;
	sqlite3_stmt *inserts[NR_TABLES];
	int err;
};

static void check(struct database *database, int status)
{
	if (database->err || status == SQLITE_OK || status == SQLITE_DONE)
		return;
	database->err = fail(status == SQLITE_FULL ? -ENOSPC : -EIO,
			     "cannot write the database: %s",
			     sqlite.sqlite3_errmsg(database->handle));
	if (database->job->query)
		database->job->query->timeline->stop = true;
}

static void execute(struct database *database, const char *sql)
{
	if (!database->err)
		check(database, sqlite.sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

static void create_table(struct database *database, enum table_id table)
{
	const struct table_schema *schema = &table_schemas[table];
	g_autoptr(GString) create = g_string_new(NULL);
	g_autoptr(GString) insert = g_string_new(NULL);

	g_string_printf(create, "CREATE TABLE %s ( -- %s\n", schema->name, schema->meaning);
	g_string_printf(insert, "INSERT INTO %s VALUES (", schema->name);
	for (const struct column *column = schema->columns; column->name; column++) {
		g_string_append_printf(create, "  %s%s%s%s%s%s\n", column->name,
				       *column->type ? " " : "", column->type,
				       column[1].name ? "," : "", column->meaning ? " -- " : "",
				       column->meaning ? column->meaning : "");
		g_string_append(insert, column[1].name ? "?, " : "?)");
	}
	g_string_append_c(create, ')');
	execute(database, create->str);
	if (!database->err)
		check(database, sqlite.sqlite3_prepare_v2(database->handle, insert->str, -1,
							  &database->inserts[table], NULL));
}

static int bind_cell(sqlite3_stmt *insert, int position, const struct cell *cell)
{
	char *escaped;

	if (cell->kind == CELL_NULL)
		return sqlite.sqlite3_bind_null(insert, position);
	if (cell->kind == CELL_NUMBER)
		return sqlite.sqlite3_bind_int64(insert, position, cell->number);
	escaped = printable_copy(cell->text);
	return sqlite.sqlite3_bind_text(insert, position, escaped ? escaped : cell->text, -1,
					escaped ? g_free : SQLITE_STATIC);
}

static void put_row(void *context, enum table_id table, const struct cell *cells, u32 count)
{
	struct database *database = context;
	sqlite3_stmt *insert = database->inserts[table];

	if (database->err)
		return;
	for (u32 i = 0; i < count; i++)
		check(database, bind_cell(insert, (int)i + 1, &cells[i]));
	check(database, sqlite.sqlite3_step(insert));
	sqlite.sqlite3_reset(insert);
}

static int write_sqlite(struct export_job *job)
{
	struct database database = { job };
	struct row_sink sink = { TABLE_BIT(TABLE_TIMELINE) - 1, put_row, &database };
	g_autofree char *path = NULL;
	int err;

	if (!job->file)
		return fail(-EUSAGE, "a database needs a file of its own; name one with -o");
	err = sqlite_load();
	if (err)
		return err;
	/* A relative name might start with "file:", and be taken for a URI. */
	path = g_strconcat(g_path_is_absolute(job->file) ? "" : "./", job->file, NULL);
	check(&database, sqlite.sqlite3_open_v2(path, &database.handle,
						SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
							SQLITE_OPEN_NOFOLLOW,
						NULL));
	execute(&database, PREAMBLE);
	for (int table = 0; table < TABLE_TIMELINE; table++)
		create_table(&database, table);
	if (!database.err)
		err = tables_write(job, &sink);
	if (!err)
		execute(&database, INDEXES);
	for (int table = 0; table < NR_TABLES; table++)
		sqlite.sqlite3_finalize(database.inserts[table]);
	sqlite.sqlite3_close(database.handle);
	return err ? err : database.err;
}

static const struct export_format sqlite_format = {
	.name = "sqlite",
	.extensions = "|sqlite|sqlite3|db|",
	.traits = EXPORT_BINARY,
	.hint = "in sqlite3, .schema describes the tables",
	.write = write_sqlite,
};
REGISTER_EXPORT_FORMAT(sqlite_format);

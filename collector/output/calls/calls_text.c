// SPDX-License-Identifier: GPL-2.0-only
#include "output/calls/calls_text.h"

#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "output/format/table.h"
#include "output/format/terminal.h"

#define MAX_INDENT 30

struct listing {
	struct table *table;
	const struct thread *thread;
	enum function_columns columns;
	bool is_tree;
	/* Columns that would be empty are left out. */
	bool has_unknown;
	bool has_states;
	bool has_probes;
	GHashTable *namesakes; /* by name: its symbol, or NULL if several share it */
};

/* Rows are struct function_stats or struct branch_stats, which both start with their totals. */
static void survey(struct listing *listing, const GPtrArray *rows)
{
	listing->namesakes = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < rows->len; i++) {
		const struct call_totals *totals = rows->pdata[i];
		void *name = (void *)totals->symbol->name, *known = (void *)totals->symbol;

		listing->has_unknown |= !!totals->total.ns[CALL_UNKNOWN];
		listing->has_states |= !!call_times_sum(&totals->total, 0, CALL_LAST_BLOCKED);
		listing->has_probes |= !!totals->probe_ns;
		if (g_hash_table_contains(listing->namesakes, name))
			known = g_hash_table_lookup(listing->namesakes, name);
		g_hash_table_insert(listing->namesakes, name,
				    known == totals->symbol ? known : NULL);
	}
	listing->has_unknown &= listing->has_states;
}

static struct table *create_table(const struct listing *listing)
{
	const char *h[14] = { ">calls" };
	int n = 1;

	if (listing->columns == COLUMNS_WAITS)
		return table_create(">calls", ">wall", ">runnable", ">timer", ">disk", ">network",
				    ">interrupt", ">thread", ">suspended", "function", NULL);
	if (listing->columns == COLUMNS_DURATIONS)
		return table_create(">calls", ">wall", ">min", ">mean", ">p50", ">p99", ">max",
				    ">deviation", "function", NULL);
	h[n++] = ">wall";
	h[n++] = ">self";
	if (listing->has_states) {
		h[n++] = ">cpu";
		h[n++] = ">self cpu";
		h[n++] = ">runnable";
		h[n++] = ">blocked";
	}
	if (listing->has_unknown)
		h[n++] = ">unknown";
	if (listing->has_probes)
		h[n++] = ">probes";
	if (!listing->is_tree) {
		h[n++] = ">mean";
		h[n++] = ">max";
	}
	h[n] = "function";
	return table_create(h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7], h[8], h[9], h[10],
			    h[11], NULL);
}

/* Each thread has a table of its own. */
static void begin_row(struct listing *listing, const struct call_totals *totals)
{
	if (listing->table && listing->thread != totals->thread) {
		table_print(g_steal_pointer(&listing->table));
		putchar('\n');
	}
	if (!listing->table && totals->thread) {
		g_autofree char *comm = text_printable(totals->thread->comm);

		printf("%s%s/%u%s\n", terminal_style(STYLE_BOLD), *comm ? comm : "thread",
		       totals->thread->tid, terminal_style(STYLE_PLAIN));
	}
	if (!listing->table)
		listing->table = create_table(listing);
	listing->thread = totals->thread;
	table_count(listing->table, totals->calls);
	table_duration(listing->table, call_times_wall(&totals->total));
}

static void put_times(const struct listing *listing, const struct call_totals *totals)
{
	struct table *table = listing->table;

	table_duration(table, call_times_wall(&totals->self));
	if (listing->has_states) {
		table_duration(table, totals->total.ns[CALL_CPU]);
		table_duration(table, totals->self.ns[CALL_CPU]);
		table_duration(table, totals->total.ns[CALL_RUNNABLE]);
		table_duration(table, call_times_blocked(&totals->total));
	}
	if (listing->has_unknown)
		table_duration(table, totals->total.ns[CALL_UNKNOWN]);
	if (listing->has_probes)
		table_duration(table, totals->probe_ns);
}

static void add_remark(GString *remarks, u64 count, const char *what)
{
	if (count)
		g_string_append_printf(remarks, ", %s %s", COUNT(count), what);
}

static void add_origin(GString *remarks, const struct symbol *symbol)
{
	const char *path = *symbol->file || !symbol->binary ? symbol->file : symbol->binary->path;
	g_autofree char *file = g_path_get_basename(path);

	if (*symbol->file)
		g_string_append_printf(remarks, ", %s:%u", file, symbol->line);
	else
		g_string_append_printf(remarks, ", %s+0x%" PRIx64, *path ? file : "",
				       symbol->address);
}

/* The reason behind most of its own sleep, if that is a tenth of its time or more. */
static void add_main_wait(GString *remarks, const struct call_totals *totals)
{
	int most = CALL_FIRST_BLOCKED;

	for (int part = most; part <= CALL_LAST_BLOCKED; part++)
		if (totals->self.ns[part] > totals->self.ns[most])
			most = part;
	if (totals->self.ns[most] <= call_times_wall(&totals->total) / 10)
		return;
	g_string_append_printf(remarks, ", %s%s", most == CALL_SUSPENDED ? "" : "waits for ",
			       call_part_names[most]);
}

static void put_name(const struct listing *listing, const struct call_totals *totals, u32 depth,
		     u64 stray_exits)
{
	g_autoptr(GString) name = g_string_new(NULL);
	g_autoptr(GString) remarks = g_string_new(NULL);

	g_string_printf(name, "%*s", 2 * (int)MIN(depth, MAX_INDENT), "");
	if (depth > MAX_INDENT)
		g_string_append_printf(name, "%u: ", depth);
	g_string_append(name, totals->symbol->name);

	if (totals->symbol->truncated)
		g_string_append(remarks, ", truncated");
	if (totals->symbol->twins)
		g_string_append_printf(remarks, ", same code as %s", totals->symbol->twins);
	if (totals->is_span)
		g_string_append(remarks, ", span");
	if (!g_hash_table_lookup(listing->namesakes, totals->symbol->name))
		add_origin(remarks, totals->symbol);
	if (listing->columns == COLUMNS_TIMES)
		add_main_wait(remarks, totals);
	add_remark(remarks, totals->unwound, "unwound");
	add_remark(remarks, totals->cut, "cut");
	add_remark(remarks, totals->across_loss, "across a loss");
	add_remark(remarks, totals->jumped, "left by a jump");
	add_remark(remarks, stray_exits, "without entry");
	if (remarks->len)
		g_string_append_printf(name, "  [%s]", remarks->str + 2);
	table_cell(listing->table, "%s", name->str);
}

static void put_function(const struct listing *listing, const struct function_stats *function)
{
	const struct histogram *durations = function_durations(function);
	struct table *table = listing->table;

	switch (listing->columns) {
	case COLUMNS_TIMES:
		put_times(listing, &function->totals);
		table_duration(table, histogram_mean(durations));
		table_duration(table, function_max_ns(function));
		break;
	case COLUMNS_WAITS:
		for (int part = CALL_RUNNABLE; part <= CALL_LAST_BLOCKED; part++)
			table_duration(table, function->totals.total.ns[part]);
		break;
	case COLUMNS_DURATIONS:
		table_duration(table, durations->min);
		table_duration(table, histogram_mean(durations));
		table_duration(table, histogram_percentile(durations, 50));
		table_duration(table, histogram_percentile(durations, 99));
		table_duration(table, function_max_ns(function));
		table_duration(table, histogram_deviation(durations));
		break;
	}
	put_name(listing, &function->totals, 0, function->stray_exits);
}

static void print_rows(struct listing *listing, const GPtrArray *rows, u64 limit)
{
	u64 in_table = 0, left_out = 0;

	survey(listing, rows);
	for (guint i = 0; i < rows->len; i++) {
		const struct call_totals *totals = rows->pdata[i];

		in_table = totals->thread == listing->thread ? in_table + 1 : 1;
		if (limit && in_table > limit) {
			left_out++;
			continue;
		}
		begin_row(listing, totals);
		if (listing->is_tree) {
			put_times(listing, totals);
			put_name(listing, totals,
				 ((const struct branch_stats *)rows->pdata[i])->node->depth, 0);
		} else {
			put_function(listing, rows->pdata[i]);
		}
	}
	if (listing->table)
		table_print(listing->table);
	if (left_out)
		printf("%sand %s more%s\n", terminal_style(STYLE_DIM), COUNT(left_out),
		       terminal_style(STYLE_PLAIN));
	g_hash_table_unref(listing->namesakes);
}

void functions_print(const GPtrArray *functions, enum function_columns columns, u64 limit)
{
	print_rows(&(struct listing){ .columns = columns }, functions, limit);
}

void branches_print(const GPtrArray *branches, u64 limit)
{
	print_rows(&(struct listing){ .is_tree = true }, branches, limit);
}

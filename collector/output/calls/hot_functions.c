// SPDX-License-Identifier: GPL-2.0-only
/*
 * In JSON, a function's self_ns is its time in itself, and total_ns that with its callees, where a
 * recursion counts once. self_samples and samples are what those rest on. On a path, waiting_ns is
 * the part of self_ns that was not on a CPU. callers[] and callees[] have name and ns. lines[] has
 * file, line and ns, with the kernel's work for that line.
 */
#include "output/calls/hot_functions.h"

#include "base/units.h"
#include "output/format/table.h"
#include "output/format/terminal.h"

#define MIN_UNNAMED_PERCENT 20

static double percent(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

char *hot_function_name(const struct hot_function *function)
{
	if (function->symbol)
		return g_strdup(function->symbol->name);
	return g_strdup_printf("[%s]", function->state == STATE_RUNNING ?
					       "no samples" :
					       state_names[function->state]);
}

static bool is_kernel(const struct hot_function *function)
{
	return function->symbol && function->symbol->kind == WL_FRAME_KERNEL;
}

/* The binary or, for code that is in none, the source file. */
static char *home_name(const struct symbol *symbol)
{
	if (symbol->kind == WL_FRAME_KERNEL)
		return g_strdup("kernel");
	if (symbol->binary && symbol->kind == WL_FRAME_NATIVE)
		return symbol->named ? g_path_get_basename(symbol->binary->path) : NULL;
	return *symbol->file ? g_path_get_basename(symbol->file) : NULL;
}

static void add_name_cell(struct table *table, const struct hot_function *function)
{
	g_autofree char *home = function->symbol ? home_name(function->symbol) : NULL;
	g_autofree char *name = hot_function_name(function);

	if (home)
		table_cell(table, "%s  (%s)", name, home);
	else
		table_cell(table, "%s", name);
}

static void add_share_cells(struct table *table, u64 ns, u64 whole)
{
	table_duration(table, ns);
	if (ns)
		table_cell(table, "%.1f%%", percent(ns, whole));
	else
		table_cell(table, "-");
}

void hot_functions_print_heading(const struct hot_functions *functions)
{
	print_heading("%s on a CPU, %.0f%% of it in the kernel, by %s sample%s",
		      DURATION(functions->ns), percent(functions->kernel_ns, functions->ns),
		      COUNT(functions->samples), functions->samples == 1 ? "" : "s");
}

void hot_functions_print(const struct hot_functions *functions, enum hot_order order, u64 limit)
{
	struct table *table =
		table_create(">self", ">", ">total", ">", ">samples", "function", NULL);
	g_autoptr(GPtrArray) ranked = hot_functions_ranked(functions, order);
	guint shown = limit ? MIN(limit, ranked->len) : ranked->len;

	for (guint i = 0; i < shown; i++) {
		const struct hot_function *function = ranked->pdata[i];

		add_share_cells(table, function->self_ns, functions->ns);
		add_share_cells(table, function->total_ns, functions->ns);
		table_count(table,
			    order == HOT_BY_TOTAL ? function->samples : function->self_samples);
		add_name_cell(table, function);
	}
	table_print(table);
	if (shown < ranked->len)
		printf("and %s more; --top 0 shows all\n", COUNT(ranked->len - shown));
}

static void add_line_cell(struct table *table, const void *key)
{
	const struct symbol *symbol = key;

	table_cell(table, "%s:%u", symbol->file, symbol->line);
}

static void add_function_cell(struct table *table, const void *key)
{
	add_name_cell(table, key);
}

static void print_parts(const struct tally *parts, u64 whole, u64 limit, const char *heading,
			void (*add_cell)(struct table *table, const void *key))
{
	g_autoptr(GArray) ranked = tally_ranked(parts);
	struct table *table;

	if (!ranked->len)
		return;
	table = table_create(">time", ">", heading, NULL);
	for (guint i = 0; i < ranked->len && (!limit || i < limit); i++) {
		add_share_cells(table, entry_at(ranked, i)->amount, whole);
		add_cell(table, entry_at(ranked, i)->key);
	}
	putchar('\n');
	table_print(table);
}

void hot_function_print(const struct hot_functions *functions, const struct hot_function *function,
			u64 limit)
{
	g_autofree char *home = home_name(function->symbol);

	print_line("%s%s%s: %s (%.1f%%) in %s sample%s, %s of it in itself", function->symbol->name,
		   home ? " of " : "", home ?: "", DURATION(function->total_ns),
		   percent(function->total_ns, functions->ns), COUNT(function->samples),
		   function->samples == 1 ? "" : "s", DURATION(function->self_ns));
	print_parts(&function->callers, function->total_ns, limit, "called by", add_function_cell);
	print_parts(&function->callees, function->total_ns, limit, "calls", add_function_cell);
	print_parts(&function->lines, function->total_ns, limit, "at line", add_line_cell);
}

static const struct binary *lacking_names(const struct hot_functions *functions)
{
	g_autoptr(GArray) binaries = tally_ranked(&functions->unnamed);

	if (!binaries->len ||
	    percent(entry_at(binaries, 0)->amount, functions->ns) < MIN_UNNAMED_PERCENT)
		return NULL;
	return entry_at(binaries, 0)->key;
}

char *missing_names_text(const struct hot_functions *functions)
{
	const struct binary *binary = lacking_names(functions);

	if (!binary)
		return NULL;
	return g_strdup_printf(
		"%s is stripped. For its functions' names, install its debug symbols, %s",
		binary->path, "set DEBUGINFOD_URLS or give --symbols FILE.");
}

void hot_functions_print_caveats(const struct hot_functions *functions)
{
	g_autofree char *unnamed = missing_names_text(functions);
	bool is_few = functions->samples < MIN_TELLING_SAMPLES;
	bool is_cut = percent(functions->truncated_samples, functions->samples) >= 1;

	if (is_few || is_cut || unnamed)
		putchar('\n');
	if (is_few)
		puts("These are too few samples to tell shares: record for longer, or with a higher --sample HZ.");
	if (is_cut)
		printf("%s of the stacks do not reach their thread's start, so callers' totals are short.\n",
		       COUNT(functions->truncated_samples));
	if (unnamed)
		print_line("%s", unnamed);
}

static void put_name(struct json *json, const char *key, const struct hot_function *function)
{
	g_autofree char *name = hot_function_name(function);

	json_put_string(json, key, name);
}

static void put_neighbours(struct json *json, const char *key, const struct tally *neighbours,
			   u64 limit)
{
	g_autoptr(GArray) ranked = tally_ranked(neighbours);

	json_begin_array(json, key);
	for (guint i = 0; i < ranked->len && (!limit || i < limit); i++) {
		json_begin_object(json, NULL);
		put_name(json, "name", entry_at(ranked, i)->key);
		json_put_uint(json, "ns", entry_at(ranked, i)->amount);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_lines(struct json *json, const struct tally *lines, u64 limit)
{
	g_autoptr(GArray) ranked = tally_ranked(lines);

	json_begin_array(json, "lines");
	for (guint i = 0; i < ranked->len && (!limit || i < limit); i++) {
		const struct symbol *symbol = entry_at(ranked, i)->key;

		json_begin_object(json, NULL);
		json_put_string(json, "file", symbol->file);
		json_put_uint(json, "line", symbol->line);
		json_put_uint(json, "ns", entry_at(ranked, i)->amount);
		json_end_object(json);
	}
	json_end_array(json);
}

void hot_function_json(struct json *json, const struct hot_function *function, u64 limit)
{
	const struct symbol *symbol = function->symbol;

	json_begin_object(json, NULL);
	put_name(json, "name", function);
	json_put_string(json, "binary", symbol && symbol->binary ? symbol->binary->path : NULL);
	json_put_string(json, "file", symbol && *symbol->file ? symbol->file : NULL);
	json_put_bool(json, "kernel", is_kernel(function));
	json_put_uint(json, "self_ns", function->self_ns);
	json_put_uint(json, "total_ns", function->total_ns);
	json_put_uint(json, "waiting_ns", function->waiting_ns);
	json_put_uint(json, "samples", function->samples);
	json_put_uint(json, "self_samples", function->self_samples);
	put_neighbours(json, "callers", &function->callers, limit);
	put_neighbours(json, "callees", &function->callees, limit);
	put_lines(json, &function->lines, limit);
	json_end_object(json);
}

void hot_functions_json(struct json *json, const char *key, const GPtrArray *ranked, u64 limit)
{
	json_begin_array(json, key);
	for (guint i = 0; i < ranked->len && (!limit || i < limit); i++)
		hot_function_json(json, ranked->pdata[i], limit);
	json_end_array(json);
}

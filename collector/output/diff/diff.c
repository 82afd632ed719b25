// SPDX-License-Identifier: GPL-2.0-only
#include "output/diff/diff.h"

#include <math.h>

#include "base/errno_name.h"
#include "base/text.h"
#include "base/units.h"
#include "output/failed_runs.h"
#include "output/format/table.h"
#include "output/format/terminal.h"
#include "output/reasons/reasons.h"

#define COMMAND_COLUMNS 50
#define PARTINGS_SHOWN 8
#define MISSED_DEEDS_SHOWN 3
/* A line that may be noise is shown if it is this much of the whole. */
#define MIN_PERCENT_SHOWN 2

static const char *const side_names[NR_SIDES] = { "before", "after" };

static char *signed_duration(s64 ns)
{
	return g_strdup_printf("%c%s", ns < 0 ? '-' : '+', DURATION(llabs(ns)));
}

static char *mean_count(double count)
{
	if (count >= 10 || fabs(count - round(count)) < 0.05)
		return g_strdup(COUNT(llround(count)));
	return g_strdup_printf("%.1f", count);
}

static void append_counts(GString *text, const struct change *change, const char *what)
{
	g_autofree char *before = mean_count(change->count[BEFORE]);
	g_autofree char *after = mean_count(change->count[AFTER]);

	if (strcmp(before, after) != 0)
		g_string_append_printf(text, ": %s %s became %s", before, what, after);
}

static void append_place(GString *text, const struct change *change)
{
	if (change->function)
		g_string_append_printf(text, " in %s", change->function);
	if (change->function && change->helper)
		g_string_append_printf(text, " > %s", change->helper);
	if (change->syscall)
		g_string_append_printf(text, " %s %s", change->function ? ">" : "in",
				       change->syscall);
	if (change->object && !change->reason)
		g_string_append_printf(text, change->syscall ? "(%s)" : " on %s", change->object);
}

char *change_text(const struct change *change)
{
	GString *text = g_string_new(change->queued ? "queued, behind " : NULL);

	g_string_append(text, change->comm);
	if (change->is_trips) {
		g_autofree char *what = g_strdup_printf("round trips to %s", change->object);

		append_counts(text, change, what);
		return g_string_free(text, FALSE);
	}
	append_place(text, change);
	if (change->nr_functions > 1)
		g_string_append_printf(text, ", %s %s functions",
				       change->function ? "the most of" : "spread over",
				       COUNT(change->nr_functions));
	if (state_is_sleep(change->state) && !change->queued && !change->reason)
		append_counts(text, change, llround(change->count[BEFORE]) == 1 ? "wait" : "waits");
	if (change->reason)
		g_string_append_printf(text, "; %s%s%s", reason_names[change->reason],
				       change->object ? ": " : "", change->object ?: "");
	if (change->lock)
		g_string_append_printf(text, "; waited for on %s%s",
				       *change->lock ? "futex " : "a futex", change->lock);
	return g_string_free(text, FALSE);
}

static char *side_text(const struct comparison *comparison, enum side which)
{
	const struct comparison_side *side = &comparison->sides[which];
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%-6s %10s  %s", side_names[which],
			DURATION(comparison->total.ns[which]), side->name);
	if (side->runs->len > 1)
		g_string_append_printf(text, ", %s runs", COUNT(side->runs->len));
	if (side->nr_failed)
		g_string_append_printf(text, ", %s%sfailed",
				       side->runs->len > 1 ? COUNT(side->nr_failed) : "",
				       side->runs->len > 1 ? " " : "");
	if (side->command) {
		g_autofree char *command = text_fit(side->command, COMMAND_COLUMNS);

		g_string_append_printf(text, "%s%s", *command ? ": " : "", command);
	} else {
		g_string_append_printf(text, ": the mean of %s %s%s", COUNT(side->nr_paths),
				       comparison->question.function ? "call" : "request",
				       side->nr_paths == 1 ? "" : "s");
	}
	return g_string_free(text, FALSE);
}

static char *verdict_text(const struct change *total)
{
	s64 ns = change_ns(total);
	GString *text = g_string_new(DURATION(llabs(ns)));

	if (total->margin_ns >= 0)
		g_string_append_printf(text, " ± %s", DURATION(total->margin_ns));
	g_string_append_printf(text, " %s (%+.1f%%)", ns < 0 ? "faster" : "slower",
			       100.0 * (double)ns / (double)MAX(total->ns[BEFORE], 1));
	if (!total->significant)
		g_string_append(text, ", and no change stands out from noise");
	return g_string_free(text, FALSE);
}

static void add_row(GPtrArray *cells, const struct change *change, const char *state, char *text)
{
	g_ptr_array_add(cells, signed_duration(change_ns(change)));
	g_ptr_array_add(cells, change->margin_ns < 0 ?
				       g_strdup("") :
				       g_strdup_printf("± %s", DURATION(change->margin_ns)));
	for (int side = 0; side < NR_SIDES; side++)
		g_ptr_array_add(cells,
				g_strdup(change->ns[side] ? DURATION(change->ns[side]) : "-"));
	g_ptr_array_add(cells, g_strdup(state));
	g_ptr_array_add(cells, text);
}

static void add_rows(GPtrArray *cells, const struct comparison *comparison, u64 limit)
{
	static const char *const headings[DIFF_COLUMNS] = {
		"change", "", "before", "after", "", ""
	};
	const struct change *total = &comparison->total;
	s64 least = MAX(total->ns[BEFORE], total->ns[AFTER]) / 100 * MIN_PERCENT_SHOWN;
	struct change rest = { .ns = { total->ns[BEFORE], total->ns[AFTER] }, .margin_ns = -1 };
	guint count = comparison->changes->len, shown = 0;

	for (int column = 0; column < DIFF_COLUMNS; column++)
		g_ptr_array_add(cells, g_strdup(headings[column]));
	/* Twice through them: those that are significant come first. */
	for (guint i = 0; i < 2 * count; i++) {
		const struct change *change =
			&g_array_index(comparison->changes, struct change, i % count);
		g_autofree char *text = NULL;

		if (change->significant != (i < count))
			continue;
		if (limit &&
		    (shown == limit || (!change->significant && llabs(change_ns(change)) < least)))
			continue;
		text = change_text(change);
		add_row(cells, change, state_names[change->state],
			g_strconcat(change->significant ? "" : "(noise?) ", text, NULL));
		rest.ns[BEFORE] -= change->ns[BEFORE];
		rest.ns[AFTER] -= change->ns[AFTER];
		shown++;
	}
	if (shown < count)
		add_row(cells, &rest, "", g_strdup("everything else"));
}

static char *result_text(const struct deed *deed)
{
	if (deed->kind == DEED_EXIT)
		return exit_status_text((u32)deed->result);
	return g_strdup(deed->result ? errno_name(deed->result) : "ok");
}

char *parting_text(const struct parting *parting)
{
	const struct deed *deed = parting->deed;
	g_autofree char *result = result_text(deed);
	g_autofree char *other = parting->other ? result_text(parting->other) : NULL;
	GString *text = g_string_new(deed->comm);

	if (deed->kind == DEED_CHILD)
		g_string_append_printf(text, " started %s", deed->name);
	else if (deed->kind == DEED_EXIT)
		g_string_append_printf(text, " %s", result);
	else
		g_string_append_printf(text, ": %s(%s) = %s", deed->name, deed->file ?: "", result);
	if (other)
		g_string_append_printf(text, "; in the other run: %s", other);
	return g_string_free(text, FALSE);
}

static void add_partings(GPtrArray *lines, const GArray *partings, bool has_failed)
{
	guint shown = 0, limit = has_failed ? PARTINGS_SHOWN : MISSED_DEEDS_SHOWN;

	for (guint i = 0; i < partings->len; i++) {
		const struct parting *parting = &g_array_index(partings, struct parting, i);
		g_autofree char *text = NULL;

		/* The failing run's exits always show. Of the other, only what else it went on to do. */
		if (has_failed ? shown >= limit && parting->deed->kind != DEED_EXIT :
				 shown >= limit || parting->other || parting->deed->result < 0)
			continue;
		text = parting_text(parting);
		g_ptr_array_add(
			lines,
			g_strdup_printf("%10s  %s%s", DURATION(parting->deed->time),
					has_failed ? "" : "only in the passing run: ", text));
		shown++;
	}
}

void diff_view_init(struct diff_view *view, const struct comparison *comparison, u64 limit)
{
	*view = (struct diff_view){
		.verdict = verdict_text(&comparison->total),
		.sides = g_ptr_array_new_with_free_func(g_free),
		.cells = g_ptr_array_new_with_free_func(g_free),
		.caveats = g_ptr_array_new(),
		.partings = g_ptr_array_new_with_free_func(g_free),
	};
	for (int side = 0; side < NR_SIDES; side++)
		g_ptr_array_add(view->sides, side_text(comparison, side));
	add_rows(view->cells, comparison, limit);
	if (comparison->total.margin_ns < 0)
		g_ptr_array_add(view->caveats,
				"With one run on each side, only large changes can be "
				"told from noise; a folder of runs gives intervals.");
	if (!comparison->partings[BEFORE])
		return;
	view->parting_heading =
		g_strdup_printf("Where the failing run (%s) parts from the passing one",
				side_names[comparison->failing]);
	add_partings(view->partings, comparison->partings[comparison->failing], true);
	add_partings(view->partings, comparison->partings[!comparison->failing], false);
}

void diff_view_release(struct diff_view *view)
{
	g_free(view->verdict);
	g_free(view->parting_heading);
	g_ptr_array_unref(view->sides);
	g_ptr_array_unref(view->cells);
	g_ptr_array_unref(view->caveats);
	g_ptr_array_unref(view->partings);
}

static void print_paragraph(const GPtrArray *lines)
{
	for (guint i = 0; i < lines->len; i++)
		print_line("%s", (char *)lines->pdata[i]);
	putchar('\n');
}

void diff_print(const struct diff_view *view)
{
	struct table *table = table_create(">change", ">", ">before", ">after", "", "", NULL);

	print_paragraph(view->sides);
	if (view->parting_heading) {
		print_heading("%s", view->parting_heading);
		print_paragraph(view->partings);
	}
	print_heading("%s", view->verdict);
	for (guint i = DIFF_COLUMNS; i < view->cells->len; i++)
		table_cell(table, "%s", (char *)view->cells->pdata[i]);
	table_print(table);
	for (guint i = 0; i < view->caveats->len; i++)
		printf("\n%s\n", (char *)view->caveats->pdata[i]);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * In JSON, critical[] and candidates[] have name, kind, comm and state. The first adds ns, and the
 * second path_ns, max_gain_ns and whole: a child program whose time is spread over many functions
 * is also ranked as one. Each of doubts[] has a kind from the table below.
 */
#include "output/path/whatif.h"

#include "base/units.h"
#include "output/format/table.h"
#include "output/format/terminal.h"
#include "output/path/path_json.h"
#include "output/path/path_text.h"

#define PARTS_SHOWN 5
#define CANDIDATES_IN_BRIEF 3
#define MIN_PERCENT_SHOWN 1
#define MIN_PERCENT_IN_BRIEF 5

/* Each follows the name that the doubt is about, if it has one. */
static const struct {
	const char *name;
	const char *text;
} doubts[NR_DOUBTS] = {
	[DOUBT_SHARED_WORK] = { "shared_work",
				"'s threads ended together, and would not now. If they take their work "
				"from one queue, they would divide it anew, and end sooner than this" },
	[DOUBT_SIZED_BY_CPUS] = { "sized_by_cpus", " had a busy thread for each CPU. It is taken "
						   "to start no more than it did" },
	[DOUBT_SAME_JOBS] = { "same_jobs", " is taken to run as many jobs at once as it did" },
	[DOUBT_GOROUTINES] = { "goroutines",
			       " is in Go: its goroutines' sleeps stay as they were, and they would be placed anew" },
	[DOUBT_POLLING] = { "polling", " takes many short sleeps. If it polls, what it waits for "
				       "cannot be seen, and the sleeps stay as they were" },
	[DOUBT_OUTSIDERS] = { "outsiders", "much of the time is waiting for what was not recorded, "
					   "which is taken to last as long as it did" },
	[DOUBT_GAPS] = { "gaps", "events are missing, and those gaps stay as they were" },
	[DOUBT_FEW_SAMPLES] = { "few_samples", " has too few samples to know its time; record for "
					       "longer, or time it with -F" },
	[DOUBT_POOR_REPLAY] = { "poor_replay",
				"even with no change, the replay is over 5% from the "
				"recorded time; the prediction is scaled by that" },
};

static double percent(u64 part, u64 whole)
{
	return 100.0 * (double)part / (double)MAX(whole, 1);
}

static char *part_text(const struct critical_part *part)
{
	if (part->is_whole)
		return g_strdup_printf("all of %s", part->comm);
	if (part->target.kind == TARGET_THREAD)
		return g_strdup_printf("%s, where it has no samples", part->comm);
	if (part->target.kind == TARGET_WAIT &&
	    !strcmp(part->target.name, state_names[part->state]))
		return g_strdup(part->comm);
	return g_strdup_printf("%s in %s", part->comm, part->target.name);
}

static void add_part_cells(struct table *table, u64 ns, u64 whole, const struct critical_part *part)
{
	g_autofree char *text = part_text(part);

	table_duration(table, ns);
	table_cell(table, "%.0f%%", percent(ns, whole));
	table_cell(table, "%s", state_names[part->state]);
	table_cell(table, "%s", text);
}

static u64 wall_ns(const struct whatif *whatif)
{
	return whatif->subject.span.to - whatif->subject.span.from;
}

static bool is_worth_showing(const struct whatif *whatif, const struct candidate *candidate,
			     bool in_brief)
{
	if (in_brief)
		return percent(candidate->max_gain_ns, wall_ns(whatif)) >= MIN_PERCENT_IN_BRIEF;
	/* What is busy beside the path is listed to say that it is not worth the work. */
	return percent(MAX(candidate->max_gain_ns, candidate->ns), wall_ns(whatif)) >=
	       MIN_PERCENT_SHOWN;
}

static void print_candidates(const struct whatif *whatif, bool in_brief)
{
	struct table *table = table_create(">on the path", ">gain at most", ">", "", "", NULL);

	for (guint i = 0; i < whatif->candidates->len && (!in_brief || i < CANDIDATES_IN_BRIEF);
	     i++) {
		const struct candidate *candidate =
			&g_array_index(whatif->candidates, struct candidate, i);

		if (!is_worth_showing(whatif, candidate, in_brief))
			continue;
		table_duration(table, candidate->part.ns);
		add_part_cells(table, candidate->max_gain_ns, wall_ns(whatif), &candidate->part);
	}
	table_print(table);
}

void whatif_print_brief(const struct whatif *whatif)
{
	const struct candidate *best = (const void *)whatif->candidates->data;

	if (!whatif->candidates->len || !is_worth_showing(whatif, best, true))
		return;
	print_heading("What would help, if it took no time at all");
	print_candidates(whatif, true);
	putchar('\n');
}

static char *scenario_text(const struct whatif *whatif)
{
	const struct scenario *scenario = &whatif->scenario;
	GString *text = g_string_new(NULL);

	for (u32 i = 0; i < scenario->nr_speedups; i++) {
		const struct speedup *speedup = &scenario->speedups[i];

		g_string_append_printf(text, "%s%s %s %g times as fast", i ? ", " : "With ",
				       target_kind_names[speedup->target.kind],
				       speedup->target.name, speedup->factor);
	}
	if (scenario->cpus)
		g_string_append_printf(text, "%s %u CPU%s, not %u", text->len ? ", on" : "On",
				       scenario->cpus, scenario->cpus == 1 ? "" : "s",
				       whatif->prediction->recorded_cpus);
	return g_string_free(text, FALSE);
}

static void print_prediction(const struct whatif *whatif)
{
	struct table *table = table_create(">critical then", ">", "", "", NULL);
	const struct prediction *prediction = whatif->prediction;
	s64 change = (s64)prediction->predicted_ns - (s64)prediction->wall_ns;
	g_autofree char *scenario = scenario_text(whatif);

	print_heading("%s: %s, or %s %s (%+.1f%%)", scenario, DURATION(prediction->predicted_ns),
		      DURATION(llabs(change)), change > 0 ? "more" : "less",
		      100.0 * (double)change / (double)prediction->wall_ns);
	for (guint i = 0; i < MIN(prediction->critical->len, PARTS_SHOWN); i++) {
		const struct critical_part *part =
			&g_array_index(prediction->critical, struct critical_part, i);

		if (percent(part->ns, prediction->predicted_ns) >= MIN_PERCENT_SHOWN)
			add_part_cells(table, part->ns, prediction->predicted_ns, part);
	}
	table_print(table);
}

void whatif_print(struct catalog *catalog, const struct whatif *whatif)
{
	g_autofree char *label = thread_label(catalog, whatif->subject.span.thread);
	g_autofree char *title = path_thread_title(whatif->subject.span.thread);
	bool has_doubts = false;

	print_heading("%s  %s   %s", label, title, DURATION(wall_ns(whatif)));
	if (whatif->scenario.nr_speedups || whatif->scenario.cpus) {
		print_prediction(whatif);
	} else {
		print_candidates(whatif, false);
		puts("\nA function's gain is for its own time, with the runtime's work for it. Try one with --faster NAME=2.");
	}
	for (int doubt = 0; doubt < NR_DOUBTS; doubt++) {
		if (!whatif->prediction->doubts[doubt])
			continue;
		if (!has_doubts)
			puts("\nDo not rely on this:");
		has_doubts = true;
		print_line("  %s%s.", whatif->prediction->doubts[doubt], doubts[doubt].text);
	}
}

static void put_part(struct json *json, const struct critical_part *part, const char *time_key)
{
	json_put_string(json, "name", part->target.name);
	json_put_string(json, "kind", target_kind_names[part->target.kind]);
	json_put_string(json, "comm", part->comm);
	json_put_string(json, "state", state_names[part->state]);
	json_put_uint(json, time_key, part->ns);
}

void candidates_json(struct json *json, const GArray *candidates)
{
	json_begin_array(json, "candidates");
	for (guint i = 0; i < candidates->len; i++) {
		const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);

		json_begin_object(json, NULL);
		put_part(json, &candidate->part, "path_ns");
		json_put_bool(json, "whole", candidate->part.is_whole);
		json_put_uint(json, "max_gain_ns", candidate->max_gain_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

void whatif_json(struct json *json, struct catalog *catalog, const struct whatif *whatif)
{
	const struct prediction *prediction = whatif->prediction;

	thread_identity_json(json, catalog, whatif->subject.span.thread);
	json_put_uint(json, "wall_ns", prediction->wall_ns);
	json_put_uint(json, "predicted_ns", prediction->predicted_ns);
	json_put_uint(json, "replayed_ns", prediction->replayed_ns);
	json_put_uint(json, "recorded_cpus", prediction->recorded_cpus);
	candidates_json(json, whatif->candidates);
	json_begin_array(json, "critical");
	for (guint i = 0; i < prediction->critical->len; i++) {
		json_begin_object(json, NULL);
		put_part(json, &g_array_index(prediction->critical, struct critical_part, i), "ns");
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "doubts");
	for (int doubt = 0; doubt < NR_DOUBTS; doubt++) {
		g_autofree char *text =
			g_strconcat(prediction->doubts[doubt] ?: "", doubts[doubt].text, NULL);

		if (!prediction->doubts[doubt])
			continue;
		json_begin_object(json, NULL);
		json_put_string(json, "kind", doubts[doubt].name);
		json_put_string(json, "text", text);
		json_end_object(json);
	}
	json_end_array(json);
}

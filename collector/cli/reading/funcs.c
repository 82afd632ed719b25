// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>

#include "cli/reading_calls.h"
#include "output/calls/calls_json.h"
#include "output/calls/calls_text.h"
#include "output/format/plot.h"
#include "output/format/terminal.h"

struct funcs_options {
	enum call_order order;
	GPtrArray *patterns;
	u64 min_time;
	u64 limit;
	u64 depth;
	const char *histogram;
	bool per_thread;
	bool tree;
	bool waits;
	bool durations;
};

static int option_order(void *member, const char *value)
{
	return option_choice(member, value, call_order_names, NR_CALL_ORDERS);
}

static const struct option_spec specs[] = {
	OPTION('s', "sort", "KEY", option_order, struct funcs_options, order,
	       "wall (default), self, cpu, blocked, calls, p99, max, name, ..."),
	OPTION('F', "filter", "GLOB", option_append, struct funcs_options, patterns,
	       "only these functions; repeatable"),
	OPTION(0, "min-time", "DURATION", option_duration, struct funcs_options, min_time,
	       "only functions with at least this much wall time"),
	OPTION('n', "top", "N", option_count, struct funcs_options, limit,
	       "only the first N rows of a table"),
	OPTION(0, "per-thread", NULL, option_flag, struct funcs_options, per_thread,
	       "each thread apart"),
	OPTION(0, "waits", NULL, option_flag, struct funcs_options, waits,
	       "show blocked time by reason"),
	OPTION(0, "durations", NULL, option_flag, struct funcs_options, durations,
	       "show min, mean, p50, p99, max and deviation"),
	OPTION(0, "tree", NULL, option_flag, struct funcs_options, tree, "show the call tree"),
	OPTION(0, "depth", "N", option_count, struct funcs_options, depth,
	       "only the first N levels of the tree"),
	OPTION(0, "histogram", "FUNC", option_string, struct funcs_options, histogram,
	       "plot the durations of this function's calls"),
	{},
};

static bool matches(const struct funcs_options *options, const struct symbol *symbol)
{
	if (options->histogram)
		return symbol_has_name(symbol, options->histogram);
	for (guint i = 0; options->patterns && i < options->patterns->len; i++)
		if (symbol_has_name(symbol, options->patterns->pdata[i]) ||
		    !fnmatch(options->patterns->pdata[i], symbol->name, 0))
			return true;
	return !options->patterns;
}

static bool takes_long_enough(const struct funcs_options *options, const struct call_totals *totals)
{
	return call_times_wall(&totals->total) >= options->min_time;
}

static int choose_functions(const struct funcs_options *options, const struct calls *calls,
			    GPtrArray *functions)
{
	guint kept = 0, matching = 0;

	for (guint i = 0; i < functions->len; i++) {
		struct function_stats *function = functions->pdata[i];

		if (!matches(options, function->totals.symbol))
			continue;
		matching++;
		if (takes_long_enough(options, &function->totals))
			functions->pdata[kept++] = function;
	}
	g_ptr_array_set_size(functions, (int)kept);
	if (!matching && (options->histogram || options->patterns))
		return fail_no_such_call(calls, options->histogram ?: options->patterns->pdata[0]);
	return 0;
}

/* A function that matches is shown with its callers and its callees. */
static void choose_branches(const struct funcs_options *options, GPtrArray *branches)
{
	g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
	u32 match_depth = UINT32_MAX;
	guint kept = 0;

	for (guint i = 0; i < branches->len; i++) {
		struct branch_stats *branch = branches->pdata[i];

		if (branch->node->depth <= match_depth)
			match_depth = matches(options, branch->totals.symbol) ?
					      branch->node->depth :
					      UINT32_MAX;
		if (match_depth == UINT32_MAX || !takes_long_enough(options, &branch->totals))
			continue;
		while (branch && g_hash_table_add(shown, branch))
			branch = branch->parent;
	}
	for (guint i = 0; i < branches->len; i++) {
		struct branch_stats *branch = branches->pdata[i];

		if (g_hash_table_contains(shown, branch) &&
		    (!options->depth || branch->node->depth < options->depth))
			branches->pdata[kept++] = branch;
	}
	g_ptr_array_set_size(branches, (int)kept);
}

struct answer {
	GPtrArray *functions;
	GPtrArray *branches; /* NULL without --tree */
	struct histogram durations;
	bool cpu_known;
};

static void print_json(const struct funcs_options *options, const struct answer *answer,
		       const struct trace *trace)
{
	struct json *json = json_begin_answer();

	json_put_bool(json, "cpu_known", answer->cpu_known);
	json_put_uint(json, "lost", trace->lost);
	functions_json(json, answer->functions, 0);
	if (answer->branches)
		branches_json(json, answer->branches, 0);
	if (options->histogram)
		json_put_histogram(json, "histogram", &answer->durations);
	json_end_answer(json);
}

static void print_text(const struct funcs_options *options, const struct answer *answer)
{
	bool durations = options->durations || options->histogram || options->order >= BY_MIN;
	enum function_columns columns = durations ? COLUMNS_DURATIONS : COLUMNS_TIMES;

	pager_start();
	if (answer->branches)
		branches_print(answer->branches, options->limit);
	else
		functions_print(answer->functions, options->waits ? COLUMNS_WAITS : columns,
				options->limit);
	if (options->histogram) {
		putchar('\n');
		plot_histogram(&answer->durations);
	}
}

static int show(const struct reading *reading, const struct funcs_options *options,
		const struct calls *calls, struct call_stats *stats)
{
	g_autoptr(GPtrArray) functions = call_stats_functions(stats, options->order);
	g_autoptr(GPtrArray) branches = NULL;
	struct answer answer = { .functions = functions };
	int err;

	if (!functions->len && !trace_group_events(reading->trace, CALL_GROUPS) &&
	    !reading_has_window(reading))
		return fail_no_calls(reading->trace);
	for (guint i = 0; i < functions->len; i++) {
		const struct call_totals *totals = functions->pdata[i];

		answer.cpu_known |= !!call_times_sum(&totals->total, 0, CALL_THREAD);
	}
	answer.cpu_known |= !!reading->trace->events[WL_EV_SCHED_SWITCH];
	err = choose_functions(options, calls, functions);
	if (err)
		return err;
	if (options->tree) {
		branches = call_stats_branches(stats, options->order);
		choose_branches(options, branches);
		answer.branches = branches;
	}
	for (guint i = 0; options->histogram && i < functions->len; i++)
		histogram_merge(&answer.durations, function_durations(functions->pdata[i]));

	if (reading->json)
		print_json(options, &answer, reading->trace);
	else
		print_text(options, &answer);
	histogram_release(&answer.durations);
	fflush(stdout);
	pager_stop();
	if (!functions->len)
		remark("note: no call was recorded in the chosen threads and time");
	else if (!answer.cpu_known)
		remark("note: CPU time is unknown: the trace has no sched events; "
		       "recording those needs root");
	return 0;
}

static int answer(struct reading *reading, void *data)
{
	const struct funcs_options *options = data;
	struct query_needs needs = { NEED_CALL_STATS, .per_thread = options->per_thread };
	struct query_scope scope = reading_scope(reading);
	__autoquery struct query *query = query_create(reading->trace, &scope, &needs);
	int err;

	if (options->waits + options->durations + options->tree > 1)
		err = fail(-EUSAGE, "choose one of --waits, --durations and --tree");
	else if (options->depth && !options->tree)
		err = fail(-EUSAGE, "--depth needs --tree");
	else
		err = query_load(query) ?: reading_check_choice(reading, THREAD_TRACED);
	return err ?: show(reading, options, query->calls, query->call_stats);
}

static int run(const struct verb *verb, int argc, char **argv)
{
	return reading_run(verb, argc, argv, specs, &(struct funcs_options){}, answer);
}

static const struct verb funcs_verb = {
	.name = "funcs",
	.section = VERB_ANSWERS,
	.summary = "each function's time: on the CPU, runnable and blocked",
	.examples = "  wakeline funcs --sort self-cpu --top 20\n"
		    "  wakeline funcs --tree --min-time 1ms\n"
		    "  wakeline funcs --histogram processCommand\n",
	.run = run,
};
REGISTER_VERB(funcs_verb);

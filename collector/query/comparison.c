// SPDX-License-Identifier: GPL-2.0-only
#include "query/comparison.h"

#include "query/explanation.h"

struct comparison *comparison_create(const struct comparison_question *question)
{
	struct comparison *comparison = g_new0(struct comparison, 1);

	comparison->question = *question;
	for (int side = 0; side < NR_SIDES; side++) {
		comparison->sides[side].runs =
			g_ptr_array_new_with_free_func((GDestroyNotify)run_times_destroy);
		comparison->side_flames[side] = question->wants_flame ? flame_create_sum() : NULL;
	}
	return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
	for (int side = 0; side < NR_SIDES; side++) {
		g_ptr_array_unref(comparison->sides[side].runs);
		outcomes_destroy(comparison->sides[side].outcomes[false]);
		outcomes_destroy(comparison->sides[side].outcomes[true]);
		g_clear_pointer(&comparison->partings[side], g_array_unref);
		flame_destroy(comparison->side_flames[side]);
	}
	g_clear_pointer(&comparison->changes, g_array_unref);
	outcomes_destroy(comparison->next_outcomes);
	flame_destroy(comparison->flame);
	g_free(comparison);
}

static bool is_of_commands(const struct comparison *comparison)
{
	return !comparison->question.function && !comparison->question.requests.label;
}

struct query *comparison_query(struct comparison *comparison, struct trace *trace,
			       const struct query_scope *scope)
{
	struct query_needs needs = needs_for_path(&comparison->question.requests);
	struct query *query;

	needs.parts |= comparison->question.wants_flame ? NEED_PATH_PROFILES : 0;
	query = query_create(trace, scope, &needs);
	g_clear_pointer(&comparison->next_outcomes, outcomes_destroy);
	if (is_of_commands(comparison))
		comparison->next_outcomes = outcomes_create(query->timeline, scope->filter);
	return query;
}

static int explain(const struct comparison_question *question, struct query *query,
		   struct explanation **explanation)
{
	struct subject subject;
	int found;

	if (question->function)
		return explanation_of_calls(query, question->function, false, 0, explanation);
	if (question->requests.label)
		return explanation_of_requests(query, false, 0, explanation);
	found = subject_of_thread(query, &subject);
	if (found <= 0)
		return found ?: fail(-ESRCH, "the trace has none of the chosen threads");
	return explanation_create(query, &subject, EXPLAIN_SUMMARY, 0, explanation);
}

static void keep_outcomes(struct comparison *comparison, struct comparison_side *side,
			  const struct process *process)
{
	bool failed = process->exited && process->exit_status;

	side->command = side->command ?: g_intern_string(process->command_line);
	side->nr_failed += failed;
	if (side->outcomes[failed] || !process->exited)
		return;
	side->outcomes[failed] = g_steal_pointer(&comparison->next_outcomes);
}

int comparison_add(struct comparison *comparison, enum side side, struct query *query)
{
	__autoexplanation struct explanation *explanation = NULL;
	struct comparison_side *own = &comparison->sides[side];
	struct run_times *times = run_times_create();
	int err;

	query->place_observer = &times->observer;
	err = explain(&comparison->question, query, &explanation);
	query->place_observer = NULL;
	if (err) {
		run_times_destroy(times);
		return err;
	}
	run_times_finish(times);
	times->is_sampled = trace_was_sampled(query->trace);
	g_ptr_array_add(own->runs, times);
	own->nr_paths += times->nr_paths;
	if (is_of_commands(comparison)) {
		keep_outcomes(comparison, own, explanation->subject.span.thread->process);
		own->is_cut_short |= !trace_is_complete(query->trace);
	}
	if (comparison->side_flames[side]) {
		struct flame *flame =
			flame_create(explanation->summary->profile, FLAME_WALL, false);

		flame_add_to_sum(comparison->side_flames[side], flame, MAX(times->nr_paths, 1),
				 name_without_numbers);
		flame_destroy(flame);
	}
	return 0;
}

static void find_partings(struct comparison *comparison)
{
	for (int failing = AFTER; failing >= BEFORE; failing--) {
		const struct outcomes *failed = comparison->sides[failing].outcomes[true];
		const struct outcomes *passed = comparison->sides[!failing].outcomes[false];

		if (!failed || !passed)
			continue;
		comparison->failing = failing;
		comparison->partings[failing] = outcomes_partings(failed, passed);
		comparison->partings[!failing] = outcomes_partings(passed, failed);
		return;
	}
}

void comparison_finish(struct comparison *comparison)
{
	GPtrArray *runs[NR_SIDES] = { comparison->sides[BEFORE].runs,
				      comparison->sides[AFTER].runs };

	comparison->changes = compare_runs(runs, &comparison->total);
	find_partings(comparison);
	if (comparison->question.wants_flame)
		comparison->flame =
			flame_create_comparison(comparison->side_flames[BEFORE], runs[BEFORE]->len,
						comparison->side_flames[AFTER], runs[AFTER]->len);
}

bool comparison_is_slower(const struct comparison *comparison, double percent)
{
	const struct change *total = &comparison->total;

	return (double)change_ns(total) > (double)total->ns[BEFORE] * percent / 100 &&
	       change_ns(total) > total->margin_ns;
}

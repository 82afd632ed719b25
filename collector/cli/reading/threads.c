// SPDX-License-Identifier: GPL-2.0-only
#include "output/system/threads.h"

#include "cli/reading.h"
#include "output/format/terminal.h"
#include "output/reasons/unseen_reasons.h"

struct threads_options {
	enum thread_order order;
	u64 limit;
	bool kernel;
};

static int option_order(void *member, const char *value)
{
	return option_choice(member, value, thread_order_names, NR_THREAD_ORDERS);
}

static const struct option_spec specs[] = {
	OPTION('s', "sort", "KEY", option_order, struct threads_options, order,
	       "running (default), runnable, blocked, disk, network or tid"),
	OPTION('n', "top", "N", option_count, struct threads_options, limit,
	       "only the first N rows of the table"),
	OPTION('k', "kernel", NULL, option_flag, struct threads_options, kernel,
	       "give each kernel thread its own row"),
	{},
};

static int show(const struct reading *reading, const struct threads_options *options,
		struct query *query)
{
	g_autoptr(GArray) rows = thread_rows(query, options->order);
	bool chosen = reading_has_ids(reading);
	struct json *json;
	int err;

	if (!rows->len && chosen)
		return fail_no_such_thread(reading);
	err = thread_rows_add_reasons(query, rows);
	if (err)
		return err;
	if (!reading->json) {
		pager_start();
		threads_print(query->catalog, rows, options->limit, options->kernel || chosen);
		threads_print_missed(states_missed_switches(query->timeline->states));
		return 0;
	}
	json = json_begin_answer();
	threads_json(json, query->catalog, rows, 0);
	json_put_uint(json, "lost", query->trace->lost);
	json_put_uint(json, "missed_switches", states_missed_switches(query->timeline->states));
	unseen_reasons_json(json, query->catalog);
	json_end_answer(json);
	return 0;
}

static int answer(struct reading *reading, void *options)
{
	__autoquery struct query *query = reading_query(reading, NEED_REASONS);
	int err = query_load(query) ?: reading_check_window(reading);

	err = err ?: reading_require_scheduling(reading, query);
	return err ?: show(reading, options, query);
}

static int run(const struct verb *verb, int argc, char **argv)
{
	return reading_run(verb, argc, argv, specs, &(struct threads_options){}, answer);
}

static const struct verb threads_verb = {
	.name = "threads",
	.section = VERB_ANSWERS,
	.summary = "where each thread's time went",
	.examples = "  wakeline threads --sort runnable --top 10\n"
		    "  wakeline threads -p 1234 --time 2s,3s\n",
	.run = run,
};
REGISTER_VERB(threads_verb);

// SPDX-License-Identifier: GPL-2.0-only
#include "output/path/requests.h"

#include "cli/reading.h"
#include "output/format/terminal.h"

#define DEFAULT_ROWS 10

struct requests_options {
	const char *label;
	u64 rows;
};

static const struct option_spec specs[] = {
	OPTION(0, "label", "LABEL", option_string, struct requests_options, label,
	       "only those with this label, or to this address"),
	OPTION('n', "top", "N", option_count, struct requests_options, rows,
	       "this many groups, and this many of the slowest (default 10; 0 for up to 1000)"),
	{},
};

int reading_require_requests(const struct reading *reading, const struct query *query)
{
	const char *label = query->request_choice.label;
	int err = reading_require(reading, WL_GROUP_BIT(SYSCALL));

	if (err || query->requests->whole->len || query->requests->partial->len)
		return err;
	if (!series_count(messages_requests(graph_messages(query->graph))))
		return fail(
			-ENOENT,
			"no recorded process answered a request on a socket; record the server, with -p or --name");
	if (label)
		return fail(
			-ENOENT,
			"no request has the label or address '%s'; 'wakeline requests' lists those there are",
			label);
	return fail(-ENOENT, "no request was served by the chosen threads in the chosen time");
}

static int answer(struct reading *reading, void *data)
{
	const struct requests_options *options = data;
	struct query_scope scope = reading_scope(reading);
	__autoquery struct query *query = query_create(
		reading->trace, &scope,
		&(struct query_needs){ NEED_REQUESTS, .request_label = options->label });
	int err = query_load(query) ?: reading_check_choice(reading, THREAD_TRACED);
	struct json *json;

	/* To a script, that there were none is an answer. */
	if (reading->json && !options->label)
		err = err ?: reading_require(reading, WL_GROUP_BIT(SYSCALL));
	else
		err = err ?: reading_require_requests(reading, query);
	if (err)
		return err;
	if (reading->json) {
		json = json_begin_answer();
		json_put_uint(json, "lost", reading->trace->lost);
		requests_json(json, query);
		json_end_answer(json);
	} else {
		pager_start();
		requests_print(query, options->rows);
	}
	return query_error(query);
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct requests_options options = { .rows = DEFAULT_ROWS };

	return reading_run(verb, argc, argv, specs, &options, answer);
}

static const struct verb requests_verb = {
	.name = "requests",
	.section = VERB_ANSWERS,
	.summary = "the requests that a service answered: how long they took, and the slowest",
	.examples = "  wakeline requests\n"
		    "  wakeline requests --label 'GET /users/:id'\n"
		    "  wakeline requests -p 1234 --time 10s,20s --json\n",
	.run = run,
};
REGISTER_VERB(requests_verb);

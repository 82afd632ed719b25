// SPDX-License-Identifier: GPL-2.0-only
#include "output/info.h"

#include <sys/stat.h>

#include "cli/reading.h"
#include "output/terminal.h"
#include "trace/schema.h"

struct info_options {
	bool processes;
};

static const struct option_spec specs[] = {
	OPTION(0, "processes", NULL, option_flag, struct info_options, processes,
	       "the process lists from before and after the recording"),
	{},
};

static u64 size_of_inputs(const struct reading *reading)
{
	struct stat status;
	u64 bytes = 0;

	for (guint i = 0; i < reading->inputs->len; i++) {
		if (stat(reading->inputs->pdata[i], &status) || !S_ISREG(status.st_mode))
			return 0;
		bytes += status.st_size;
	}
	return bytes;
}

static int answer(struct reading *reading, void *context)
{
	const struct info_options *options = context;
	bool filters = reading_has_ids(reading);
	struct trace *trace = reading->trace;
	const struct event *ev;
	int got;

	while ((got = trace_next(trace, &ev)) > 0)
		if (filters && event_counts(ev) && !reading_wants_event(reading, ev))
			trace->events[ev->type]--;
	got = got ?: reading_check_choice(reading, THREAD_NAMED);
	if (got)
		return got;
	terminal_make_way();
	if (reading->json)
		info_print_json(trace, size_of_inputs(reading));
	else if (options->processes)
		info_print_processes(trace);
	else
		info_print(trace, filters ? 0 : size_of_inputs(reading));
	return 0;
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct info_options options = {};

	return reading_run(verb, argc, argv, specs, &options, answer);
}

static const struct verb info_verb = {
	.name = "info",
	.section = VERB_FILES,
	.comes_first = true,
	.summary = "say what a trace holds, and what was lost",
	.examples = "  wakeline info\n"
		    "  wakeline info -i client.data -i server.data\n",
	.run = run,
};
REGISTER_VERB(info_verb);

// SPDX-License-Identifier: GPL-2.0-only
#include "output/info.h"

#include <sys/stat.h>

#include "cli/reading.h"
#include "output/format/terminal.h"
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

static void uncount_unchosen(void *context, const struct event *ev)
{
	struct reading *reading = context;

	if (event_counts(ev) && !reading_wants_event(reading, ev))
		reading->trace->events[ev->type]--;
}

static int answer(struct reading *reading, void *context)
{
	__autoquery struct query *query = reading_query(reading, NEED_TIMELINE);
	struct timeline_listener chooser = { UINT32_MAX, uncount_unchosen, .context = reading };
	const struct info_options *options = context;
	struct trace *trace = reading->trace;
	u64 missed;
	int err;

	if (reading_has_ids(reading))
		timeline_listen(query->timeline, &chooser);
	err = query_load(query) ?: reading_check_choice(reading, THREAD_NAMED);
	if (err)
		return err;
	missed = states_missed_switches(query->timeline->states);
	terminal_make_way();
	if (reading->json)
		info_print_json(trace, size_of_inputs(reading), missed);
	else if (options->processes)
		info_print_processes(trace);
	else
		info_print(trace, reading_has_ids(reading) ? 0 : size_of_inputs(reading), missed);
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
	.priority = 1,
	.summary = "say what a trace holds, and what was lost",
	.examples = "  wakeline info\n"
		    "  wakeline info -i client.data -i server.data\n",
	.run = run,
};
REGISTER_VERB(info_verb);

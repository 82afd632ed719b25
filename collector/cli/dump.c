// SPDX-License-Identifier: GPL-2.0-only
#include "output/dump.h"

#include "cli/reading.h"
#include "output/terminal.h"
#include "trace/schema.h"

struct dump_options {
	GPtrArray *names;
	bool all;
};

static const struct option_spec specs[] = {
	OPTION('e', "event", "NAME,...", option_names, struct dump_options, names,
	       "only these groups or events; globs are allowed"),
	OPTION(0, "all", NULL, option_flag, struct dump_options, all,
	       "also definitions, losses and restated events"),
	{},
};

static int choose_types(const GPtrArray *names, struct event_types *types, u32 *groups)
{
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		bool found = false;

		for (int type = 0; type < WL_MAX_TYPES; type++) {
			const struct event_schema *schema = &event_schemas[type];

			if (!schema->name || (strcmp(name, group_names[schema->group]) != 0 &&
					      !g_pattern_match_simple(name, schema->name)))
				continue;
			event_types_add(types, type);
			*groups |= 1U << schema->group;
			found = true;
		}
		if (!found)
			return fail(-EUSAGE, "'%s' is no group or event; %s", name,
				    "'wakeline info --json' lists those in the trace");
	}
	return 0;
}

static int answer(struct reading *reading, void *context)
{
	const struct dump_options *options = context;
	struct trace *trace = reading->trace;
	struct event_types types = {};
	const struct event *ev;
	struct dump *dump;
	u32 groups = 0;
	int got;

	if (options->names) {
		got = choose_types(options->names, &types, &groups);
		if (got)
			return got;
		trace_select(trace, groups);
	} else {
		event_types_add_groups(&types, UINT32_MAX);
	}
	trace->progress = NULL;
	if (!reading->follow)
		pager_start();
	dump = dump_create(reading->json);
	while ((got = trace_next(trace, &ev)) > 0 && !ferror_unlocked(stdout))
		if ((options->all || event_counts(ev)) && event_types_has(&types, ev->type) &&
		    reading_wants_event(reading, ev))
			dump_event(dump, trace->catalog, ev);
	dump_destroy(dump);
	return MIN(got, 0);
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct dump_options options = {};

	return reading_run_live(verb, argc, argv, specs, &options, answer);
}

static const struct verb dump_verb = {
	.name = "dump",
	.section = VERB_FILES,
	.summary = "list the events in time order",
	.examples = "  wakeline dump -t 1234 --time 1.5s,1.6s\n"
		    "  wakeline dump -e 'block,sched_process_*' --json\n"
		    "  sudo wakeline dump --follow --session web\n",
	.run = run,
};
REGISTER_VERB(dump_verb);

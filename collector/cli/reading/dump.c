// SPDX-License-Identifier: GPL-2.0-only
#include "output/dump.h"

#include "cli/reading.h"
#include "output/format/terminal.h"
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

static bool is_named(const GPtrArray *patterns, const char *name)
{
	for (guint i = 0; i < patterns->len; i++)
		if (g_pattern_match_simple(patterns->pdata[i], name))
			return true;
	return false;
}

/* Returns the groups that may hold what is named. */
static u32 choose_types(const GPtrArray *names, struct event_types *types)
{
	u32 groups = 0;

	for (int type = 0; type < WL_MAX_TYPES; type++) {
		const struct event_schema *schema = &event_schemas[type];

		if (!schema->name)
			continue;
		if (!names || is_named(names, schema->name) ||
		    is_named(names, group_names[schema->group]))
			event_types_add(types, type);
		if (event_types_has(types, type) || names_itself(type))
			groups |= 1U << schema->group;
	}
	return groups;
}

static bool is_chosen(const struct dump_options *options, const struct event_types *types,
		      struct catalog *catalog, const struct event *ev)
{
	if (!options->all && !event_counts(ev))
		return false;
	return event_types_has(types, ev->type) ||
	       (ev->size && names_itself(ev->type) &&
		is_named(options->names, dump_event_name(catalog, ev)));
}

static int answer(struct reading *reading, void *context)
{
	const struct dump_options *options = context;
	struct dump *dump = dump_create(reading->json);
	struct trace *trace = reading->trace;
	struct event_types types = {};
	const struct event *ev;
	bool found = false;
	int got;

	trace_select(trace, choose_types(options->names, &types));
	if (!reading->follow)
		pager_start();
	while ((got = trace_next(trace, &ev)) > 0 && !ferror_unlocked(stdout)) {
		if (is_chosen(options, &types, trace->catalog, ev) &&
		    reading_wants_event(reading, ev)) {
			dump_event(dump, trace->catalog, ev);
			found = true;
		}
	}
	dump_destroy(dump);
	if (!got && !found)
		got = reading_check_choice(reading, THREAD_NAMED);
	if (!got && !found && options->names)
		remark("no event matches; 'wakeline info --json' lists the kinds in the trace");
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

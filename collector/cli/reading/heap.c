// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading.h"
#include "output/format/terminal.h"
#include "output/heap_report.h"

static const struct option_spec specs[] = {
	OPTION('n', "top", "N", option_count, struct heap_report, max_stacks,
	       "show this many stacks (default 10; 0 for all)"),
	OPTION(0, "depth", "N", option_count, struct heap_report, max_frames,
	       "show this many frames of each (default 8; 0 for all)"),
	OPTION(0, "blocks", NULL, option_flag, struct heap_report, blocks,
	       "list each live block, with its time and thread"),
	OPTION(0, "stack", "N", option_count, struct heap_report, only_stack,
	       "only the stack with this number"),
	{},
};

static int check(const struct reading *reading, const struct heap_report *report)
{
	struct trace *trace = reading->trace;
	guint nr_stacks = report->sites->len;

	if (!trace_group_events(trace, WL_GROUP_BIT(HEAP)) && reading->window.to == UINT64_MAX) {
		if (!catalog_property(trace->catalog, 0, "heap"))
			return reading_lacks(reading, WL_GROUP_BIT(HEAP), "allocations",
					     "record with --heap");
		return fail(-ENODATA, "no allocation was seen during the recording");
	}
	if (report->only_stack > nr_stacks)
		return fail(-EUSAGE, "--stack %" PRIu64 ": there are only %u stacks",
			    report->only_stack, nr_stacks);
	return 0;
}

static void print_json(const struct heap_report *report)
{
	struct json *json = json_begin_answer();

	heap_report_json(json, report, 0);
	json_end_answer(json);
}

static int answer(struct reading *reading, void *options)
{
	__autoquery struct query *query = reading_query(reading, NEED_WHOLE_HEAP);
	struct heap_report *report = options;
	int err = query_load(query);

	report->heap = query->heap;
	report->since = query->heap_since;
	report->end = reading->trace->end;
	report->sites = heap_report_sites(report->heap, report->since);
	err = err ?: reading_check_choice(reading, THREAD_TRACED);
	err = err ?: check(reading, report);
	if (!err && reading->json) {
		print_json(report);
	} else if (!err) {
		pager_start();
		heap_report_print(report);
	}
	g_ptr_array_unref(report->sites);
	return err;
}

/* For this verb a lone time makes sense: it is short for ",TIME". */
static char *with_comma(const char *previous, const char *argument)
{
	if (!strchr(argument, ',') && !strcmp(previous, "--time"))
		return g_strconcat(",", argument, NULL);
	if (!strchr(argument, ',') && g_str_has_prefix(argument, "--time="))
		return g_strconcat("--time=,", strchr(argument, '=') + 1, NULL);
	return g_strdup(argument);
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct heap_report report = { .max_stacks = 10, .max_frames = 8 };
	g_auto(GStrv) arguments = g_new0(char *, argc + 1);

	for (int i = 0; i < argc; i++)
		arguments[i] = with_comma(i ? argv[i - 1] : "", argv[i]);
	return reading_run(verb, argc, arguments, specs, &report, answer);
}

static const struct verb heap_verb = {
	.name = "heap",
	.section = VERB_ANSWERS,
	.summary = "what is still allocated, by stack",
	.examples = "  wakeline heap                      growing stacks first\n"
		    "  wakeline heap --time 2s            the heap at that instant\n"
		    "  wakeline heap --time 2s,5s         what changed between two\n"
		    "  wakeline heap --stack 1 --blocks   each block of the first stack\n",
	.run = run,
};
REGISTER_VERB(heap_verb);

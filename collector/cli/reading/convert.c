// SPDX-License-Identifier: GPL-2.0-only
#include "base/progress.h"
#include "base/units.h"
#include "cli/reading_output.h"
#include "output/format/json.h"
#include "trace/copy.h"

struct convert_options {
	const char *output;
};

static const struct option_spec specs[] = {
	OPTION('o', "output", "FILE", option_string, struct convert_options, output,
	       "the trace file to write"),
	{},
};

static void print_json(const char *path, const struct writer_totals *totals)
{
	struct json *json = json_begin_answer();

	json_put_string(json, "output", path);
	json_put_uint(json, "events", totals->events);
	json_put_uint(json, "lost", totals->lost);
	json_put_uint(json, "file_bytes", totals->bytes);
	json_end_answer(json);
}

static int answer(struct reading *reading, void *context)
{
	const struct convert_options *options = context;
	struct copy_filter filter = reading_copy_filter(reading);
	struct writer_totals totals;
	struct new_file file;
	int err;

	if (!options->output)
		return fail(-EUSAGE, "name the file to write with -o");
	err = reading_output_open(&file, options->output);
	if (err)
		return err;
	progress_next("converting");
	err = trace_copy(reading->trace, &filter, file.fd, &totals);
	err = reading_output_close(&file, err ?: reading_check_choice(reading, THREAD_NAMED));
	if (err)
		return err;
	if (reading->json && strcmp(options->output, "-") != 0)
		print_json(options->output, &totals);
	else
		remark("wrote %s: %s events, %s lost%s, %s", options->output, COUNT(totals.events),
		       COUNT(totals.lost), MISSED_SWITCHES(totals.missed_switches),
		       SIZE(totals.bytes));
	return 0;
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct convert_options options = {};

	return reading_run(verb, argc, argv, specs, &options, answer);
}

static const struct verb convert_verb = {
	.name = "convert",
	.section = VERB_FILES,
	.summary = "write any inputs, or a part of them, as one trace file",
	.examples = "  wakeline convert -i lttng-trace/ -o wakeline.data\n"
		    "  wakeline convert --time 61s,62s -o one-second.data\n"
		    "  wakeline convert -i client.data -i server.data -o both.data\n",
	.run = run,
};
REGISTER_VERB(convert_verb);

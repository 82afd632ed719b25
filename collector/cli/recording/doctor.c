// SPDX-License-Identifier: GPL-2.0-only
#include "base/progress.h"
#include "capture/backends/readiness.h"
#include "cli/verb.h"
#include "output/format/json.h"

struct doctor_options {
	bool json;
};

static const char *const verdict_names[] = { "ok", "warning", "missing", "optional" };

static void print_json(const GArray *findings, const char *backend)
{
	struct json *json = json_begin_answer();

	json_put_bool(json, "can_record", backend);
	json_put_string(json, "backend", backend);
	json_begin_array(json, "checks");
	for (guint i = 0; i < findings->len; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);

		json_begin_object(json, NULL);
		json_put_string(json, "name", finding->topic);
		json_put_string(json, "status", verdict_names[finding->verdict]);
		json_put_string(json, "detail", finding->detail);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_answer(json);
}

/* Not a table: advice must not be cut at the terminal's edge. */
static void print_text(const GArray *findings, const char *backend)
{
	for (guint i = 0; i < findings->len; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);

		printf("%-8s %-11s %s\n", verdict_names[finding->verdict], finding->topic,
		       finding->detail);
	}
	if (backend)
		printf("\nReady to record, with the %s back end.\n", backend);
	else
		puts("\nCannot record the kernel's events as things are. Reading traces, and "
		     "--instrumented,\nwork without.");
}

static int run_doctor(const struct verb *verb, int argc, char **argv)
{
	static const struct option_spec specs[] = {
		OPTION(0, "json", NULL, option_flag, struct doctor_options, json, "answer in JSON"),
		{},
	};
	struct doctor_options options = {};
	const struct option_group groups[] = { { "Options", specs, &options }, {} };
	int result = verb_parse(verb, groups, argc, argv);
	g_autoptr(GArray) findings = NULL;
	const char *backend;

	if (result < 0)
		return result;
	progress_begin("trying each part");
	findings = readiness_examine(&backend);
	progress_end();
	(options.json ? print_json : print_text)(findings, backend);
	return 0;
}

static const struct verb doctor_verb = {
	.name = "doctor",
	.section = VERB_RECORDING,
	.summary = "what this kernel and these privileges allow, and how to get the rest",
	.examples = "  sudo wakeline doctor\n",
	.run = run_doctor,
};
REGISTER_VERB(doctor_verb);

// SPDX-License-Identifier: GPL-2.0-only
#include "output/bundle.h"

#include "base/progress.h"
#include "base/units.h"
#include "cli/reading_output.h"
#include "output/format/json.h"
#include "symbols/namer.h"

#define DEFAULT_BUNDLE "wakeline-bundle.tar.gz"
#define MISSING_SHOWN 5

static const struct option_spec specs[] = {
	OPTION('o', "output", "FILE", option_string, struct bundle_request, name,
	       "a .tar.gz, .tar.zst, .tar.xz, .tar or .zip (default " DEFAULT_BUNDLE ")"),
	{},
};

static void print_json(const char *path, const struct bundle_contents *contents)
{
	struct json *json = json_begin_answer();

	json_put_string(json, "output", path);
	json_put_uint(json, "events", contents->trace.events);
	json_put_uint(json, "binaries", contents->binaries);
	json_put_uint(json, "debug_files", contents->debug_files);
	json_begin_array(json, "missing");
	for (guint i = 0; i < contents->missing->len; i++)
		json_put_string(json, NULL, contents->missing->pdata[i]);
	json_end_array(json);
	json_end_answer(json);
}

static void tell(const char *path, const struct bundle_contents *contents)
{
	for (guint i = 0; i < MIN(contents->missing->len, MISSING_SHOWN); i++)
		remark("left out %s", (char *)contents->missing->pdata[i]);
	if (contents->missing->len > MISSING_SHOWN)
		remark("left out %u more; the bundle's binaries.txt lists them",
		       contents->missing->len - MISSING_SHOWN);
	remark("wrote %s: %s events, %u binar%s, %u debug file%s; next: wakeline report -i %s",
	       path, COUNT(contents->trace.events), contents->binaries,
	       contents->binaries == 1 ? "y" : "ies", contents->debug_files,
	       contents->debug_files == 1 ? "" : "s", path);
}

static int write_bundle(struct reading *reading, struct bundle_request request)
{
	struct copy_filter filter = reading_copy_filter(reading);
	struct bundle_contents contents;
	struct new_file file;
	int err = reading_refuse_input(reading, request.name) ?:
			  reading_output_open(&file, request.name);

	if (err)
		return err;
	request.trace = reading->trace;
	request.filter = &filter;
	request.sysroot = reading->sysroot;
	request.fd = file.fd;
	progress_next("bundling");
	err = bundle_write(&request, &contents);
	err = reading_output_close(&file, err ?: reading_check_choice(reading, THREAD_NAMED));
	if (!err && reading->json && strcmp(request.name, "-") != 0)
		print_json(request.name, &contents);
	else if (!err)
		tell(request.name, &contents);
	g_ptr_array_unref(contents.missing);
	return err;
}

static int answer(struct reading *reading, void *request)
{
	struct namer *namer;
	/* This is the last chance to name addresses from the machine's own files. */
	int err = namer_create(reading->symbol_files, reading->sysroot ?: "/", &namer);

	if (err)
		return err;
	namer_attach(namer, reading->trace->catalog);
	err = write_bundle(reading, *(struct bundle_request *)request);
	namer_destroy(namer);
	return err;
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct bundle_request request = { .name = DEFAULT_BUNDLE };

	return reading_run(verb, argc, argv, specs, &request, answer);
}

static const struct verb bundle_verb = {
	.name = "bundle",
	.section = VERB_FILES,
	.summary = "pack a trace with its binaries, to read it elsewhere",
	.examples = "  wakeline bundle -o failure.tar.gz\n"
		    "  wakeline report -i failure.tar.gz\n",
	.run = run,
};
REGISTER_VERB(bundle_verb);

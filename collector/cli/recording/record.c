// SPDX-License-Identifier: GPL-2.0-only
#include "base/progress.h"
#include "cli/recording/recording_verb.h"
#include "cli/verb.h"

static int record(struct recording *recording, char **command)
{
	bool failed;
	int result;

	clear_away_dead_sessions();
	result = recording_verb_start(recording, command, NULL);
	if (result)
		return MIN(result, 0);
	/* A command has the terminal to itself. */
	if (!*command)
		progress_begin("recording (Ctrl-C ends it)");
	result = recording_verb_run(recording, &failed);
	progress_end();
	return result;
}

static int run_record(const struct verb *verb, int argc, char **argv)
{
	struct recording *recording = recording_create(printing_listener);
	int result = verb_parse(verb, recording_options(recording), argc, argv);

	if (result > 0) {
		result = record(recording, argv + result);
		progress_begin("detaching");
	}
	recording_destroy(recording);
	return result;
}

static const struct verb record_verb = {
	.name = "record",
	.section = VERB_RECORDING,
	.priority = 1,
	.summary = "record a command, running processes or the whole machine",
	.arguments = "[-- COMMAND...]",
	.takes_command = true,
	.examples = "  sudo wakeline record -- make -j8\n"
		    "  sudo wakeline record --name redis-server -F processCommand -d 10s\n"
		    "  sudo wakeline record --name nginx -- curl http://localhost/\n"
		    "  sudo wakeline record -a -e sched,block -d 5s\n",
	.run = run_record,
};
REGISTER_VERB(record_verb);

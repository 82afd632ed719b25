// SPDX-License-Identifier: GPL-2.0-only
#include "base/progress.h"
#include "capture/session.h"
#include "cli/verb.h"

static int record(struct recording *recording, char **command)
{
	int result;

	session_clear_away_dead();
	progress_begin("attaching");
	result = recording_start(recording, command, NULL);
	progress_end();
	if (result)
		return MIN(result, 0);
	/* A command has the terminal to itself. */
	if (!*command)
		progress_begin("recording (Ctrl-C ends it)");
	result = recording_run(recording);
	progress_end();
	return result;
}

static int run_record(const struct verb *verb, int argc, char **argv)
{
	struct recording *recording = recording_create();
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
	.comes_first = true,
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

// SPDX-License-Identifier: GPL-2.0-only
#include "capture/recording.h"
#include "cli/verb.h"

static int run_record(const struct verb *verb, int argc, char **argv)
{
	struct recording *recording = recording_create();
	int result = verb_parse(verb, recording_options(recording), argc, argv);

	if (result > 0) {
		result = recording_start(recording, argv + result, NULL);
		result = result ? MIN(result, 0) : recording_run(recording);
	}
	recording_destroy(recording);
	return result;
}

static const struct verb record_verb = {
	.name = "record",
	.section = VERB_RECORDING,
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

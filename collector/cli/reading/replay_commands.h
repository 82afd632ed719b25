/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands of replay's prompt. */
#ifndef CLI_READING_REPLAY_COMMANDS_H
#define CLI_READING_REPLAY_COMMANDS_H

#include "analysis/replay/replay.h"
#include "cli/reading.h"
#include "output/format/json.h"

struct replayer {
	const struct reading *reading;
	struct replay *replay;
	bool quit;

	/* private */
	struct json *json; /* the running command's object, with --json */
	GArray *breakpoints;
	GArray *history; /* struct position */
};

void replayer_init(struct replayer *replayer, const struct reading *reading, struct replay *replay);
void replayer_release(struct replayer *replayer);

/* Runs one line, and prints the answer. Blank lines and comments do nothing. */
int replayer_run(struct replayer *replayer, const char *line);

#endif

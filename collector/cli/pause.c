// SPDX-License-Identifier: GPL-2.0-only
/* pause, and its opposite. */
#include "capture/session.h"
#include "cli/session_verb.h"

static int run_pause_or_resume(const struct verb *verb, int argc, char **argv)
{
	enum session_action action = strcmp(verb->name, "pause") ? SESSION_RESUME : SESSION_PAUSE;
	const char *name = DEFAULT_SESSION;
	struct session_reply reply;

	return session_verb_parse(verb, argc, argv, &name, NULL, NULL) ?:
		       session_call(name, action, NULL, -1, &reply);
}

static const struct verb pause_verb = {
	.name = "pause",
	.section = VERB_SESSIONS,
	.summary = "record nothing for a while; the gap reads as unknown",
	.examples = "  sudo wakeline pause --session web\n",
	.run = run_pause_or_resume,
};
REGISTER_VERB(pause_verb);

static const struct verb resume_verb = {
	.name = "resume",
	.section = VERB_SESSIONS,
	.summary = "go on after a pause",
	.examples = "  sudo wakeline resume --session web\n",
	.run = run_pause_or_resume,
};
REGISTER_VERB(resume_verb);

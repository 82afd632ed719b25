// SPDX-License-Identifier: GPL-2.0-only
/* pause, and its opposite. */
#include "capture/session/session.h"
#include "cli/recording/session_verb.h"

static int ask_session(const struct verb *verb, int argc, char **argv, enum session_action action)
{
	const char *name = DEFAULT_SESSION;
	struct session_reply reply;

	return session_verb_parse(verb, argc, argv, &name, NULL, NULL) ?:
		       session_call(name, action, -1, &reply);
}

static int run_pause(const struct verb *verb, int argc, char **argv)
{
	return ask_session(verb, argc, argv, SESSION_PAUSE);
}

static const struct verb pause_verb = {
	.name = "pause",
	.section = VERB_SESSIONS,
	.priority = 2,
	.summary = "record nothing for a while; the gap reads as unknown",
	.examples = "  sudo wakeline pause --session web\n",
	.run = run_pause,
};
REGISTER_VERB(pause_verb);

static int run_resume(const struct verb *verb, int argc, char **argv)
{
	return ask_session(verb, argc, argv, SESSION_RESUME);
}

static const struct verb resume_verb = {
	.name = "resume",
	.section = VERB_SESSIONS,
	.priority = 1,
	.summary = "go on after a pause",
	.examples = "  sudo wakeline resume --session web\n",
	.run = run_resume,
};
REGISTER_VERB(resume_verb);

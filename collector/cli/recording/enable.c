// SPDX-License-Identifier: GPL-2.0-only
/* enable, and its opposite. */
#include "base/progress.h"
#include "capture/session/session.h"
#include "cli/recording/recording_verb.h"
#include "cli/recording/session_verb.h"

static int change_session(const struct verb *verb, int argc, char **argv,
			  enum session_action action)
{
	const char *name = NULL;
	struct session_change *change = session_change_create(&name);
	int result = verb_parse(verb, session_change_options(change), argc, argv);

	/* The session parses the same words again; this was for help and early errors. */
	session_change_destroy(change);
	if (result < 0)
		return result;
	if (argc == 1 + (name ? 1 + !strchr(argv[1], '=') : 0))
		return fail(-EUSAGE, "say what to %s: -e GROUP, -F GLOB or --probe NAME",
			    verb->name);
	progress_begin(WAITING_FOR_SESSION);
	return session_call_change(name ? name : DEFAULT_SESSION, action, argv, &printing_listener);
}

static int run_enable(const struct verb *verb, int argc, char **argv)
{
	return change_session(verb, argc, argv, SESSION_ENABLE);
}

static const struct verb enable_verb = {
	.name = "enable",
	.section = VERB_SESSIONS,
	.priority = 4,
	.summary = "add event groups, functions or probes to a running session",
	.examples = "  sudo wakeline enable -e syscall -F 'handle_*'\n",
	.run = run_enable,
};
REGISTER_VERB(enable_verb);

static int run_disable(const struct verb *verb, int argc, char **argv)
{
	return change_session(verb, argc, argv, SESSION_DISABLE);
}

static const struct verb disable_verb = {
	.name = "disable",
	.section = VERB_SESSIONS,
	.priority = 3,
	.summary = "take event groups, functions or probes out of a running session",
	.examples = "  sudo wakeline disable -e irq,net\n",
	.run = run_disable,
};
REGISTER_VERB(disable_verb);

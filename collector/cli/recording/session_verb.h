/* SPDX-License-Identifier: GPL-2.0-only */
/* What the verbs that control a session share. */
#ifndef CLI_RECORDING_SESSION_VERB_H
#define CLI_RECORDING_SESSION_VERB_H

#include "cli/verb.h"

#define WAITING_FOR_SESSION "waiting for the session"

struct session_options {
	const char *name;
};

extern const struct option_spec session_specs[];

/*
 * Parses --session and the verb's own options (specs may be NULL); name keeps
 * its default. Then it begins to show the wait for the session's answer.
 */
int session_verb_parse(const struct verb *verb, int argc, char **argv, const char **name,
		       const struct option_spec *specs, void *options);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* A verb of the wakeline command. Each lives in a file of its own and registers itself. */
#ifndef CLI_VERB_H
#define CLI_VERB_H

#include "base/options.h"

enum verb_section {
	VERB_RECORDING,
	VERB_SESSIONS,
	VERB_ANSWERS,
	VERB_FILES,
	NR_VERB_SECTIONS
};

struct verb {
	const char *name;
	enum verb_section section;
	const char *summary; /* lower case, a few words */
	const char *arguments; /* after [OPTIONS] in the usage line; NULL if it takes none */
	const char *examples; /* lines, each indented and ending in a newline */
	bool takes_command;
	int priority; /* in its section of the overview: higher first, equals by name */
	/* Returns the exit status, or a negative errno after fail(). argv[0] is the verb. */
	int (*run)(const struct verb *verb, int argc, char **argv);
};

DECLARE_REGISTRY(verbs, struct verb);
#define REGISTER_VERB(name) REGISTER(verbs, struct verb, name)

/* Returned up to main() after --help, which then exits with 0. */
#define EHELPED (EUSAGE + 1)

/* Returns the index of the first argument that is not an option, or an error to return. */
int verb_parse(const struct verb *verb, const struct option_group *groups, int argc, char **argv);

/* For an option whose member is an enum: one of these names, or a failure that lists them. */
int option_choice(void *member, const char *value, const char *const *names, int count);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include "cli/verb.h"

static void print_help(const struct verb *verb, const struct option_group *groups)
{
	printf("wakeline %s: %s\n\nUsage: wakeline %s [OPTIONS]%s%s\n", verb->name, verb->summary,
	       verb->name, verb->arguments ? " " : "", verb->arguments ? verb->arguments : "");
	options_print(stdout, groups);
	if (verb->examples)
		printf("\nExamples:\n%s", verb->examples);
}

int verb_parse(const struct verb *verb, const struct option_group *groups, int argc, char **argv)
{
	int first = options_parse(groups, argc, argv, verb->takes_command);

	if (first == OPTIONS_HELP_WANTED) {
		print_help(verb, groups);
		return -EHELPED;
	}
	if (first > 0 && first < argc && !verb->arguments)
		return fail(-EUSAGE, "unexpected argument '%s'", argv[first]);
	return first;
}

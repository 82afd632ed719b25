// SPDX-License-Identifier: GPL-2.0-only
#include "cli/recording/session_verb.h"

#include "base/progress.h"

const struct option_spec session_specs[] = {
	OPTION(0, "session", "NAME", option_string, struct session_options, name,
	       "the session's name (default: default)"),
	{},
};

int session_verb_parse(const struct verb *verb, int argc, char **argv, const char **name,
		       const struct option_spec *specs, void *options)
{
	struct session_options session = { *name };
	const struct option_group groups[] = {
		{ "Options", session_specs, &session },
		{ NULL, specs, options },
		{},
	};
	int result = verb_parse(verb, groups, argc, argv);

	*name = session.name;
	if (result > 0)
		progress_begin(WAITING_FOR_SESSION);
	return MIN(result, 0);
}

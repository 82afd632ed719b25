// SPDX-License-Identifier: GPL-2.0-only
#include "cli/request_options.h"

static int check_choice(const struct request_question *question)
{
	if (question->is_of_one && question->label)
		return fail(-EUSAGE, "give only one of --request and --requests");
	return 0;
}

int option_request(void *member, const char *value)
{
	struct request_question *question = member;
	guint64 id = 0;

	if (strcmp(value, "slowest") != 0 &&
	    !g_ascii_string_to_unsigned(value, 10, 1, UINT32_MAX, &id, NULL))
		return fail(-EUSAGE,
			    "it takes an id from 'wakeline requests', or 'slowest'; not '%s'",
			    value);
	question->is_of_one = true;
	question->id = id;
	return check_choice(question);
}

int option_requests(void *member, const char *value)
{
	struct request_question *question = member;

	question->label = value ?: "";
	return check_choice(question);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "cli/verb.h"

static int compare_verbs(const struct verb *a, const struct verb *b)
{
	return b->priority - a->priority ?: strcmp(a->name, b->name);
}
SORT_REGISTRY(verbs, compare_verbs)

static void print_help(const struct verb *verb, const struct option_group *groups)
{
	printf("wakeline %s: %s\n\nUsage: wakeline %s [OPTIONS]%s%s\n", verb->name, verb->summary,
	       verb->name, verb->arguments ? " " : "", verb->arguments ? verb->arguments : "");
	options_print(stdout, groups);
	if (verb->examples)
		printf("\nExamples:\n%s", verb->examples);
}

static const struct option_spec *find_option(const struct option_group *groups, const char *name)
{
	for (; groups->specs; groups++)
		for (const struct option_spec *spec = groups->specs; spec->name; spec++)
			if (!strcmp(spec->name, name))
				return spec;
	return NULL;
}

/* getopt takes -time for "-t ime", so the complaint would be about something else. */
static int explain_single_dash(const struct option_group *groups, char **argv, int err)
{
	for (; *argv && strcmp(*argv, "--") != 0; argv++)
		if (**argv == '-' && find_option(groups, *argv + 1))
			return fail(err, "unknown option %s; did you mean -%s?", *argv, *argv);
	return err;
}

static int refuse_argument(const struct option_group *groups, const char *word)
{
	if (*word && !word[strspn(word, "0123456789")] && find_option(groups, "pid"))
		return fail(-EUSAGE, "unexpected argument '%s'; did you mean -p %s?", word, word);
	if (!access(word, F_OK) && find_option(groups, "input"))
		return fail(-EUSAGE, "unexpected argument '%s'; did you mean -i %s?", word, word);
	return fail(-EUSAGE, "unexpected argument '%s'", word);
}

/* "--heap redis-server" would quietly run a second redis-server. */
static int refuse_stray_value(const struct option_group *groups, const char *before,
			      const char *word)
{
	const struct option_spec *spec;

	if (!g_str_has_prefix(before, "--") || strchr(word, '/'))
		return 0;
	spec = find_option(groups, before + 2);
	if (!spec || !spec->value || !g_str_has_prefix(spec->value, "[="))
		return 0;
	return fail(-EUSAGE, "write %s=%s for a value, or %s -- %s for a command", before, word,
		    before, word);
}

int verb_parse(const struct verb *verb, const struct option_group *groups, int argc, char **argv)
{
	int first = options_parse(groups, argc, argv, verb->takes_command);

	if (first == OPTIONS_HELP_WANTED) {
		print_help(verb, groups);
		return -EHELPED;
	}
	if (first > 0 && first < argc && !verb->arguments)
		first = refuse_argument(groups, argv[first]);
	if (first > 0 && first < argc && verb->takes_command)
		first = refuse_stray_value(groups, argv[first - 1], argv[first]) ?: first;
	return first < 0 ? explain_single_dash(groups, argv, first) : first;
}

int option_choice(void *member, const char *value, const char *const *names, int count)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (int i = 0; i < count; i++) {
		if (!g_ascii_strcasecmp(names[i], value)) {
			*(int *)member = i;
			return 0;
		}
		g_string_append_printf(known, "%s%s", i ? ", " : "", names[i]);
	}
	return fail(-EUSAGE, "'%s' is not one of %s", value, known->str);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "base/progress.h"
#include "base/suggestion.h"
#include "capture/uprobes/helper.h"
#include "cli/out_of_memory.h"
#include "cli/verb.h"
#include "output/format/terminal.h"

#define EXIT_USAGE 2

static void print_verbs(FILE *out, enum verb_section section)
{
	for_each_registered(verbs, verb)
		if ((*verb)->section == section)
			fprintf(out, "  %-10s %s\n", (*verb)->name, (*verb)->summary);
}

static void print_overview(FILE *out)
{
	static const char *const titles[NR_VERB_SECTIONS] = {
		"Record",
		"Record in the background",
		"Ask",
		"Handle traces",
	};

	fputs("Usage: wakeline VERB [OPTIONS]\n\nFinds out why something took so long.\n", out);
	for (enum verb_section section = 0; section < NR_VERB_SECTIONS; section++) {
		fprintf(out, "\n%s:\n", titles[section]);
		print_verbs(out, section);
	}
	fputs("\nExamples:\n"
	      "  sudo wakeline record -- make -j8 && wakeline report\n"
	      "  sudo wakeline record -p 1234 -F handle_request -d 10s\n"
	      "  wakeline path --func handle_request\n"
	      "\n'wakeline VERB --help' lists a verb's options.\n",
	      out);
}

static const char *verb_meant(const char *word)
{
	/* What other tools call them. */
	static const char *const synonyms[][2] = {
		{ "critical-path", "path" }, { "flamegraph", "export" }, { "functions", "funcs" },
		{ "import", "convert" },     { "leaks", "heap" },	 { "ls", "list" },
		{ "merge", "convert" },	     { "run", "record" },	 { "script", "dump" },
		{ "stat", "status" },	     { "top", "threads" },	 { "trace", "record" },
	};
	struct suggestion suggestion = { word };

	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
		if (!strcmp(word, synonyms[i][0]))
			return synonyms[i][1];
	for_each_registered(verbs, verb)
		suggestion_consider(&suggestion, (*verb)->name);
	return suggestion.meant;
}

static int run_verb(int argc, char **argv)
{
	const char *meant;

	for_each_registered(verbs, verb) {
		int result;

		if (strcmp(argv[0], (*verb)->name) != 0)
			continue;
		result = (*verb)->run(*verb, argc, argv);
		if (error_code(result) == -EUSAGE)
			return fail(result, "%s (see 'wakeline %s --help')", failure(result),
				    (*verb)->name);
		return error_code(result) == -EHELPED ? 0 : result;
	}
	if (argv[0][0] == '-')
		return fail(-EUSAGE, "a verb comes before %s; 'wakeline --help' lists them",
			    argv[0]);
	meant = verb_meant(argv[0]);
	if (meant)
		return fail(-EUSAGE, "'%s' is not a verb; did you mean '%s'?", argv[0], meant);
	return fail(-EUSAGE, "'%s' is not a verb; 'wakeline --help' lists them", argv[0]);
}

static bool asks_for_help(const char *word)
{
	return g_strv_contains((const char *[]){ "help", "--help", "-h", NULL }, word);
}

static int run(int argc, char **argv)
{
	bool help = argc > 1 && asks_for_help(argv[1]);

	if (help && argc > 2 && !asks_for_help(argv[2]))
		return run_verb(2, (char *[]){ argv[2], "--help", NULL });
	if (help || argc < 2) {
		print_overview(help ? stdout : stderr);
		return help ? 0 : EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version")) {
		puts("wakeline " WAKELINE_VERSION);
		return 0;
	}
	return run_verb(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	int result;

	out_of_memory_catch();
	if (helper_run_if_named(argv[0]))
		return 0;
	result = run(argc, argv);
	progress_end();
	if ((fflush(stdout) || ferror(stdout)) && !result)
		result = fail_errno("cannot write the output");
	pager_stop();
	if (result >= 0)
		return result;
	remark("wakeline: %s", failure(result));
	if (is_lack_of_descriptors(result))
		remark("the cause is the limit on open files; 'ulimit -n' raises it");
	return error_code(result) == -EUSAGE ? EXIT_USAGE : EXIT_FAILURE;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "base/text.h"
#include "cli/verb.h"
#include "output/terminal.h"

#define EXIT_USAGE 2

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
		for_each_registered(verbs, verb)
			if ((*verb)->section == section)
				fprintf(out, "  %-10s %s\n", (*verb)->name, (*verb)->summary);
	}
	fputs("\nExamples:\n"
	      "  sudo wakeline record -- make -j8 && wakeline report\n"
	      "  sudo wakeline record -p 1234 -F handle_request -d 10s\n"
	      "  wakeline path --func handle_request\n"
	      "\n'wakeline VERB --help' lists a verb's options.\n",
	      out);
}

static int run_verb(int argc, char **argv)
{
	const char *nearest = NULL;
	size_t least = 3;

	for_each_registered(verbs, verb) {
		size_t distance = text_distance(argv[0], (*verb)->name);

		if (!strcmp(argv[0], (*verb)->name)) {
			int result = (*verb)->run(*verb, argc, argv);

			if (result == -EUSAGE)
				set_failure("%s (see 'wakeline %s --help')", failure(), argv[0]);
			return result == -EHELPED ? 0 : result;
		}
		if (distance < least) {
			least = distance;
			nearest = (*verb)->name;
		}
	}
	if (nearest)
		return fail(-EUSAGE, "'%s' is not a verb; did you mean '%s'?", argv[0], nearest);
	return fail(-EUSAGE, "'%s' is not a verb; 'wakeline --help' lists them", argv[0]);
}

static int run(int argc, char **argv)
{
	bool help = argc > 1 &&
		    g_strv_contains((const char *[]){ "help", "--help", "-h", NULL }, argv[1]);

	if (help && argc > 2)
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
	int result = run(argc, argv);

	if ((fflush(stdout) || ferror(stdout)) && !result)
		result = fail_errno("cannot write the output");
	pager_stop();
	terminal_progress(1);
	if (result >= 0)
		return result;
	remark("wakeline: %s", *failure() ? failure() : strerror(-result));
	return result == -EUSAGE ? EXIT_USAGE : EXIT_FAILURE;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "capture/probes/locate.h"

#include <arch/cpu.h>
#include <glob.h>

#define SHELL_SEPARATORS " \t\n;&|()<>\"'`="
#define MAX_SCRIPT (1 << 16)

static const char system_libraries[] = "/usr/local/lib:/usr/lib/" ARCH_TRIPLET ":/lib/" ARCH_TRIPLET
				       ":"
				       "/usr/lib64:/lib64:/usr/lib:/lib";

bool locate_is_launcher(struct image *program)
{
	static const char *const launching[] = { "execve",	"execv",	   "execvp",
						 "execl",	"execlp",	   "execvpe",
						 "posix_spawn", "posix_spawnp",	   "system",
						 "popen",	"syscall.forkExec" };

	for (size_t i = 0; i < ARRAY_SIZE(launching); i++)
		if (image_import_slot(program, launching[i]) ||
		    names_find(image_functions(program), launching[i]))
			return true;
	return false;
}

static void offer_words(const char *text, bool search_path, found_fn found, void *context)
{
	g_auto(GStrv) words = g_strsplit_set(text, SHELL_SEPARATORS, -1);

	for (char **word = words; *word; word++) {
		g_autofree char *path = strchr(*word, '/')    ? g_strdup(*word) :
					search_path && **word ? g_find_program_in_path(*word) :
								NULL;

		if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR))
			found(context, path);
	}
}

void locate_arguments(const struct command *command, bool is_script, found_fn found, void *context)
{
	int script __autoclose = is_script ? open(command->path, IMAGE_OPEN_FLAGS) : -1;
	char text[MAX_SCRIPT + 1] = "";

	for (char **argument = command->argv + 1; *argument; argument++) {
		/* A path may hold any of the separators. */
		if (strchr(*argument, '/') && g_file_test(*argument, G_FILE_TEST_IS_REGULAR))
			found(context, *argument);
		else
			offer_words(*argument, true, found, context);
	}
	if (script >= 0 && read(script, text, MAX_SCRIPT) > 0)
		offer_words(text, false, found, context);
}

void locate_directories(const struct command *command, found_fn found, void *context)
{
	for (char **argument = command->argv + 1; *argument; argument++) {
		g_auto(GStrv) words = g_strsplit_set(*argument, SHELL_SEPARATORS, -1);

		for (char **word = words; *word; word++) {
			char *slash;

			(*word)[strcspn(*word, "$*?[")] = '\0';
			slash = strrchr(*word, '/');
			if (slash && !g_file_test(*word, G_FILE_TEST_IS_DIR))
				*slash = '\0';
			if (g_file_test(*word, G_FILE_TEST_IS_DIR))
				found(context, *word);
		}
	}
}

static void offer_glob(const char *pattern, found_fn found, void *context)
{
	glob_t matches;

	if (!glob(pattern, GLOB_NOMAGIC, NULL, &matches))
		for (size_t i = 0; i < matches.gl_pathc; i++)
			found(context, matches.gl_pathv[i]);
	globfree(&matches);
}

void locate_launches(const struct capture *capture, found_fn found, void *context)
{
	g_autofree char *search = g_strconcat(".:", g_getenv("PATH"), NULL);
	g_auto(GStrv) directories = g_strsplit(search, ":", -1);

	if (strchr(capture->launch_glob, '/')) {
		offer_glob(capture->launch_glob, found, context);
		return;
	}
	for (char **directory = directories; *directory; directory++) {
		g_autofree char *pattern = g_build_filename(*directory, capture->launch_glob, NULL);

		offer_glob(pattern, found, context);
	}
}

struct binary_search {
	const struct pattern *pattern;
	found_fn found;
	void *context;
};

static void offer_if_named(void *context, const char *path)
{
	const struct binary_search *search = context;

	if (pattern_names_file(search->pattern, path))
		search->found(search->context, path);
}

static void search_directories(struct binary_search *search, char **directories)
{
	for (; *directories; directories++) {
		g_autoptr(GDir) directory = g_dir_open(*directories, 0, NULL);

		for (const char *name; directory && (name = g_dir_read_name(directory));) {
			g_autofree char *path = g_build_filename(*directories, name, NULL);

			offer_if_named(search, path);
		}
	}
}

static void search_list(struct binary_search *search, const char *list)
{
	g_auto(GStrv) directories = g_strsplit(list ?: "", ":", -1);

	search_directories(search, directories);
}

void locate_binary(const struct capture *capture, const GPtrArray *loaders,
		   const struct pattern *pattern, found_fn found, void *context)
{
	const struct command *command = &capture->command;
	struct binary_search search = { pattern, found, context };

	if (strchr(pattern->binary, '/')) {
		if (g_file_test(pattern->binary, G_FILE_TEST_EXISTS))
			found(context, pattern->binary);
		else
			offer_glob(pattern->binary, found, context);
		return;
	}
	if (command->argv) {
		offer_if_named(&search, command->path);
		locate_arguments(command, false, offer_if_named, &search);
		search_list(&search, g_environ_getenv(command->environment, "LD_LIBRARY_PATH"));
	}
	for (guint i = 0; i < loaders->len; i++) {
		g_auto(GStrv) run_path = image_run_path(loaders->pdata[i]);
		g_autofree char *beside = g_path_get_dirname(image_path(loaders->pdata[i]));

		search_directories(&search, run_path);
		search_directories(&search, (char *[]){ beside, NULL });
	}
	search_list(&search, ".");
	/* What the whole machine uses is probed only for want of a nearer file. */
	if (!pattern->images->len)
		search_list(&search, system_libraries);
	if (!pattern->images->len)
		search_list(&search, g_getenv("PATH"));
}

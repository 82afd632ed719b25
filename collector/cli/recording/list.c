// SPDX-License-Identifier: GPL-2.0-only
#include "base/progress.h"
#include "capture/mappings/proc_maps.h"
#include "cli/verb.h"
#include "output/format/terminal.h"
#include "output/offers.h"

struct list_options {
	GArray *pids;
	bool probes;
	bool functions;
	bool json;
};

static const struct option_spec specs[] = {
	OPTION('p', "pid", "PID,...", option_ids, struct list_options, pids,
	       "the files that these processes have loaded, instead of BINARY"),
	OPTION(0, "probes", NULL, option_flag, struct list_options, probes, "only probes"),
	OPTION(0, "functions", NULL, option_flag, struct list_options, functions, "only functions"),
	OPTION(0, "json", NULL, option_flag, struct list_options, json, "answer in JSON"),
	{},
};

/* A bare name is a file here, or else a command. */
static int open_binary(const char *name, GPtrArray *images)
{
	g_autofree char *command =
		g_file_test(name, G_FILE_TEST_EXISTS) ? NULL : g_find_program_in_path(name);
	struct image *image;
	int err = image_open(command ?: name, &image);

	if (!err)
		g_ptr_array_add(images, image);
	return err;
}

struct loaded {
	u32 pid;
	GPtrArray *images;
	GHashTable *paths;
};

static void add_region(void *context, const struct region *region)
{
	struct loaded *loaded = context;
	g_autofree char *root = g_strdup_printf("/proc/%u/root", loaded->pid);
	g_autofree char *path = g_strconcat(root, region->path, NULL);
	struct image *image;
	int fd;

	if (region->path[0] != '/' || !g_hash_table_add(loaded->paths, g_strdup(region->path)))
		return;
	fd = open(path, IMAGE_OPEN_FLAGS);
	if (fd >= 0 && !image_open_fd(fd, region->path, root, &image))
		g_ptr_array_add(loaded->images, image);
}

static int open_loaded(const GArray *pids, GPtrArray *images)
{
	g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < pids->len; i++) {
		struct loaded loaded = { g_array_index(pids, u32, i), images, paths };

		if (!proc_maps_read(loaded.pid, add_region, &loaded))
			return fail(-ESRCH, "there is no process %u, or it is another user's",
				    loaded.pid);
	}
	return 0;
}

static int list(const struct list_options *options, char **arguments)
{
	g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref);
	struct offers_query query = {
		.probes = options->probes || !options->functions,
		.functions = options->functions || !options->probes,
	};
	int err;

	if ((!options->pids && !*arguments) || g_strv_length(arguments) > (options->pids ? 1 : 2))
		return fail(-EUSAGE, "expected BINARY [GLOB], or -p PID [GLOB]");
	progress_begin("reading symbols");
	err = options->pids ? open_loaded(options->pids, images) :
			      open_binary(*arguments++, images);
	if (err)
		return err;
	query.glob = *arguments ?: "*";
	if (options->json) {
		offers_print_json(images, &query);
		return 0;
	}
	pager_start();
	if (offers_print(images, &query))
		return 0;
	if (*arguments)
		return fail(-ENOENT, "nothing matches '%s'", query.glob);
	remark(query.functions ? "it offers nothing: it has no probes, and it is stripped" :
				 "it has no probes");
	return 0;
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct list_options options = {};
	const struct option_group groups[] = { { "Options", specs, &options }, {} };
	int result = verb_parse(verb, groups, argc, argv);

	if (result > 0)
		result = list(&options, argv + result);
	options_release(groups);
	return result;
}

static const struct verb list_verb = {
	.name = "list",
	.section = VERB_RECORDING,
	.summary = "list the probes and functions that a binary offers",
	.arguments = "BINARY [GLOB]",
	.examples = "  wakeline list ./server\n"
		    "  wakeline list --probes /usr/lib/postgresql/15/bin/postgres 'query*'\n"
		    "  wakeline list -p 1234 'SSL_*'\n",
	.run = run,
};
REGISTER_VERB(list_verb);

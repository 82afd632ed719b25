// SPDX-License-Identifier: GPL-2.0-only
/* A probe that is in place before its file is loaded sees the first hit. */
#include <gelf.h>

#include "capture/mappings/mappings.h"
#include "capture/usdt/usdt.h"

static void armed_set_free(void *data)
{
	struct armed_set *set = data;

	g_ptr_array_unref(set->sites);
	g_free(set);
}

static struct usdt_file *find_file(const struct probes *probes, const struct image *image)
{
	for (guint i = 0; i < probes->files->len; i++)
		if (((struct usdt_file *)probes->files->pdata[i])->image == image)
			return probes->files->pdata[i];
	return NULL;
}

struct usdt_file *usdt_file_of(struct probes *probes, struct image *image)
{
	struct usdt_file *file = find_file(probes, image);

	if (file)
		return file;
	file = g_new0(struct usdt_file, 1);
	file->owner = probes;
	file->image = image;
	file->sites = usdt_sites(image);
	file->armed = g_hash_table_new(NULL, NULL);
	file->sets = g_ptr_array_new_with_free_func(armed_set_free);
	g_ptr_array_add(probes->files, file);
	return file;
}

void usdt_file_destroy(struct usdt_file *file)
{
	g_ptr_array_unref(file->sets);
	g_hash_table_unref(file->armed);
	g_ptr_array_unref(file->sites);
	g_free(file);
}

struct file_search {
	struct probes *probes;
	struct pattern *pattern;
};

static void add_found(void *context, const char *path)
{
	const struct file_search *search = context;
	struct image *image;

	if (!mappings_open(capture_mappings(search->probes->capture), path, &image))
		g_ptr_array_add(search->pattern->images, image);
}

/* Fills the pattern's images, looking where these files would have the loader look. */
static void locate(struct probes *probes, struct pattern *pattern, GPtrArray *loaders)
{
	locate_binary(probes->capture, loaders, pattern, add_found,
		      &(struct file_search){ probes, pattern });
}

static void add_library(struct probes *probes, struct image *loader, const char *name)
{
	g_autofree char *text = g_strconcat(name, ":*", NULL);
	g_autoptr(GPtrArray) loaders = g_ptr_array_new();
	struct pattern *pattern;

	if (pattern_create(text, &pattern))
		return;
	g_ptr_array_add(loaders, loader);
	locate(probes, pattern, loaders);
	for (guint i = 0; i < pattern->images->len; i++)
		usdt_add_program(probes, pattern->images->pdata[i]);
	pattern_destroy(pattern);
}

void usdt_add_program(struct probes *probes, struct image *image)
{
	Elf *elf = image_elf(image);
	GElf_Shdr header;
	GElf_Dyn entry;

	if (find_file(probes, image))
		return;
	usdt_file_of(probes, image);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
			const char *name =
				entry.d_tag == DT_NEEDED ?
					elf_strptr(elf, header.sh_link, entry.d_un.d_val) :
					NULL;

			if (name)
				add_library(probes, image, name);
		}
	}
}

static void add_program_at(void *context, const char *path)
{
	struct probes *probes = context;
	struct image *image;

	if (!mappings_open(capture_mappings(probes->capture), path, &image) &&
	    image_is_program(image))
		usdt_add_program(probes, image);
}

static void add_mapping(void *probes, u32 pid, const struct mapping *mapping)
{
	if (mapping->image)
		usdt_file_of(probes, mapping->image);
}

static void add_process(void *pid, void *unused, void *context)
{
	struct probes *probes = context;

	mappings_for_each(capture_mappings(probes->capture), KEY_INT(pid), monotonic_ns(),
			  add_mapping, probes);
}

/* Returns whether the command is there to run other programs. */
static bool add_command(struct probes *probes)
{
	const struct command *command = &probes->capture->command;
	struct image *image = NULL;

	if (!mappings_open(capture_mappings(probes->capture), command->path, &image))
		usdt_add_program(probes, image);
	if (image && !locate_is_launcher(image))
		return false;
	locate_arguments(command, !image, add_program_at, probes);
	return true;
}

static void add_named(struct probes *probes, struct pattern *pattern)
{
	g_autoptr(GPtrArray) programs = g_ptr_array_new();

	for (guint i = 0; i < probes->files->len; i++) {
		struct image *image = ((struct usdt_file *)probes->files->pdata[i])->image;

		if (image_is_program(image))
			g_ptr_array_add(programs, image);
		if (pattern_names_file(pattern, image_path(image)))
			g_ptr_array_add(pattern->images, image);
	}
	if (!pattern->images->len)
		locate(probes, pattern, programs);
	for (guint i = 0; i < pattern->images->len; i++)
		usdt_file_of(probes, pattern->images->pdata[i]);
}

bool usdt_find_files(struct probes *probes)
{
	struct capture *capture = probes->capture;
	bool launches = capture->command.argv && add_command(probes);

	if (capture->launch_glob)
		locate_launches(capture, add_program_at, probes);
	g_hash_table_foreach(capture->processes, add_process, probes);
	for (guint i = 0; i < probes->requests->len; i++) {
		const struct probe_request *request = probes->requests->pdata[i];

		if (request->file && !request->file->images->len)
			add_named(probes, request->file);
	}
	return launches || capture->launch_glob;
}

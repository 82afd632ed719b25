// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/namer.h"

#include "symbols/debuginfod.h"
#include "symbols/inlines.h"

/* One file given with --symbols. */
struct source {
	char *path;
	struct image *image; /* NULL for the output of nm */
	struct names *listed;
};

struct namer {
	GPtrArray *sources;
	char *sysroot;
	int sysroot_fd;
	GHashTable *in_sysroot; /* images, or NULL, by path */
	GHashTable *from_server; /* the same, by build id */
};

static void source_destroy(void *pointer)
{
	struct source *source = pointer;

	image_unref(source->image);
	names_destroy(source->listed);
	g_free(source->path);
	g_free(source);
}

static int add_source(struct namer *namer, const char *path)
{
	struct source *source = g_new0(struct source, 1);
	struct stat status;
	int err = -ENOEXEC;

	source->path = g_strdup(path);
	g_ptr_array_add(namer->sources, source);
	if (stat(path, &status))
		return fail_errno("%s", path);
	/* A pipe, as from <(nm program), can be opened only once. */
	if (S_ISREG(status.st_mode))
		err = image_open(path, &source->image);
	if (error_code(err) != -ENOEXEC)
		return err;
	source->listed = names_create();
	return names_read_nm(source->listed, path);
}

int namer_create(const GPtrArray *files, const char *sysroot, struct namer **result)
{
	struct namer *namer = g_new0(struct namer, 1);
	int err = 0;

	namer->sources = g_ptr_array_new_with_free_func(source_destroy);
	namer->in_sysroot =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)image_unref);
	namer->from_server =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)image_unref);
	namer->sysroot = g_strdup(sysroot);
	namer->sysroot_fd = open(sysroot ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (sysroot && namer->sysroot_fd < 0)
		err = fail_errno("--sysroot %s", sysroot);
	for (guint i = 0; !err && files && i < files->len; i++) {
		err = add_source(namer, files->pdata[i]);
		if (err)
			err = fail(err, "--symbols: %s", failure(err));
	}
	if (err)
		namer_destroy(namer);
	else
		*result = namer;
	return err;
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	g_ptr_array_unref(namer->sources);
	g_hash_table_unref(namer->in_sysroot);
	g_hash_table_unref(namer->from_server);
	close_if_open(&namer->sysroot_fd);
	g_free(namer->sysroot);
	g_free(namer);
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Whether a file is called after a binary, as cat.nm and cat.debug are after /bin/cat. */
static bool called_after(const char *path, const struct binary *binary)
{
	const char *name = base_name(path), *stem = base_name(binary->path);

	return g_str_has_prefix(name, stem) && (!name[strlen(stem)] || name[strlen(stem)] == '.');
}

static bool called_after_any(const char *path, const struct catalog *catalog)
{
	for (guint i = 0; i < catalog->binaries->len; i++)
		if (called_after(path, catalog->binaries->pdata[i]))
			return true;
	return false;
}

static bool is_library_name(const char *path)
{
	return strstr(base_name(path), ".so");
}

static void note_once(struct catalog *catalog, const char *note)
{
	const char *kept = catalog_intern(catalog, note);

	if (!g_ptr_array_find_with_equal_func(catalog->notes, kept, g_str_equal, NULL))
		g_ptr_array_add(catalog->notes, (void *)kept);
}

static bool builds_differ(struct catalog *catalog, const struct image *image,
			  const struct binary *binary, bool tell)
{
	g_autofree char *note = NULL;

	if (!*binary->build_id || !strcmp(binary->build_id, image_build_id(image)))
		return false;
	if (!tell)
		return true;
	note = g_strdup_printf("%s is not used: the traced %s had build id %s", image_path(image),
			       binary->path, binary->build_id);
	note_once(catalog, note);
	return true;
}

static bool describes(const struct source *source, struct catalog *catalog,
		      const struct binary *binary)
{
	bool by_name = binary && called_after(source->path, binary);

	if (!binary)
		return true;
	/* With no better sign, a file stands for the program and not for its libraries. */
	by_name = by_name || (!called_after_any(source->path, catalog) &&
			      !is_library_name(binary->path) && !is_library_name(source->path));
	if (source->image && *binary->build_id)
		return !builds_differ(catalog, source->image, binary, by_name);
	return by_name;
}

/* The symbol is the outer function's, so in inlined code its line is that of the call. */
static void find_line(struct catalog *catalog, struct symbol *symbol, struct image *image)
{
	g_autoptr(GArray) calls = inlines_at(image, symbol->address);
	const char *file;

	if (calls->len) {
		file = g_array_index(calls, struct inlined_call, 0).file;
		symbol->line = g_array_index(calls, struct inlined_call, 0).line;
	} else if (!image_source_line(image, symbol->address, &file, &symbol->line)) {
		return;
	}
	symbol->file = catalog_intern(catalog, file);
}

static bool name_from(struct catalog *catalog, struct symbol *symbol, struct names *names,
		      struct image *image)
{
	struct name *name = names_at(names, symbol->address);

	if (!name)
		return false;
	symbol->name = catalog_intern(catalog, names_readable(names, name));
	symbol->named = true;
	if (image)
		find_line(catalog, symbol, image);
	return true;
}

static struct image *find_in_sysroot(struct namer *namer, const char *path)
{
	struct image *image = NULL;
	int fd;

	if (g_hash_table_lookup_extended(namer->in_sysroot, path, NULL, (void **)&image))
		return image;
	fd = open_in_root(namer->sysroot_fd, path);
	if (fd >= 0)
		image_open_fd(fd, path, namer->sysroot, &image);
	g_hash_table_insert(namer->in_sysroot, g_strdup(path), image);
	return image;
}

static bool name_from_files(struct namer *namer, struct catalog *catalog, struct symbol *symbol)
{
	struct image *image;

	for (guint i = 0; i < namer->sources->len; i++) {
		struct source *source = namer->sources->pdata[i];

		if (describes(source, catalog, symbol->binary) &&
		    name_from(catalog, symbol, source->listed ?: image_functions(source->image),
			      source->image))
			return true;
	}
	/* This machine's own file is used only where a build id can prove it right. */
	if (!symbol->binary || (!namer->sysroot && !*symbol->binary->build_id))
		return false;
	image = find_in_sysroot(namer, symbol->binary->path);
	if (!image || builds_differ(catalog, image, symbol->binary, namer->sysroot))
		return false;
	name_from(catalog, symbol, image_functions(image), image);
	/* With full debug information at hand, a server would know no more. */
	return symbol->named || image_debug(image);
}

static struct image *find_on_server(struct namer *namer, struct catalog *catalog,
				    const char *build_id)
{
	struct image *image = NULL;
	int err;

	if (g_hash_table_lookup_extended(namer->from_server, build_id, NULL, (void **)&image))
		return image;
	image = debuginfod_image(build_id);
	g_hash_table_insert(namer->from_server, g_strdup(build_id), image);
	err = debuginfod_trouble();
	if (err)
		note_once(catalog,
			  failure(fail(err, "DEBUGINFOD_URLS is not used: %s", failure(err))));
	return image;
}

static void name_symbol(void *context, struct catalog *catalog, struct symbol *symbol)
{
	struct namer *namer = context;
	struct image *image;

	images_close_idle();
	if ((!symbol->named && name_from_files(namer, catalog, symbol)) || !symbol->binary ||
	    !debuginfod_is_configured())
		return;
	image = find_on_server(namer, catalog, symbol->binary->build_id);
	if (image && symbol->named)
		find_line(catalog, symbol, image);
	else if (image)
		name_from(catalog, symbol, image_functions(image), image);
}

void namer_attach(struct namer *namer, struct catalog *catalog)
{
	catalog->name_symbol = name_symbol;
	catalog->name_symbol_context = namer;
}

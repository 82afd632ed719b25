// SPDX-License-Identifier: GPL-2.0-only
#include "output/bundle.h"

#include <time.h>

#include "base/text.h"
#include "symbols/image.h"
#include "trace/bundle.h"
#include "trace/input.h"

#define BLOCK_SIZE 65536

struct packing {
	const struct bundle_request *request;
	struct bundle_contents *contents;
	struct archive *archive;
	int root_fd;
	GString *manifest;
	GHashTable *seen; /* paths, and the names of entries */
};

static int archive_failed(const struct packing *packing)
{
	int error = libarchive.archive_errno(packing->archive);

	return fail(-EIO, "cannot write %s: %s", packing->request->name,
		    error > 0					      ? strerror(error) :
		    libarchive.archive_error_string(packing->archive) ?:
									"unknown error");
}

static int begin_entry(const struct packing *packing, const char *name, u64 size)
{
	g_autofree char *path = g_strconcat(BUNDLE_FOLDER, name, NULL);
	struct archive_entry *entry = libarchive.archive_entry_new();
	int status;

	libarchive.archive_entry_set_pathname(entry, path);
	libarchive.archive_entry_set_mode(entry, AE_IFREG | 0600);
	libarchive.archive_entry_set_mtime(entry, time(NULL), 0);
	libarchive.archive_entry_set_size(entry, (s64)size);
	status = libarchive.archive_write_header(packing->archive, entry);
	libarchive.archive_entry_free(entry);
	return status < ARCHIVE_WARN ? archive_failed(packing) : 0;
}

static int add_bytes(const struct packing *packing, const void *bytes, size_t size)
{
	if (size && libarchive.archive_write_data(packing->archive, bytes, size) < 0)
		return archive_failed(packing);
	return 0;
}

static int add_text(const struct packing *packing, const char *name, const void *text, size_t size)
{
	return begin_entry(packing, name, size) ?: add_bytes(packing, text, size);
}

static int add_file(const struct packing *packing, const char *name, int fd)
{
	u8 block[BLOCK_SIZE];
	struct stat status;
	int err;

	if (fstat(fd, &status))
		return fail_errno("cannot pack %s", name);
	err = begin_entry(packing, name, status.st_size);
	for (off_t done = 0; !err && done < status.st_size;) {
		ssize_t size = pread(fd, block, MIN(BLOCK_SIZE, status.st_size - done), done);

		if (size <= 0)
			return fail(-EIO, "cannot pack %s: it became unreadable meanwhile", name);
		err = add_bytes(packing, block, size);
		done += size;
	}
	return err;
}

static void list(const struct packing *packing, const char *entry, const char *path)
{
	g_autofree char *printable = text_printable(path);

	g_string_append_printf(packing->manifest, "%s\t%s\n", entry, printable);
}

static int leave_out(const struct packing *packing, const char *path, const char *reason)
{
	g_autofree char *entry = g_strdup_printf("(%s)", reason);

	list(packing, entry, path);
	g_ptr_array_add(packing->contents->missing, g_strdup_printf("%s: %s", path, reason));
	return 0;
}

/* The layout in which gdb and elfutils look files up. */
static char *entry_name(const struct packing *packing, const struct image *image)
{
	const char *id = image_build_id(image);
	g_autofree char *base = g_path_get_basename(image_path(image));

	if (strlen(id) > 2)
		return g_strdup_printf(".build-id/%.2s/%s", id, id + 2);
	return g_strdup_printf("no-build-id/%u-%s", packing->contents->binaries,
			       g_strcanon(base, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".+-",
					  '_'));
}

static int add_image(struct packing *packing, struct image *image)
{
	g_autofree char *name = entry_name(packing, image);
	g_autofree char *debug_name = g_strconcat(name, ".debug", NULL);
	const struct image *debug = image_debug(image);
	int err;

	list(packing, name, image_path(image));
	if (!g_hash_table_add(packing->seen, g_strdup(name)))
		return 0;
	packing->contents->binaries++;
	err = add_file(packing, name, image_fd(image));
	if (err || !debug)
		return err;
	packing->contents->debug_files++;
	list(packing, debug_name, image_path(debug));
	return add_file(packing, debug_name, image_fd(debug));
}

/* With no build id to go by, a file must be the traced machine's, and no newer than the trace. */
static bool may_be_the_traced(const struct packing *packing, u16 host, const struct image *image)
{
	struct trace *trace = packing->request->trace;
	const char *hostname = catalog_property(trace->catalog, host, "hostname");
	u64 end = (trace->start_realtime_ns + trace->end) / NSEC_PER_SEC;
	g_autofree char *name = entry_name(packing, image);

	if (g_hash_table_contains(packing->seen, name))
		return true;
	return packing->request->sysroot ||
	       (!g_strcmp0(hostname, g_get_host_name()) && (u64)image_stat(image)->st_mtime <= end);
}

static int add_binary(struct packing *packing, u16 host, const char *path, const char *build_id)
{
	__autoimage struct image *image = NULL;
	int fd;

	if (*path != '/' || (!g_hash_table_add(packing->seen, g_strdup(path)) && !*build_id))
		return 0;
	fd = open_in_root(packing->root_fd, path);
	if (fd < 0)
		return leave_out(packing, path, "it is gone or unreadable");
	if (image_open_fd(fd, path, packing->request->sysroot, &image))
		return leave_out(packing, path, "not an ELF file");
	if (*build_id && strcmp(build_id, image_build_id(image)) != 0)
		return leave_out(packing, path, "not the build that was traced");
	if (!*build_id && !may_be_the_traced(packing, host, image))
		return leave_out(packing, path, "it may have changed, or be another machine's");
	return add_image(packing, image);
}

static int add_binaries(struct packing *packing)
{
	const struct catalog *catalog = packing->request->trace->catalog;
	int err = 0;

	for (guint i = 0; !err && i < catalog->binaries->len; i++) {
		const struct binary *binary = catalog->binaries->pdata[i];

		err = add_binary(packing, 0, binary->path, binary->build_id);
	}
	for (guint i = 0; !err && i < catalog->threads->len; i++) {
		const struct thread *thread = catalog->threads->pdata[i];

		if (thread_is_traced(thread))
			err = add_binary(packing, thread->host, thread->process->executable, "");
	}
	return err;
}

static int add_process_list(const struct packing *packing, const char *name, bool at_end)
{
	const GString *text = packing->request->trace->process_lists[at_end];

	return text->len ? add_text(packing, name, text->str, text->len) : 0;
}

static int add_trace(struct packing *packing)
{
	__autoclose int fd = scratch_file_create();

	if (fd < 0)
		return fd;
	return trace_copy(packing->request->trace, packing->request->filter, fd, &packing->contents->trace) ?:
		       add_file(packing, BUNDLE_TRACE, fd);
}

static int open_archive(const struct packing *packing)
{
	const char *name = packing->request->name;
	struct archive *archive = packing->archive;

	if (g_str_has_suffix(name, ".zip")) {
		libarchive.archive_write_set_format_zip(archive);
	} else {
		libarchive.archive_write_set_format_pax_restricted(archive);
		if (g_str_has_suffix(name, ".zst"))
			libarchive.archive_write_add_filter_zstd(archive);
		else if (g_str_has_suffix(name, ".xz"))
			libarchive.archive_write_add_filter_xz(archive);
		else if (!g_str_has_suffix(name, ".tar"))
			libarchive.archive_write_add_filter_gzip(archive);
	}
	libarchive.archive_write_set_bytes_in_last_block(archive, 1);
	return libarchive.archive_write_open_fd(archive, packing->request->fd) ?
		       archive_failed(packing) :
		       0;
}

static int pack(struct packing *packing)
{
	int err = open_archive(packing);

	/* The trace comes first, so that reading it need not unpack the rest. */
	err = err ?: add_trace(packing);
	err = err ?: add_process_list(packing, "processes-before.txt", false);
	err = err ?: add_process_list(packing, "processes-after.txt", true);
	err = err ?: add_binaries(packing);
	err = err   ?:
		      add_text(packing, "binaries.txt", packing->manifest->str,
			       packing->manifest->len);
	if (!err && libarchive.archive_write_close(packing->archive))
		err = archive_failed(packing);
	return err;
}

int bundle_write(const struct bundle_request *request, struct bundle_contents *contents)
{
	const char *root = request->sysroot;
	__autoclose int root_fd = root ? open(root, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	struct packing packing = { request, contents, .root_fd = root_fd };
	int err = root && root_fd < 0 ? fail_errno("%s", root) : libarchive_load();

	*contents = (struct bundle_contents){ .missing = g_ptr_array_new_with_free_func(g_free) };
	if (err)
		return err;
	packing.archive = libarchive.archive_write_new();
	packing.manifest = g_string_new(NULL);
	packing.seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	err = pack(&packing);
	libarchive.archive_write_free(packing.archive);
	g_string_free(packing.manifest, TRUE);
	g_hash_table_unref(packing.seen);
	return err;
}

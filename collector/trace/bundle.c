// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading a bundle takes out its trace alone, which has all names in it, into a
 * file with no name. No name or link in the archive is ever used as a path.
 */
#include "trace/bundle.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "trace/reader.h"

#define BLOCK_SIZE 65536
#define TAR_MAGIC_AT 257
#define MAX_ENTRIES 100000
/* What may be unpacked on the way to the end of the trace, which is compressed already. */
#define MAX_EXPANSION 32
#define MIN_BUDGET (64U << 20)

DYNLIB_DEFINE(libarchive, LIBARCHIVE_FUNCTIONS, "libarchive.so.13", "libarchive13");

struct unpacking {
	const char *path;
	struct archive *archive;
	u64 budget;
};

int scratch_file_create(void)
{
	g_autofree char *path =
		g_strdup_printf("%s/wakeline-XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return fail_errno("cannot make a scratch file; set TMPDIR to a writable folder: %s",
				  path);
	unlink(path);
	return fd;
}

/* Copies the entry to fd, or past it for -1. What a cut archive still has of it is kept. */
static int unpack_entry(struct unpacking *unpacking, int fd)
{
	u8 block[BLOCK_SIZE];
	ssize_t size;

	while ((size = libarchive.archive_read_data(unpacking->archive, block, BLOCK_SIZE)) > 0) {
		if ((u64)size > unpacking->budget)
			return fail(
				-EFBIG, "%s unpacks to over %d times its size; %s", unpacking->path,
				MAX_EXPANSION,
				"if you trust it, unpack it yourself and read its " BUNDLE_TRACE);
		unpacking->budget -= size;
		errno = ENOSPC;
		if (fd >= 0 && write(fd, block, size) != size)
			return fail_errno("cannot unpack %s; set TMPDIR to a folder with room",
					  unpacking->path);
	}
	return 0;
}

static int find_trace(struct unpacking *unpacking)
{
	struct archive *archive = unpacking->archive;
	struct archive_entry *entry;
	int status = libarchive.archive_read_open_filename(archive, unpacking->path, BLOCK_SIZE);

	for (int i = 0; i < MAX_ENTRIES && status >= ARCHIVE_WARN; i++) {
		const char *name;
		int err;

		status = libarchive.archive_read_next_header(archive, &entry);
		if (status == ARCHIVE_EOF || status < ARCHIVE_WARN)
			break;
		name = libarchive.archive_entry_pathname(entry) ?: "";
		if (!strcmp(name, BUNDLE_TRACE) || g_str_has_suffix(name, "/" BUNDLE_TRACE))
			return 0;
		err = unpack_entry(unpacking, -1);
		if (err)
			return err;
	}
	if (status < ARCHIVE_WARN)
		return fail(-EBADMSG, "%s is not a trace or a whole bundle (%s); %s",
			    unpacking->path,
			    libarchive.archive_error_string(archive) ?: "unreadable",
			    "if it is a compressed trace, unpack it first");
	return fail(-EINVAL, "%s is an archive with no " BUNDLE_TRACE " in it, not a bundle; %s",
		    unpacking->path, "if it holds another trace, unpack it first");
}

static int unpack_trace(const char *path, int fd)
{
	struct unpacking unpacking = { .path = path };
	struct stat status;
	int err;

	if (stat(path, &status))
		return fail_errno("%s", path);
	unpacking.budget = MIN_BUDGET + (u64)status.st_size * MAX_EXPANSION;
	unpacking.archive = libarchive.archive_read_new();
	libarchive.archive_read_support_filter_gzip(unpacking.archive);
	libarchive.archive_read_support_filter_xz(unpacking.archive);
	libarchive.archive_read_support_filter_zstd(unpacking.archive);
	libarchive.archive_read_support_format_tar(unpacking.archive);
	libarchive.archive_read_support_format_zip(unpacking.archive);
	err = find_trace(&unpacking) ?: unpack_entry(&unpacking, fd);
	libarchive.archive_read_free(unpacking.archive);
	return err;
}

static int open_bundle(const char *path, struct stream **stream)
{
	int fd = libarchive_load() ?: scratch_file_create();
	int err = fd < 0 ? fd : unpack_trace(path, fd);

	if (!err)
		return reader_create(fd, path, stream);
	close_if_open(&fd);
	return err;
}

static bool detect(const char *path, const u8 *head, size_t size)
{
	static const char *const magics[] = { "\x1f\x8b", "\x28\xb5\x2f\xfd", "\3757zXZ",
					      "PK\3\4" };

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (size >= strlen(magics[i]) && !memcmp(head, magics[i], strlen(magics[i])))
			return true;
	return size > TAR_MAGIC_AT + 5 && !memcmp(head + TAR_MAGIC_AT, "ustar", 5) &&
	       !reader_recognises(head, size);
}

static const struct input_format bundle_format = { "a bundle", detect, open_bundle };
REGISTER_INPUT_FORMAT(bundle_format);

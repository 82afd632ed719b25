// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading a bundle takes out its trace alone, which has all names in it, into a
 * file with no name. No name or link in the archive is ever used as a path.
 * A file that is merely compressed is unpacked in the same way, and may be of any format.
 */
#include "trace/bundle.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "trace/input.h"
#include "trace/reader.h"

#define BLOCK_SIZE 65536
#define TAR_MAGIC_AT 257
#define MAX_ENTRIES 100000
/* What may be unpacked on the way to the end of the trace, which is compressed already. */
#define MAX_EXPANSION 32
/* Text shrinks far more. */
#define MAX_FILE_EXPANSION 512
#define MIN_BUDGET (64U << 20)

DYNLIB_DEFINE(libarchive, LIBARCHIVE_FUNCTIONS, "libarchive.so.13", "libarchive13");

struct unpacking {
	const char *path;
	struct archive *archive;
	u64 packed_size;
	bool is_one_file; /* compressed, and no archive */
	bool is_cut;
	u64 unpacked; /* of the entries' contents, holes included */
};

static const struct compression {
	const char *magic;
	int filter;
} compressions[] = {
	{ "\x1f\x8b", ARCHIVE_FILTER_GZIP },	    { "\x28\xb5\x2f\xfd", ARCHIVE_FILTER_ZSTD },
	{ "\3757zXZ", ARCHIVE_FILTER_XZ },	    { "BZh", ARCHIVE_FILTER_BZIP2 },
	{ "\x04\x22\x4d\x18", ARCHIVE_FILTER_LZ4 }, { "PK\3\4", ARCHIVE_FILTER_NONE },
};

static const struct compression *compression_of(const u8 *head, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(compressions); i++)
		if (size >= strlen(compressions[i].magic) &&
		    !memcmp(head, compressions[i].magic, strlen(compressions[i].magic)))
			return &compressions[i];
	return NULL;
}

static int too_much(const struct unpacking *unpacking, const char *what)
{
	return fail(-EFBIG, "%s %s; if you trust it, unpack it yourself", unpacking->path, what);
}

/* Headers can be large too, and only libarchive sees those. */
static int check_budget(const struct unpacking *unpacking)
{
	u64 stream = libarchive.archive_filter_bytes(unpacking->archive, 0);
	u64 expansion = unpacking->is_one_file ? MAX_FILE_EXPANSION : MAX_EXPANSION;
	char what[64];

	if (MAX(stream, unpacking->unpacked) > MIN_BUDGET + unpacking->packed_size * expansion) {
		g_snprintf(what, sizeof(what), "unpacks to over %" PRIu64 " times its size",
			   expansion);
		return too_much(unpacking, what);
	}
	return 0;
}

/* Copies the entry to fd, or past it for -1. What a cut archive still has of it is kept. */
static int unpack_entry(struct unpacking *unpacking, int fd)
{
	u8 block[BLOCK_SIZE];
	ssize_t size = 0;
	int err;

	while (!(err = check_budget(unpacking)) &&
	       (size = libarchive.archive_read_data(unpacking->archive, block, BLOCK_SIZE)) > 0) {
		unpacking->unpacked += size;
		errno = ENOSPC;
		if (fd >= 0 && write(fd, block, size) != size)
			return fail_errno("cannot unpack %s; set TMPDIR to a folder with room",
					  unpacking->path);
	}
	unpacking->is_cut = size < 0;
	return err;
}

static int find_trace(struct unpacking *unpacking, int fd)
{
	struct archive *archive = unpacking->archive;
	struct archive_entry *entry;
	int status = libarchive.archive_read_open_fd(archive, fd, BLOCK_SIZE);

	for (int i = 0; status >= ARCHIVE_WARN; i++) {
		const char *name;
		int err;

		status = libarchive.archive_read_next_header(archive, &entry);
		if (status == ARCHIVE_EOF || status < ARCHIVE_WARN)
			break;
		unpacking->is_one_file = libarchive.archive_format(archive) == ARCHIVE_FORMAT_RAW;
		if (unpacking->is_one_file)
			return 0;
		if (i == MAX_ENTRIES)
			return too_much(
				unpacking,
				"has over " G_STRINGIFY(MAX_ENTRIES) " entries before its trace");
		name = libarchive.archive_entry_pathname(entry) ?: "";
		if (!strcmp(name, BUNDLE_TRACE) || g_str_has_suffix(name, "/" BUNDLE_TRACE))
			return 0;
		err = unpack_entry(unpacking, -1);
		if (err)
			return err;
	}
	if (status < ARCHIVE_WARN)
		return fail(-EBADMSG, "%s is cut short or damaged: %s", unpacking->path,
			    libarchive.archive_error_string(archive) ?: "unreadable");
	return fail(-EINVAL, "%s is an archive with no " BUNDLE_TRACE " in it, not a bundle; %s",
		    unpacking->path, "if it holds another trace, unpack it first");
}

static int unpack_trace(struct unpacking *unpacking, int fd)
{
	__autoclose int packed = open(input_file(unpacking->path), O_RDONLY | O_CLOEXEC);
	const struct compression *compression;
	struct stat status;
	u8 head[8] = {};
	int err;

	if (packed < 0 || fstat(packed, &status) || pread(packed, head, sizeof(head), 0) < 0)
		return fail_errno("%s", unpacking->path);
	unpacking->packed_size = status.st_size;
	unpacking->archive = libarchive.archive_read_new();
	/* One layer only: left to guess, libarchive would unpack many, out of the budget's sight. */
	compression = compression_of(head, sizeof(head));
	if (compression && compression->filter != ARCHIVE_FILTER_NONE) {
		libarchive.archive_read_append_filter(unpacking->archive, compression->filter);
		libarchive.archive_read_support_format_raw(unpacking->archive);
	}
	libarchive.archive_read_support_format_tar(unpacking->archive);
	libarchive.archive_read_support_format_zip(unpacking->archive);
	err = find_trace(unpacking, packed) ?: unpack_entry(unpacking, fd);
	libarchive.archive_read_free(unpacking->archive);
	return err;
}

static int open_packed(const char *path, struct stream **stream)
{
	const struct input_copy *earlier = input_copy_of(path);
	struct unpacking unpacking = { .path = path };
	struct input_copy *copy;
	int fd, err;

	if (earlier && earlier->is_unpacked)
		return fail(-EINVAL, "%s is packed twice over; unpack it first", path);
	fd = libarchive_load() ?: scratch_file_create();
	err = fd < 0 ? fd : unpack_trace(&unpacking, fd);
	if (err) {
		close_if_open(&fd);
		return err;
	}
	if (!unpacking.is_one_file)
		return reader_create(fd, path, stream);
	copy = input_set_copy(path, fd);
	copy->is_unpacked = true;
	copy->is_cut = unpacking.is_cut;
	return stream_open(path, stream);
}

static bool detect(const char *path, const u8 *head, size_t size)
{
	if (compression_of(head, size))
		return true;
	return size > TAR_MAGIC_AT + 5 && !memcmp(head + TAR_MAGIC_AT, "ustar", 5) &&
	       !reader_recognises(head, size);
}

static const struct input_format bundle_format = { "a bundle or a compressed trace", detect,
						   open_packed };
REGISTER_INPUT_FORMAT(bundle_format);

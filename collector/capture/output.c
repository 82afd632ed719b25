// SPDX-License-Identifier: GPL-2.0-only
#include "capture/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "capture/command.h"

#define DIRECTORY_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

struct numbered {
	u64 number;
	u64 bytes;
};

struct output {
	char *path;
	char *name;
	int directory;
	bool special;
	char *draft_name;
	int draft;
	int published;

	GArray *numbered;
	u64 last_number;
	u64 numbered_bytes;
	u64 numbered_cap;
};

static bool is_strangers_link(int directory, const char *name)
{
	struct stat entry;

	return !fstatat(directory, name, &entry, AT_SYMLINK_NOFOLLOW) && S_ISLNK(entry.st_mode) &&
	       entry.st_uid && entry.st_uid != geteuid() && entry.st_uid != invoking_account().uid;
}

/* Step by step, so that another user's link cannot steer where root writes. */
static int open_directory(struct output *file)
{
	g_autofree char *path = g_path_get_dirname(file->path);
	g_auto(GStrv) steps = g_strsplit(path, "/", -1);

	file->directory = open(*path == '/' ? "/" : ".", DIRECTORY_FLAGS);
	for (char **step = steps; *step && file->directory >= 0; step++) {
		__autoclose int parent = -1;

		if (!**step)
			continue;
		if (is_strangers_link(file->directory, *step))
			return fail(-EPERM, "cannot write %s: '%s' is another user's symbolic link",
				    file->path, *step);
		parent = file->directory;
		file->directory = openat(parent, *step, DIRECTORY_FLAGS);
	}
	return 0;
}

static int cannot_write(const struct output *file)
{
	int error = errno;

	return fail(-error, "cannot write %s: %s; choose another place with -o", file->path,
		    strerror(error));
}

static int examine(struct output *file)
{
	struct stat entry;

	if (file->directory < 0)
		return cannot_write(file);
	if (is_strangers_link(file->directory, file->name))
		return fail(-EPERM, "cannot write %s: it is another user's symbolic link",
			    file->path);
	if (fstatat(file->directory, file->name, &entry, 0))
		return 0;
	if (S_ISDIR(entry.st_mode) || S_ISBLK(entry.st_mode))
		return fail(-EISDIR, "cannot write %s: it is a %s; name a file with -o", file->path,
			    S_ISDIR(entry.st_mode) ? "directory" : "disk");
	file->special = !S_ISREG(entry.st_mode);
	return 0;
}

int output_create(const char *path, u64 numbered_cap, struct output **created)
{
	struct output *file = g_new0(struct output, 1);
	int err;

	file->path = g_strdup(path);
	file->name = g_path_get_basename(path);
	file->draft = -1;
	file->published = -1;
	file->numbered = g_array_new(FALSE, FALSE, sizeof(struct numbered));
	file->numbered_cap = numbered_cap;
	err = open_directory(file) ?: examine(file);
	if (err)
		output_destroy(file);
	else
		*created = file;
	return err;
}

void output_destroy(struct output *file)
{
	if (!file)
		return;
	output_discard(file);
	close_if_open(&file->published);
	close_if_open(&file->directory);
	g_array_unref(file->numbered);
	g_free(file->path);
	g_free(file->name);
	g_free(file);
}

bool output_is_regular(const struct output *file)
{
	return !file->special;
}

int output_draft(struct output *file)
{
	struct account owner = invoking_account();

	if (file->special) {
		file->draft = openat(file->directory, file->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		return file->draft < 0 ? cannot_write(file) : file->draft;
	}
	file->draft_name = g_strdup_printf(".wakeline-%08x.tmp", g_random_int());
	file->draft = openat(file->directory, file->draft_name,
			     O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->draft < 0) {
		int err = cannot_write(file);

		g_clear_pointer(&file->draft_name, g_free);
		return err;
	}
	if (owner.uid != geteuid() && fchown(file->draft, owner.uid, owner.gid))
		remark("warning: %s stays root's: %s", file->path, strerror(errno));
	return file->draft;
}

void output_discard(struct output *file)
{
	if (file->draft_name)
		unlinkat(file->directory, file->draft_name, 0);
	g_clear_pointer(&file->draft_name, g_free);
	close_if_open(&file->draft);
	file->draft = -1;
}

static char *numbered_name(const struct output *file, u64 number)
{
	return g_strdup_printf("%s.%" PRIu64, file->name, number);
}

/* Only what this recording wrote is ever removed. */
static void enforce_cap(struct output *file)
{
	while (file->numbered_bytes > file->numbered_cap) {
		const struct numbered *oldest = &g_array_index(file->numbered, struct numbered, 0);
		g_autofree char *name = numbered_name(file, oldest->number);

		unlinkat(file->directory, name, 0);
		file->numbered_bytes -= oldest->bytes;
		g_array_remove_index(file->numbered, 0);
	}
}

static char *predecessor_name(struct output *file, enum predecessor predecessor)
{
	struct stat entry;
	char *name = NULL;

	if (predecessor == PREDECESSOR_OLD)
		return g_strconcat(file->name, ".old", NULL);
	do {
		g_free(name);
		name = numbered_name(file, ++file->last_number);
	} while (!fstatat(file->directory, name, &entry, AT_SYMLINK_NOFOLLOW));
	if (!fstat(file->published, &entry)) {
		g_array_append_vals(file->numbered,
				    (&(struct numbered){ file->last_number, entry.st_size }), 1);
		file->numbered_bytes += entry.st_size;
	}
	return name;
}

static int rename_draft(struct output *file, enum predecessor predecessor)
{
	if (predecessor != PREDECESSOR_REPLACED) {
		g_autofree char *kept = predecessor_name(file, predecessor);

		if (renameat(file->directory, file->name, file->directory, kept) && errno != ENOENT)
			return fail_errno("cannot keep the previous trace as %s", kept);
	}
	if (renameat(file->directory, file->draft_name, file->directory, file->name))
		return cannot_write(file);
	g_clear_pointer(&file->draft_name, g_free);
	enforce_cap(file);
	return 0;
}

int output_publish(struct output *file, enum predecessor predecessor)
{
	int err = file->special ? 0 : rename_draft(file, predecessor);

	if (err)
		return err;
	close_if_open(&file->published);
	file->published = file->draft;
	file->draft = -1;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "trace/input.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#define BLOCK_SIZE 65536

static GHashTable *copies; /* by name */
G_LOCK_DEFINE_STATIC(copies);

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

static void copy_destroy(void *pointer)
{
	struct input_copy *copy = pointer;

	close(copy->fd);
	g_free(copy);
}

struct input_copy *input_set_copy(const char *name, int fd)
{
	struct input_copy *copy = g_new0(struct input_copy, 1);

	copy->fd = fd;
	g_snprintf(copy->path, sizeof(copy->path), "/proc/%d/fd/%d", getpid(), fd);
	G_LOCK(copies);
	if (!copies)
		copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, copy_destroy);
	g_hash_table_insert(copies, g_strdup(name), copy);
	G_UNLOCK(copies);
	return copy;
}

const struct input_copy *input_copy_of(const char *name)
{
	const struct input_copy *copy;

	G_LOCK(copies);
	copy = copies ? g_hash_table_lookup(copies, name) : NULL;
	G_UNLOCK(copies);
	return copy;
}

const char *input_file(const char *name)
{
	const struct input_copy *copy = input_copy_of(name);

	return copy ? copy->path : name;
}

static int copy_all(const char *name, int from, int to)
{
	char block[BLOCK_SIZE];
	ssize_t size;

	while ((size = TEMP_FAILURE_RETRY(read(from, block, sizeof(block)))) > 0) {
		errno = ENOSPC;
		if (write(to, block, size) != size)
			return fail_errno("cannot keep %s; set TMPDIR to a folder with room", name);
	}
	return size ? fail_errno("%s", name) : 0;
}

int input_copy_pipe(const char *name)
{
	bool is_stdin = !strcmp(name, "-");
	__autoclose int from = -1;
	struct stat status;
	int fd, err;

	if (input_copy_of(name) ||
	    (!is_stdin && (stat(name, &status) || !S_ISFIFO(status.st_mode))))
		return 0;
	if (is_stdin && isatty(STDIN_FILENO))
		return fail(-EUSAGE, "-i - reads a trace from standard input, which is a terminal");
	from = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			  open(name, O_RDONLY | O_CLOEXEC);
	if (from < 0)
		return fail_errno("%s", name);
	fd = scratch_file_create();
	err = fd < 0 ? fd : copy_all(name, from, fd);
	if (err)
		close_if_open(&fd);
	else
		input_set_copy(name, fd);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "base/new_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int new_file_open(struct new_file *file, const char *path)
{
	struct stat status;
	int err = 0;

	*file = (struct new_file){ .path = path };
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
		if (isatty(STDOUT_FILENO))
			return fail(-EUSAGE, "the output is not text; redirect it or name a file");
		file->fd = dup(STDOUT_FILENO);
	} else if (!lstat(path, &status) && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
	} else {
		file->temporary = g_strconcat(path, ".XXXXXX", NULL);
		file->fd = mkostemp(file->temporary, O_CLOEXEC);
	}
	if (file->fd < 0) {
		err = fail_errno("cannot write %s", path);
		g_clear_pointer(&file->temporary, g_free);
	}
	return err;
}

int new_file_close(struct new_file *file, int err)
{
	if (close(file->fd) && !err)
		err = fail_errno("cannot write %s", file->path);
	if (!err && file->temporary && rename(file->temporary, file->path))
		err = fail_errno("cannot write %s", file->path);
	if (err && file->temporary)
		unlink(file->temporary);
	g_clear_pointer(&file->temporary, g_free);
	return err;
}

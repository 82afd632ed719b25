/* SPDX-License-Identifier: GPL-2.0-only */
/* An output that takes its name only once it is whole, so that a failure keeps the old one. */
#ifndef BASE_NEW_FILE_H
#define BASE_NEW_FILE_H

#include "base/base.h"

struct new_file {
	int fd;
	const char *path;
	char *temporary; /* NULL if it is written in place: "-", a device or a pipe */
};

/* Only its owner may read it. A symbolic link to a file is replaced, not followed. */
int new_file_open(struct new_file *file, const char *path);
/* Closes it, and names it unless err is set. Returns err, or its own error. */
int new_file_close(struct new_file *file, int err);

#endif

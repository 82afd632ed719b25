/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An output that takes its name only once it is whole, so that a failure keeps
 * the old one. It is the invoking user's, and only they may read it. Their own
 * symbolic link to a file is replaced, not followed; another user's is refused.
 */
#ifndef BASE_NEW_FILE_H
#define BASE_NEW_FILE_H

#include <sys/stat.h>

#include "base/base.h"

struct new_file {
	int fd; /* the draft */
	const char *path;
	char *temporary; /* the draft's path, if it has one */

	int directory;
	char *name;
	bool in_place; /* "-", a device or a pipe */
	struct stat target; /* of one that is written in place */
};

/* For one file. The draft has a path unless it is written in place. */
int new_file_open(struct new_file *file, const char *path);
/* Closes it, and names it unless err is set. Returns err, or its own error. */
int new_file_close(struct new_file *file, int err);

/* For several in turn. Checks the place; release it also after a failure. */
int new_file_init(struct new_file *file, const char *path);
void new_file_release(struct new_file *file);
/* Where the file system allows, the draft has no name, so that a kill leaves nothing. */
int new_file_draft(struct new_file *file);
/* The file that had the name becomes keep_as, unless that is NULL. The caller takes over fd. */
int new_file_publish(struct new_file *file, const char *keep_as);
void new_file_discard(struct new_file *file);

#endif

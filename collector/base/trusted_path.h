/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows a path step by step, so that another user cannot steer where root writes. */
#ifndef BASE_TRUSTED_PATH_H
#define BASE_TRUSTED_PATH_H

#include "base/base.h"

/*
 * Returns an O_PATH descriptor, or -EPERM if the way leads through a stranger's
 * symbolic link or to a stranger's named pipe. *is_descriptor, which may be NULL,
 * tells whether the path stands for an open file, as /dev/stdout does.
 */
int trusted_path_open(int directory, const char *path, bool *is_descriptor);

#endif

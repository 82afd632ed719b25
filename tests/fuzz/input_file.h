/* SPDX-License-Identifier: GPL-2.0-only */
/* For the targets whose parser takes a path. */
#ifndef FUZZ_INPUT_FILE_H
#define FUZZ_INPUT_FILE_H

#include <stdlib.h>
#include <sys/mman.h>

#include "base/base.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

/* The path of a file in memory that holds these bytes until the next call. */
static inline const char *input_file(const void *bytes, size_t size)
{
	static char *path;
	static int fd;

	if (!path) {
		fd = memfd_create("input", 0);
		path = g_strdup_printf("/proc/self/fd/%d", fd);
	}
	if (ftruncate(fd, 0) || pwrite(fd, bytes, size, 0) != (ssize_t)size)
		abort();
	return path;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Inputs are opened more than once and read out of order. So a pipe, and whatever had to be
 * decompressed, is first copied to a file that has no name and lasts as long as the process.
 */
#ifndef TRACE_INPUT_H
#define TRACE_INPUT_H

#include "base/base.h"

/* Returns the descriptor of a new file that has no name, or an error. */
int scratch_file_create(void);

struct input_copy {
	char path[48]; /* child processes can open it too */
	int fd;
	bool is_unpacked;
	bool is_cut; /* the compressed data ended early */
};

/* Copies "-", or a path that leads to a pipe. Does nothing for any other, or a second time. */
int input_copy_pipe(const char *name);
/* From now on this scratch file stands for the name. Takes over fd. */
struct input_copy *input_set_copy(const char *name, int fd);
/* NULL if there is none. */
const struct input_copy *input_copy_of(const char *name);

/* What to open in order to read the input that the user named so. */
const char *input_file(const char *name);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The file that a reading verb writes: one at a time. */
#ifndef CLI_READING_OUTPUT_H
#define CLI_READING_OUTPUT_H

#include "base/new_file.h"
#include "cli/reading.h"

/* Fails if writing path would replace one of the inputs. */
int reading_refuse_input(const struct reading *reading, const char *path);

/* As new_file_open() and new_file_close(), and a signal in between leaves nothing behind. */
int reading_output_open(struct new_file *file, const char *path);
int reading_output_close(struct new_file *file, int err);
/* Writes all of it and closes it. */
int reading_output_finish(struct new_file *file, const char *bytes, size_t size);

#endif

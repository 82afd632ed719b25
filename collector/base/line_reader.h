/* SPDX-License-Identifier: GPL-2.0-only */
/* Lines of UTF-8 or UTF-16, with any system's line ends, in bounded memory. */
#ifndef BASE_LINE_READER_H
#define BASE_LINE_READER_H

#include "base/base.h"

#define MAX_LINE 65536

enum line_status {
	LINES_ENDED,
	LINE_READ,
	LINE_TOO_LONG, /* it was skipped */
};

struct line_reader;

/* Takes over fd, which may be a pipe. */
struct line_reader *line_reader_create(int fd);
void line_reader_destroy(struct line_reader *reader);

/*
 * Returns a line_status, or an error. The line comes without its end, and is the caller's to
 * change until the next call.
 */
int line_reader_next(struct line_reader *reader, char **line);
/* Roughly how many of the file's bytes it has taken. */
u64 line_reader_position(const struct line_reader *reader);

#endif

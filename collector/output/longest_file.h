/* SPDX-License-Identifier: GPL-2.0-only */
/* Of a build: which file took longest. */
#ifndef OUTPUT_LONGEST_FILE_H
#define OUTPUT_LONGEST_FILE_H

#include "analysis/path/summary.h"
#include "query/query.h"

/*
 * "The file that took longest is a.c: cc1/12 ran for 3.20 s." With a path, it goes on to say how
 * much of that the path has. NULL unless most of the running was on files. The caller frees it.
 */
char *longest_file_text(const struct query *query, const struct path_summary *path);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Critical paths for a terminal. */
#ifndef OUTPUT_PATH_TEXT_H
#define OUTPUT_PATH_TEXT_H

#include <stdio.h>

#include "analysis/path_calls.h"

/* Its command line, cut short. The caller frees it. */
char *path_thread_title(const struct thread *thread);

void path_print_lines(const struct path_summary *summary);
/* What the reader should know of the answer's quality, and what to record next time. */
void path_print_footer(const struct path_summary *summary, bool offer_segments);
void path_print_segments(struct paths *paths, const struct path *path);
void path_print_contrast(const struct call_paths *result);

#endif

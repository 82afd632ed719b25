/* SPDX-License-Identifier: GPL-2.0-only */
/* Critical paths for a terminal. */
#ifndef OUTPUT_PATH_PATH_TEXT_H
#define OUTPUT_PATH_PATH_TEXT_H

#include <stdio.h>

#include "output/path/path_lines.h"

/* Its command line, cut short. The caller frees it. */
char *path_thread_title(const struct thread *thread);

void path_print_lines(const struct path_summary *summary);
/* What no single line shows: the queueing in all, and repeated round trips. */
void path_print_totals(const struct path_summary *summary);
/* What the reader should know of the answer's quality, and what to record next time. */
void path_print_footer(const struct explanation *explanation, bool offer_segments);
void path_print_segments(struct paths *paths, const struct path *path);
void path_print_contrast(const struct explanation *explanation);

#endif

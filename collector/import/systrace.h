/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the lines of ftrace's text in a systrace page. Other text passes unchanged. */
#ifndef IMPORT_SYSTRACE_H
#define IMPORT_SYSTRACE_H

#include "base/base.h"

/* Where in the file the next line is. Zero is its start. */
enum page_place {
	PAGE_UNDECIDED,
	PAGE_IS_NONE,
	PAGE_VIEWER, /* markup, scripts and other agents' data */
	PAGE_BLOCK_START,
	PAGE_BLOCK,
	PAGE_STRING,
};

/* Takes each line in turn. Returns what is left of it, changed in place, or NULL to skip it. */
char *systrace_filter(enum page_place *place, char *line);
/* Takes the place of a line that was too long to read. False if it may have held an event. */
bool systrace_skips_long_line(enum page_place *place);

static inline bool systrace_is_in_data(enum page_place place)
{
	return place >= PAGE_BLOCK_START;
}

#endif

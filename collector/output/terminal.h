/* SPDX-License-Identifier: GPL-2.0-only */
/* Colour, the pager and progress: each only where a person is looking. */
#ifndef OUTPUT_TERMINAL_H
#define OUTPUT_TERMINAL_H

#include "base/base.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_BLUE
};

/* The escape code for stdout; "" unless that is a terminal and NO_COLOR is unset. */
const char *terminal_style(enum style style);

/* The terminal's width, or 0 if stdout is not one. */
unsigned int terminal_columns(void);

/* Sends stdout through $PAGER, if it is a terminal. */
void pager_start(void);
void pager_stop(void);

/* A percentage on stderr, once the work has taken a second. 1 or more removes it. */
void terminal_progress(double done);

#endif

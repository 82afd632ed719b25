/* SPDX-License-Identifier: GPL-2.0-only */
/* Text for a person: colour and the pager, each only where one is looking. */
#ifndef OUTPUT_FORMAT_TERMINAL_H
#define OUTPUT_FORMAT_TERMINAL_H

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

/* Before writing to stdout: ends the progress line, unless the output goes to a file. */
void terminal_make_way(void);

/* The same, and sends stdout through $PAGER if it is a terminal. */
void pager_start(void);
/* Waits until the user leaves the pager. If there was one, stdout is then closed. */
void pager_stop(void);

/* Their arguments may hold any bytes. A heading is bold, and an empty line follows it. */
void print_line(const char *format, ...) __printf(1, 2);
void print_heading(const char *format, ...) __printf(1, 2);

#endif

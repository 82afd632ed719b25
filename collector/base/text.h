/* SPDX-License-Identifier: GPL-2.0-only */
/* Text that came from a traced program, made fit to show. Callers free the results. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdarg.h>

#include "base/base.h"

/* In a function whose last parameters are a printf format and "...": the text that they make. */
#define FORMATTED(format)                                   \
	({                                                  \
		va_list args;                               \
		char *formatted;                            \
		va_start(args, format);                     \
		formatted = g_strdup_vprintf(format, args); \
		va_end(args);                               \
		formatted;                                  \
	})

/* Valid UTF-8: each byte that is not becomes \xNN. For formats that do their own escaping. */
char *text_valid(const char *text);

/* The same, with control characters and direction overrides escaped too. For terminals. */
char *text_printable(const char *text);

/* The columns that printable text takes. */
size_t text_width(const char *printable);

/* Printable text of at most this many columns, cut with an ellipsis. */
char *text_fit(const char *text, size_t columns);

/* The edits between two words, for suggestions. */
size_t text_distance(const char *a, const char *b);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What has to be known of CPython to read its frames. */
#ifndef SYMBOLS_PYTHON_H
#define SYMBOLS_PYTHON_H

#include <wakeline/runtimes.h>

#include "symbols/image.h"

/* For the file that holds the interpreter, with its own addresses. An error says why not. */
int python_layout(struct image *image, struct wl_python *python);

/* The line of the instruction at this offset, from a code object's table; 0 if it has none. */
u32 python_line(const u8 *table, size_t size, u32 first_line, u64 offset);

/* UTF-8, from a string's characters of 1, 2 or 4 bytes each. The caller frees it. */
char *python_text(const u8 *characters, size_t size, size_t width);

#endif

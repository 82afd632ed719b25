/* SPDX-License-Identifier: GPL-2.0-only */
/* Any bytes as the text of an SVG or HTML element. */
#ifndef OUTPUT_FORMAT_MARKUP_H
#define OUTPUT_FORMAT_MARKUP_H

#include <stdio.h>

void markup_put_text(FILE *out, const char *text);

#endif

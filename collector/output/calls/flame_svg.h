/* SPDX-License-Identifier: GPL-2.0-only */
/* A flame graph as one SVG file. It reads without its script, which adds zoom and search. */
#ifndef OUTPUT_CALLS_FLAME_SVG_H
#define OUTPUT_CALLS_FLAME_SVG_H

#include <stdio.h>

#include "analysis/profile/flame.h"

void flame_svg_write(FILE *out, const struct flame *flame, const char *title);
/* As an element of an HTML page, which may have only one. */
void flame_svg_embed(FILE *out, const struct flame *flame, const char *title);

#endif

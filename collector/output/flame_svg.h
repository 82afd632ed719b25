/* SPDX-License-Identifier: GPL-2.0-only */
/* A flame graph as one SVG file. It reads without its script, which adds zoom and search. */
#ifndef OUTPUT_FLAME_SVG_H
#define OUTPUT_FLAME_SVG_H

#include <stdio.h>

#include "analysis/flame.h"

void flame_svg_write(FILE *out, const struct flame *flame, const char *title);

#endif

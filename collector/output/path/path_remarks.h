/* SPDX-License-Identifier: GPL-2.0-only */
/* The sentences under a path's lines. Each function adds unescaped strings to an array. */
#ifndef OUTPUT_PATH_PATH_REMARKS_H
#define OUTPUT_PATH_PATH_REMARKS_H

#include "query/explanation.h"

/* What no single line shows: the queueing in all, and repeated round trips. */
void path_add_totals(const struct path_summary *summary, GPtrArray *remarks);
/* Those, after the deadline and before the route. */
void path_add_findings(const struct explanation *explanation, GPtrArray *remarks);
/* What to do so that the next path says more. */
void path_add_advice(const struct path_summary *summary, GPtrArray *remarks);

/* "0 events lost · 2 links inferred (~)". The caller frees it. */
char *path_quality_text(const struct explanation *explanation);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The reasons that a trace cannot show, so that their absence is not taken for an answer. */
#ifndef OUTPUT_REASONS_UNSEEN_REASONS_H
#define OUTPUT_REASONS_UNSEEN_REASONS_H

#include "analysis/path/summary.h"
#include "output/format/json.h"

/* Only those that could explain much of this path, which usually is none. */
void unseen_reasons_print(struct catalog *catalog, const struct path_summary *summary);
/* What that prints, or NULL. The caller frees it. */
char *unseen_reasons_text(struct catalog *catalog, const struct path_summary *summary);
/* The member "unseen_reasons": all of them. */
void unseen_reasons_json(struct json *json, struct catalog *catalog);

#endif

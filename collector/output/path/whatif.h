/* SPDX-License-Identifier: GPL-2.0-only */
/* A prediction, and what would be worth making faster. */
#ifndef OUTPUT_PATH_WHATIF_H
#define OUTPUT_PATH_WHATIF_H

#include "output/format/json.h"
#include "query/whatif.h"

void whatif_print(struct catalog *catalog, const struct whatif *whatif);
/* With a heading, for a report. It prints nothing if none would gain much. */
void whatif_print_brief(const struct whatif *whatif);

void whatif_json(struct json *json, struct catalog *catalog, const struct whatif *whatif);
void candidates_json(struct json *json, const GArray *candidates);

#endif

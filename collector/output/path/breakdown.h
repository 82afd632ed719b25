/* SPDX-License-Identifier: GPL-2.0-only */
/* A path's running line, by function. */
#ifndef OUTPUT_PATH_BREAKDOWN_H
#define OUTPUT_PATH_BREAKDOWN_H

#include "analysis/samples/breakdown.h"
#include "output/format/json.h"

void breakdown_add_notes(const struct breakdown *breakdown, GPtrArray *notes);
/* A limit of 0 is none. */
void breakdown_json(struct json *json, const struct breakdown *breakdown, u64 limit);

#endif

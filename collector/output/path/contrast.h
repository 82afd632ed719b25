/* SPDX-License-Identifier: GPL-2.0-only */
/* The table that sets two bands of paths side by side, for a terminal or a page. */
#ifndef OUTPUT_PATH_CONTRAST_H
#define OUTPUT_PATH_CONTRAST_H

#include "analysis/path/bands.h"
#include "analysis/requests/request_list.h"
#include "output/format/json.h"

/* unit is "request" or "call". */
void contrast_print(const struct path_bands *bands, const char *unit);

/*
 * Members of an open object: "title", "sides", "rows" and "remarks". box is what the bands were
 * split by, or NULL for the slowest and the median.
 */
void request_contrast_json(struct json *json, const struct path_bands *bands,
			   const struct request_box *box);

#endif

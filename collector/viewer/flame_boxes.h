/* SPDX-License-Identifier: GPL-2.0-only */
/* A flame graph as JSON of a bounded size. answers_flame.d.ts describes it. */
#ifndef VIEWER_FLAME_BOXES_H
#define VIEWER_FLAME_BOXES_H

#include "analysis/profile/flame.h"
#include "output/format/json.h"

/* An array of at most limit boxes, each before those that it holds. */
void flame_boxes_json(struct json *json, const char *key, const struct flame *flame, u64 limit);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The recorded processes that the kernel killed for lack of memory, for the failure report. */
#ifndef OUTPUT_REASONS_OOM_KILLS_H
#define OUTPUT_REASONS_OOM_KILLS_H

#include "output/format/json.h"
#include "trace/catalog.h"

/* Says nothing if there are none. */
void oom_kills_print(const struct catalog *catalog);
/* The member "oom_kills". */
void oom_kills_json(struct json *json, const struct catalog *catalog);

#endif

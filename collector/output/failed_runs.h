/* SPDX-License-Identifier: GPL-2.0-only */
/* The result of failed_runs_find(), as text and as JSON. */
#ifndef OUTPUT_FAILED_RUNS_H
#define OUTPUT_FAILED_RUNS_H

#include "analysis/failed_runs.h"
#include "output/format/json.h"

/* "exited with status 1". The caller frees it. */
char *exit_status_text(u32 status);
void failed_runs_print(struct catalog *catalog, const GPtrArray *runs);
/* "failed_runs", as a member of the open object. */
void failed_runs_json(struct json *json, const GPtrArray *runs);

#endif

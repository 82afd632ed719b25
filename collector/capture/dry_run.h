/* SPDX-License-Identifier: GPL-2.0-only */
/* What a recording would do: the result of --dry-run. */
#ifndef CAPTURE_DRY_RUN_H
#define CAPTURE_DRY_RUN_H

#include "base/base.h"

struct planned_item {
	char *name;
	char *detail; /* may be NULL */
};

struct planned_action {
	char *text; /* follows the word "would" */
	GArray *items; /* struct planned_item: the functions or probes, if it is about any */
};

/* An empty array of struct planned_action, which owns them. */
GPtrArray *dry_run_create(void);
struct planned_action *dry_run_add(GPtrArray *actions, const char *text);
void planned_action_add(struct planned_action *action, const char *name, const char *detail);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads one side of a comparison: a trace, a bundle, or a folder of those. */
#ifndef CLI_READING_DIFF_SIDES_H
#define CLI_READING_DIFF_SIDES_H

#include "cli/reading.h"
#include "query/comparison.h"

/* It fails if one of the outputs, which may be NULL, would replace a run. */
int diff_read_side(struct reading *reading, const char *name, const char *const *outputs,
		   size_t nr_outputs, struct comparison *comparison, enum side side);

#endif

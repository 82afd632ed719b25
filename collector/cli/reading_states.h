/* SPDX-License-Identifier: GPL-2.0-only */
/* What the verbs that read thread states share. */
#ifndef CLI_READING_STATES_H
#define CLI_READING_STATES_H

#include "analysis/timeline.h"
#include "cli/reading.h"

/* Loads it, and fails if --time lies beyond the trace. */
int reading_load(const struct reading *reading, struct timeline *timeline);

/* After loading: fails, saying what to record, if no thread's state is known. */
int reading_require_scheduling(const struct reading *reading, const struct timeline *timeline);

#endif

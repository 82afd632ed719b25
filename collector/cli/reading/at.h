/* SPDX-License-Identifier: GPL-2.0-only */
/* What replay shares with the verb at. */
#ifndef CLI_READING_AT_H
#define CLI_READING_AT_H

#include "cli/reading.h"
#include "output/replay/moment_text.h"

/* Fails, naming the trace's span, if the time is outside it. */
int at_check_time(const struct timeline *timeline, u64 time);

/* The threads that -p and -t allow: printed, or as a member of json's open object. */
void at_show_threads(const struct reading *reading, const struct timeline *timeline,
		     const struct moments *moments, u64 time, struct json *json);

#endif

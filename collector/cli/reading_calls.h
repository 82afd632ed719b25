/* SPDX-License-Identifier: GPL-2.0-only */
/* What the verbs that read function calls share. */
#ifndef CLI_READING_CALLS_H
#define CLI_READING_CALLS_H

#include "cli/reading.h"
#include "query/subject.h"

/* Says how to record some. */
int fail_no_calls(const struct trace *trace);

#endif

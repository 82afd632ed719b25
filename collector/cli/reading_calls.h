/* SPDX-License-Identifier: GPL-2.0-only */
/* What the verbs that read function calls share. */
#ifndef CLI_READING_CALLS_H
#define CLI_READING_CALLS_H

#include "analysis/calls.h"
#include "cli/reading.h"

/* Failures that say what to do instead. */
int fail_no_calls(const struct trace *trace);
int fail_no_such_call(const struct calls *calls, const char *name);

#endif

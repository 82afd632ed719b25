/* SPDX-License-Identifier: GPL-2.0-only */
/* What the verbs that read function calls share. */
#ifndef CLI_READING_CALLS_H
#define CLI_READING_CALLS_H

#include "analysis/calls.h"
#include "cli/reading.h"

/* -p and -t, for an analysis. */
struct thread_filter reading_filter(const struct reading *reading);

/* After reading: fails if -p and -t match no thread. */
int reading_check_chosen(const struct reading *reading);

/* For an option whose member is an enum: one of these names, or a failure that lists them. */
int option_choice(void *member, const char *value, const char *const *names, int count);

/* Failures that say what to do instead. */
int fail_no_calls(const struct trace *trace);
int fail_no_such_call(const struct calls *calls, const char *name);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* One recording, as the verbs see it: options in, a trace out. */
#ifndef CAPTURE_RECORDING_H
#define CAPTURE_RECORDING_H

#include "base/options.h"

struct recording;
struct writer_totals;

struct recording *recording_create(void);
void recording_destroy(struct recording *recording);

/* Its options and those of all features. They live as long as the recording. */
const struct option_group *recording_options(struct recording *recording);

/*
 * Checks everything that can be checked, then brings capture up and lets the
 * command run. Returns 1 after a dry run. session is its name, or NULL.
 */
int recording_start(struct recording *recording, char **command, const char *session);

/* Records to the end and says what was written. Returns the exit status. */
int recording_run(struct recording *recording);

/* Whether it ended because 'wakeline stop' said so. */
bool recording_was_stopped(const struct recording *recording);

/* The line that ends a recording: what was written, and what to type next. */
void recording_announce(const char *path, const struct writer_totals *totals);

#endif

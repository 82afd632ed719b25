/* SPDX-License-Identifier: GPL-2.0-only */
/* What 'record' and 'start' share: running a recording, and telling the user about it. */
#ifndef CLI_RECORDING_RECORDING_VERB_H
#define CLI_RECORDING_RECORDING_VERB_H

#include "capture/recording/recording.h"

/* Prints each notice on stderr. */
extern const struct listener printing_listener;

/* The line that ends a recording: what was written, and what to type next. */
void announce_trace(const char *path, const struct writer_totals *totals);

void clear_away_dead_sessions(void);

/* As recording_start(), showing its progress and the result of a dry run. */
int recording_verb_start(struct recording *recording, char **command, const char *session);
/*
 * Records to the end, says how it went and waits for the command. Returns the exit status.
 * failed is about the recording alone, whatever the command did.
 */
int recording_verb_run(struct recording *recording, bool *failed);

#endif

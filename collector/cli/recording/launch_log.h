/* SPDX-License-Identifier: GPL-2.0-only */
/* What is said about launches: the first few one by one, and then only a summary at the end. */
#ifndef CLI_RECORDING_LAUNCH_LOG_H
#define CLI_RECORDING_LAUNCH_LOG_H

#include "capture/listener.h"

/* Of each: launches, failed ones, and a flight recorder's snapshots. */
#define MOST_LISTED 5

/* Starts zeroed. */
struct launch_log {
	u64 launched;
	u64 failed;
	GHashTable *unlisted; /* the command lines of running launches that were not shown, by pid */
	GHashTable *failures; /* how many, by wait status */
};

void launch_log_launched(struct launch_log *log, const struct notice *notice);
void launch_log_ended(struct launch_log *log, const struct notice *notice);
/* Sums up what was not listed, and frees the rest. */
void launch_log_finish(struct launch_log *log);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The threads of a profile that did next to nothing but sleep. */
#ifndef ANALYSIS_PROFILE_IDLE_THREADS_H
#define ANALYSIS_PROFILE_IDLE_THREADS_H

#include "analysis/profile/profile.h"

/* A wait for a disk or for a CPU is always one for work to get done. */
static inline bool may_be_idling(enum call_part part)
{
	return part >= CALL_FIRST_BLOCKED && part <= CALL_LAST_BLOCKED && part != CALL_DISK;
}

/*
 * A set of struct thread, for the caller to free. It has none that the filter "matters" wants,
 * and none that made timed calls. It is empty if no program's thread did more.
 */
GHashTable *idle_threads_find(const struct profile *profile, const struct thread_filter *matters);

#endif

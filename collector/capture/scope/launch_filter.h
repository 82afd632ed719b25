/* SPDX-License-Identifier: GPL-2.0-only */
/* The collector's half of --on-launch: a step before the scope, which turns execs into launches. */
#ifndef CAPTURE_SCOPE_LAUNCH_FILTER_H
#define CAPTURE_SCOPE_LAUNCH_FILTER_H

#include "capture/scope/launches.h"

struct launch_filter;

enum launch_verdict {
	LAUNCH_DROP, /* the event is of a false match */
	LAUNCH_KEEP,
	LAUNCH_CHOOSE, /* it is the exec of a launch, whose process thus belongs in the scope */
};

/* Also sets capture->launch_glob and the kernel's half, in capture->config. */
int launch_filter_create(struct capture *capture, const char *glob, struct launch_filter **created);
void launch_filter_destroy(struct launch_filter *filter);

/*
 * It has to see task, executable, fork, exec and exit events, and all types while it is dropping.
 * pid is the process of the event's thread, or 0 if that is not chosen.
 */
enum launch_verdict launch_filter_event(struct launch_filter *filter, struct event *ev, u32 pid);
/* Whether events of a false match may still be in the rings. */
bool launch_filter_is_dropping(const struct launch_filter *filter);

/* Writes the totals. */
void launch_filter_finish(struct launch_filter *filter);
const struct launches *launch_filter_launches(const struct launch_filter *filter);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * --on-launch. The kernel chooses each process whose file's name starts and
 * ends like the pattern, so that nothing is missed; here the whole pattern is
 * checked, and the few that were chosen by mistake are let go again.
 */
#ifndef CAPTURE_LAUNCHES_H
#define CAPTURE_LAUNCHES_H

#include "capture/capture.h"
#include "capture/output.h"
#include "trace/writer.h"

struct launch {
	u32 pid;
	u64 time;
	char *command_line;
	bool passed;
};

struct launches {
	GPtrArray *runs; /* struct launch, in the order of their start */
	GHashTable *running; /* the same, by pid */
	GHashTable *mistakes; /* when each was let go, by tid */
	u32 last_parent; /* of the task that was announced last, as one is before its exec */
};

int launches_create(const char *glob, struct wl_launch_filter *filter, struct launches **created);
void launches_destroy(struct launches *launches);

/* False if the event is of a process that was chosen by mistake. */
bool launches_event(struct launches *launches, struct capture *capture, struct event *ev);
/* False if that process was not itself launched. */
bool launches_exit(struct launches *launches, u32 pid, const struct event *ev);
void launches_finish(const struct launches *launches, struct capture *capture);

bool launches_has(const struct launches *launches, u32 pid);
bool launches_has_mistakes(const struct launches *launches);
void launches_forget_mistakes(struct launches *launches, u64 now);

/* Rewrites the finished trace without the runs that passed. */
int launches_keep_failed(const struct launches *launches, struct output *file,
			 struct writer_totals *totals);

#endif

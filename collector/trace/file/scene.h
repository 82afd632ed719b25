/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a reader must be told to start in the middle of a trace, kept up to date
 * from the events and within a fixed amount of memory.
 *
 * A checkpoint restates the threads and what they are doing. Objects, symbols,
 * stacks and threads outside the scope are many and mostly never seen again, so
 * each of those is restated only when an event first refers to it afterwards.
 */
#ifndef TRACE_FILE_SCENE_H
#define TRACE_FILE_SCENE_H

#include "trace/file/batch.h"

struct scene;

/* restate() gets events with EVENT_CONTEXT, from within the two calls below. */
struct scene *scene_create(void (*restate)(void *context, const struct event *ev), void *context);
void scene_destroy(struct scene *scene);

/* Takes in the events, restating the definitions that must precede them. */
void scene_follow(struct scene *scene, const struct batch *batch);
void scene_checkpoint(struct scene *scene);

/* That of the last event followed. */
u64 scene_time(const struct scene *scene);

#endif

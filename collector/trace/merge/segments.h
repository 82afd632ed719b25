/* SPDX-License-Identifier: GPL-2.0-only */
/* When a host first sent, and first received, each TCP segment: a bounded sample of them. */
#ifndef TRACE_MERGE_SEGMENTS_H
#define TRACE_MERGE_SEGMENTS_H

#include "trace/merge/clock_fit.h"
#include "trace/event.h"

struct segments;

struct segments *segments_create(void);
void segments_destroy(struct segments *segments);

/* Takes events in time order, trace by trace; all but TCP segments are ignored. */
void segments_add(struct segments *segments, const struct event *ev);

/* Adds a struct crossing for each segment that own received from, or sent to, the other. */
void segments_match(const struct segments *own, const struct segments *other,
		    const struct clock_map *others_map, GArray *received, GArray *sent);

#endif

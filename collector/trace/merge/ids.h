/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Each trace numbers its binaries, symbols, stacks and syscalls in its own way.
 * This gives those of one host common numbers: the same thing gets the same one.
 */
#ifndef TRACE_MERGE_IDS_H
#define TRACE_MERGE_IDS_H

#include "trace/event.h"

struct ids;

struct ids *ids_create(void);
void ids_destroy(struct ids *ids);

/* Rewrites an event of this trace. Its data stays valid until the next call. */
void ids_translate(struct ids *ids, u32 trace, struct event *ev);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The calls that are open on one stack: struct wl_func_entry, outermost first. */
#ifndef TRACE_FILE_OPEN_CALLS_H
#define TRACE_FILE_OPEN_CALLS_H

#include "trace/event.h"

GArray *open_calls_create(void);
/* Takes in a func_entry or a func_exit. */
void open_calls_follow(GArray *calls, const struct event *ev);

#endif

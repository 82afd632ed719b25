/* SPDX-License-Identifier: GPL-2.0-only */
/* How a trace shows that threads wait for CPython's lock. analysis/graph/gil.c finds the holder. */
#ifndef ANALYSIS_REASONS_GIL_H
#define ANALYSIS_REASONS_GIL_H

#include "analysis/reasons/reasons.h"

/* Takes a futex's variable, or NULL. CPython keeps all its other locks elsewhere. */
static inline bool variable_holds_gil(const char *name)
{
	return name && g_str_has_prefix(name, "_PyRuntime+");
}

/* Takes a WL_EV_VARIABLE. */
static inline bool event_names_gil(const struct event *ev)
{
	g_autofree char *name = event_string(ev, 0);

	return variable_holds_gil(name);
}

/* A listener to that type. */
static inline void expect_links_at_gil(void *reasons, const struct event *ev)
{
	if (event_names_gil(ev))
		reasons_expect_links(reasons);
}

#endif

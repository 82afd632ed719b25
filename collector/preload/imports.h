/* SPDX-License-Identifier: MIT */
#ifndef PRELOAD_IMPORTS_H
#define PRELOAD_IMPORTS_H

#include "preload.h"

/* A function whose callers are sent to a wrapper. */
struct redirection {
	const char *name; /* NULL ends a table */
	void *wrapper;
	void *original; /* set before any call reaches the wrapper */
};

/* entry_points.c: these count only if an allocator defines them. */
extern struct redirection allocator_redirections[];
/* memory_maps.c: an allocator's own calls of these are left alone. */
extern struct redirection mapping_redirections[];

#endif

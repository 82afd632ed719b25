/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds running processes. Each function adds pids to a set, and never the collector's. */
#ifndef CAPTURE_SCOPE_FINDER_H
#define CAPTURE_SCOPE_FINDER_H

#include "base/base.h"

/* A thread's id stands for its process. */
int find_by_id(u32 id, GHashTable *found);
int find_by_name(const char *name, GHashTable *found);

/* The live descendants (u32) of these processes that are not among them, nearest first. */
GArray *find_descendants(GHashTable *ancestors);

#endif

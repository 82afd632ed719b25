/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds running processes. Each function adds pids to a set, and never the collector's. */
#ifndef CAPTURE_FINDER_H
#define CAPTURE_FINDER_H

#include "base/base.h"

/* A thread's id stands for its process. */
int find_by_id(u32 id, GHashTable *found);
int find_by_name(const char *name, GHashTable *found);

/* These add the cgroup's directory to paths. */
int find_cgroup(const char *path, GPtrArray *paths);
int find_unit(const char *unit, GPtrArray *paths);
/* Those below it too. False if there is none. */
bool find_in_cgroup(const char *directory, GHashTable *found);

#endif

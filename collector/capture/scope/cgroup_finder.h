/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds cgroups, of either version, by path, unit or container, and the processes in them. */
#ifndef CAPTURE_SCOPE_CGROUP_FINDER_H
#define CAPTURE_SCOPE_CGROUP_FINDER_H

#include "base/base.h"

/* These add the cgroup's directory to paths: in version 1, perhaps one for each hierarchy. */
int find_cgroup(const char *path, GPtrArray *paths);
int find_unit(const char *unit, GPtrArray *paths);
/* By the start of its id. ids gets the whole id, by the cgroup's path within its hierarchy. */
int find_container(const char *prefix, GPtrArray *paths, GHashTable *ids);

/* Adds their pids to a set, for the cgroups below it too. False if there is none. */
bool find_in_cgroup(const char *directory, GHashTable *found);

/* A thread's, chosen among the hierarchies as the hooks do; NULL if unknown. The caller frees it. */
char *cgroup_of_thread(u32 pid, u32 tid);

#endif

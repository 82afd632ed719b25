/* SPDX-License-Identifier: GPL-2.0-only */
/* Cgroups of version 2 in the VM, and what `threads` says of a process that ran in one. */
#ifndef TESTS_CGROUPS_H
#define TESTS_CGROUPS_H

#include "helpers.h"

#define CGROUPS "/sys/fs/cgroup"

/* With its parents, each of which hands this controller down; "" for none. */
void cgroup_create(const char *path, const char *controller);
/* A topmost one, with all below it and whatever runs there. */
void cgroup_remove(const char *path, const char *controller);
/* The number after the key in a file such as cpu.stat or memory.pressure. */
int64_t number_in_file(const char *path, const char *key);

/*
 * A shell command that moves to the cgroup in this directory, and runs with its output in a file.
 * It stays on CPU 1, since cpu.stat sums over CPUs and the pressure files average over them.
 */
char *in_cgroup(const char *directory, const char *command, const char *output);

/* The row in `threads` of the thread that printed "tid=" into this file. */
json_t *row_of_output(json_t *threads, const char *output);
/* The largest of a row's entries for this reason. */
json_t *main_evidence(json_t *row, const char *reason);

#endif

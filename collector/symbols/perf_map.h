/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of generated code, from the perf-PID.map that a JIT compiler writes. */
#ifndef SYMBOLS_PERF_MAP_H
#define SYMBOLS_PERF_MAP_H

#include "base/base.h"

struct jit_code {
	u64 start;
	u64 end;
	u32 symbol; /* the caller's own; 0 at first, and kept if the file is written anew with it */
	bool has_run; /* the caller sets it; false again each time that the file is written anew */
	char label[]; /* as the compiler wrote it */
};

/* A label taken apart. */
struct jit_name {
	char *function;
	char *file; /* "" if the label has none */
	u32 line;
};

struct perf_map;

struct perf_map *perf_map_create(void);
void perf_map_destroy(struct perf_map *map);

/* Takes in the file's new whole lines, or all if it was written anew. False if there are none. */
bool perf_map_read(struct perf_map *map, int fd);
/*
 * The symbol of code that has run by an earlier file, where the newest has other code: either may
 * have been the one that ran. Each is given once; 0 if there are no more.
 */
u32 perf_map_take_doubtful(struct perf_map *map);
/* NULL if nothing is there. Valid until the next read. */
struct jit_code *perf_map_find(const struct perf_map *map, u64 address);

/* Drops what a label says of tiers and types. One of an unknown form is left whole. */
struct jit_name jit_name_parse(const char *label);
void jit_name_release(struct jit_name *name);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Named address ranges, whatever they were read from. */
#ifndef SYMBOLS_NAMES_H
#define SYMBOLS_NAMES_H

#include "base/base.h"

#define NAME_LOCAL 0x1
#define NAME_WEAK 0x2
#define NAME_IFUNC 0x4 /* the address is that of the resolver */
#define NAME_VERBATIM 0x8 /* neither mangled nor a clone, whatever it looks like */

/* Of one table. Any number of an ELF file's symbols may share one long string. */
#define MAX_NAME_LENGTH (1U << 14)
#define MAX_NAMES_BYTES (1U << 30)

struct name {
	u64 address;
	u64 size; /* 0 if unknown: it then names only its first byte */
	const char *raw; /* as the source spells it, less any symbol version */
	const char *readable; /* private: see names_readable() */
	u32 unit; /* local names of one source file share this; else 0 */
	u32 flags;
};

struct names;

struct names *names_create(void);
void names_destroy(struct names *names);
/*
 * Copies the entry and its text, cut to the limit. False if the table is full.
 * Earlier results of the functions below become invalid.
 */
bool names_add(struct names *names, const struct name *name);

/* All of them by address; of those at one address, the best known comes first. */
struct name *names_all(struct names *names, size_t *count);
/* The one that holds the address, never merely the nearest; else NULL. */
struct name *names_at(struct names *names, u64 address);
struct name *names_find(struct names *names, const char *raw);
/* See readable_name(). */
const char *names_readable(struct names *names, struct name *name);

/*
 * The name as a programmer writes it: demangled, without parameters, Rust's
 * hash or a suffix like .cold or .isra.0. The caller frees it.
 */
char *readable_name(const char *raw);
/* The same with a C++ function's parameters. */
char *readable_signature(const char *raw);
/* Where a suffix like .cold or .isra.0 starts, or NULL. */
const char *clone_suffix(const char *raw);

/* Adds the functions in the output of nm, with or without -C and -S. */
int names_read_nm(struct names *names, const char *path);

#endif

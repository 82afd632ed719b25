/* SPDX-License-Identifier: MIT */
#ifndef PRELOAD_EXPORTS_H
#define PRELOAD_EXPORTS_H

#include "preload.h"

/* The tables of one loaded object. Those that it lacks are NULL. */
struct dynamic {
	uintptr_t base;
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint32_t *gnu_hash;
	const uint32_t *hash;
	struct {
		const ElfW(Rela) * first;
		size_t count;
		size_t nameless; /* so many at the start refer to no symbol */
	} relocations[2]; /* of its data, and of its PLT */
};

struct definition {
	void *function; /* the first in the order of loading; NULL if there is none */
	struct dynamic object; /* which holds that one */
	unsigned int count;
};

struct dynamic read_dynamic(const struct dl_phdr_info *info);
bool is_this_library(const struct dynamic *dynamic);
uint32_t symbol_hash(const char *name);

void *find_export(const struct dynamic *dynamic, const char *name);
/* Among all objects but this library. */
struct definition find_definition(const char *name);
/* The function that the program would get if this library did not export the name. */
void *find_next(const char *name);

#endif

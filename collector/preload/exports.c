// SPDX-License-Identifier: MIT
/*
 * What the loaded objects export, read from their dynamic sections. Unlike dlsym(),
 * this is there in every program, sees objects that were loaded with RTLD_LOCAL,
 * and neither allocates nor leaves an error behind when a name is missing.
 */
#include "exports.h"

struct search {
	const char *name;
	struct definition found;
};

/* glibc turns these entries into addresses. musl does not, and nobody does in the vDSO. */
static const void *table_at(const struct dl_phdr_info *info, uintptr_t value)
{
	return (const void *)(value < info->dlpi_addr ? info->dlpi_addr + value : value);
}

struct dynamic read_dynamic(const struct dl_phdr_info *info)
{
	struct dynamic dynamic = { .base = info->dlpi_addr };
	const ElfW(Dyn) *entry = NULL;

	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entry = (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
	for (; entry && entry->d_tag != DT_NULL; entry++) {
		const void *table = table_at(info, entry->d_un.d_ptr);

		if (entry->d_tag == DT_SYMTAB)
			dynamic.symbols = table;
		else if (entry->d_tag == DT_STRTAB)
			dynamic.strings = table;
		else if (entry->d_tag == DT_GNU_HASH)
			dynamic.gnu_hash = table;
		else if (entry->d_tag == DT_HASH)
			dynamic.hash = table;
		else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
			dynamic.relocations[entry->d_tag == DT_JMPREL].first = table;
		else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
			dynamic.relocations[entry->d_tag == DT_PLTRELSZ].count =
				entry->d_un.d_val / sizeof(ElfW(Rela));
		else if (entry->d_tag == DT_RELACOUNT)
			dynamic.relocations[0].nameless = entry->d_un.d_val;
	}
	return dynamic;
}

uint32_t symbol_hash(const char *name)
{
	uint32_t hash = 5381;

	while (*name)
		hash = hash * 33 + (unsigned char)*name++;
	return hash;
}

static void *function_at(const struct dynamic *dynamic, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &dynamic->symbols[index];

	if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
	    strcmp(dynamic->strings + symbol->st_name, name) != 0)
		return NULL;
	return (void *)(dynamic->base + symbol->st_value);
}

/* Four words, a Bloom filter, the buckets, and the chains, whose last links are odd. */
static void *find_by_gnu_hash(const struct dynamic *dynamic, const char *name)
{
	const uint32_t *header = dynamic->gnu_hash;
	const uint32_t *buckets = (const void *)((const uintptr_t *)(header + 4) + header[2]);
	const uint32_t *chains = buckets + header[0];
	uint32_t hash = symbol_hash(name), index = header[0] ? buckets[hash % header[0]] : 0;
	void *function = NULL;

	for (; index && !function; index = chains[index - header[1]] & 1 ? 0 : index + 1)
		if ((chains[index - header[1]] ^ hash) <= 1)
			function = function_at(dynamic, index, name);
	return function;
}

void *find_export(const struct dynamic *dynamic, const char *name)
{
	void *function = NULL;

	if (!dynamic->symbols || !dynamic->strings)
		return NULL;
	if (dynamic->gnu_hash)
		return find_by_gnu_hash(dynamic, name);
	/* The older table starts with the numbers of its buckets and of the symbols. */
	for (uint32_t index = 1; dynamic->hash && index < dynamic->hash[1] && !function; index++)
		function = function_at(dynamic, index, name);
	return function;
}

bool is_this_library(const struct dynamic *dynamic)
{
	extern const char __ehdr_start[] __attribute__((visibility("hidden")));

	return dynamic->base == (uintptr_t)__ehdr_start;
}

static int look_in(struct dl_phdr_info *info, size_t size, void *context)
{
	struct search *search = context;
	struct dynamic dynamic = read_dynamic(info);
	void *function = is_this_library(&dynamic) ? NULL : find_export(&dynamic, search->name);

	if (function && !search->found.count++) {
		search->found.function = function;
		search->found.object = dynamic;
	}
	return 0;
}

struct definition find_definition(const char *name)
{
	struct search search = { name };

	if (dl_iterate_phdr)
		dl_iterate_phdr(look_in, &search);
	return search.found;
}

void *find_next(const char *name)
{
	return dlsym ? dlsym(RTLD_NEXT, name) : find_definition(name).function;
}

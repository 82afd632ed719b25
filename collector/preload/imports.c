// SPDX-License-Identifier: MIT
/*
 * Wraps functions that this library must not export. Programs test whether
 * sdallocx() or mi_malloc() exists, through a weak reference or dlsym(), and would
 * call ours where there is no such allocator. So each object's own table of
 * imports is changed instead, once the loader has filled it in:
 *
 *	app: call *slot		slot: mallocx in libjemalloc	before
 *				slot: wrapper -> that mallocx	after
 *
 * A slot that the loader left empty stays empty.
 */
#include "imports.h"

#include <sys/syscall.h>

#include "entry_points.h"
#include "exports.h"

#define NR_BUCKETS 1024 /* several times the number of names */

struct importer {
	const struct dl_phdr_info *info;
	struct dynamic dynamic;
	bool is_allocator;
	bool came_with_program;
};

static struct bucket {
	struct redirection *redirection;
	bool is_mapping;
} buckets[NR_BUCKETS];

static struct bucket *bucket_of(const char *name)
{
	uint32_t index = symbol_hash(name) % NR_BUCKETS;

	while (buckets[index].redirection && strcmp(buckets[index].redirection->name, name) != 0)
		index = (index + 1) % NR_BUCKETS;
	return &buckets[index];
}

static void index_names(struct redirection *table, bool is_mapping)
{
	for (; table->name; table++)
		*bucket_of(table->name) = (struct bucket){ table, is_mapping };
}

static bool is_allocator(const struct dynamic *dynamic)
{
	static const char *const signs[] = { ALLOCATOR_SIGNS };

	for (size_t i = 0; i < sizeof(signs) / sizeof(*signs); i++)
		if (find_export(dynamic, signs[i]))
			return true;
	return false;
}

static const ElfW(Phdr) *
	segment_holding(const struct dl_phdr_info *info, uint32_t type, uintptr_t address)
{
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

		if (segment->p_type == type &&
		    address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

static bool protect(uintptr_t page, int protection)
{
	return !process.sandboxed &&
	       !quiet_syscall(SYS_mprotect, (long)page, PAGE, protection, 0, 0);
}

static void write_slot(const struct dl_phdr_info *info, void **slot, void *value)
{
	uintptr_t page = (uintptr_t)slot & -PAGE;
	const ElfW(Phdr) *data = segment_holding(info, PT_LOAD, (uintptr_t)slot);
	/* The loader makes a page read-only if this segment reaches to its end. */
	bool read_only = segment_holding(info, PT_GNU_RELRO, page + PAGE - 1);

	if (!data || (data->p_flags & (PF_W | PF_X)) != PF_W ||
	    (read_only && !protect(page, PROT_READ | PROT_WRITE)))
		return;
	store(*slot, value);
	if (read_only)
		protect(page, PROT_READ);
}

/* Until its first call, a lazily bound slot leads back into its own object's PLT. */
static bool is_unbound(const struct importer *importer, const ElfW(Sym) * symbol, const void *value)
{
	return segment_holding(importer->info, PT_LOAD, (uintptr_t)value) &&
	       (uintptr_t)value != importer->dynamic.base + symbol->st_value;
}

static void redirect(const struct importer *importer, const ElfW(Rela) * relocation, bool in_plt)
{
	const ElfW(Sym) *symbol = &importer->dynamic.symbols[ELF64_R_SYM(relocation->r_info)];
	const char *name = importer->dynamic.strings + symbol->st_name;
	void **slot = (void **)(importer->dynamic.base + relocation->r_offset);
	const struct bucket *bucket;
	struct definition definition;

	/* C++'s names are many and long, and none is wanted. */
	if (!*name || (name[0] == '_' && name[1] == 'Z'))
		return;
	bucket = bucket_of(name);
	if (!bucket->redirection || (bucket->is_mapping && importer->is_allocator))
		return;
	definition = find_definition(name);
	if (!definition.function || (!bucket->is_mapping && !is_allocator(&definition.object)))
		return;
	/* Which of several definitions dlopen() would bind to depends on flags that we cannot see. */
	if (*slot != definition.function &&
	    !(in_plt && is_unbound(importer, symbol, *slot) &&
	      (importer->came_with_program || definition.count == 1)))
		return;
	store(bucket->redirection->original, definition.function);
	write_slot(importer->info, slot, bucket->redirection->wrapper);
}

void redirect_imports(const struct dl_phdr_info *info, bool came_with_program)
{
	struct importer importer = { info, read_dynamic(info), false, came_with_program };
	static bool indexed;

	if (!indexed) {
		index_names(allocator_redirections, false);
		index_names(mapping_redirections, true);
		indexed = true;
	}
	if (is_this_library(&importer.dynamic))
		return;
	importer.is_allocator = is_allocator(&importer.dynamic);
	for (int table = 0; table < 2; table++)
		for (size_t i = importer.dynamic.relocations[table].nameless;
		     i < importer.dynamic.relocations[table].count; i++)
			redirect(&importer, &importer.dynamic.relocations[table].first[i], table);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/inlines.h"

#include <dwarf.h>

#include "symbols/image_private.h"

#define MAX_NESTING 64

struct function_range {
	Dwarf_Addr start;
	Dwarf_Addr end;
	Dwarf_Die function;
};

struct inlines {
	struct image *image;
	/* By unit. dwarf_getscopes() would walk all of one again for each address. */
	GHashTable *ranges;
};

struct inlines *inlines_create(struct image *image)
{
	struct inlines *inlines = g_new(struct inlines, 1);

	inlines->image = image;
	inlines->ranges = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return inlines;
}

void inlines_destroy(struct inlines *inlines)
{
	g_hash_table_unref(inlines->ranges);
	g_free(inlines);
}

static void index_functions(GArray *ranges, Dwarf_Die *parent, int nesting)
{
	struct function_range range;
	Dwarf_Die *die = &range.function;
	Dwarf_Addr base;

	if (nesting == MAX_NESTING || dwarf_child(parent, die))
		return;
	do {
		int tag = dwarf_tag(die);
		ptrdiff_t next = 0;

		while (tag == DW_TAG_subprogram &&
		       (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0)
			if (range.start)
				g_array_append_val(ranges, range);
		if (tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
		    tag == DW_TAG_class_type)
			index_functions(ranges, die, nesting + 1);
	} while (!dwarf_siblingof(die, die));
}

static bool find_function(struct inlines *inlines, Dwarf_Die *unit, u64 address,
			  Dwarf_Die *function)
{
	GArray *ranges = g_hash_table_lookup(inlines->ranges, unit->addr);

	if (!ranges) {
		ranges = g_array_new(FALSE, FALSE, sizeof(struct function_range));
		index_functions(ranges, unit, 0);
		g_hash_table_insert(inlines->ranges, unit->addr, ranges);
	}
	for (guint i = 0; i < ranges->len; i++) {
		const struct function_range *range =
			&g_array_index(ranges, struct function_range, i);

		if (address >= range->start && address < range->end) {
			*function = range->function;
			return true;
		}
	}
	return false;
}

static bool enter_scope(Dwarf_Die *scope, u64 address)
{
	if (dwarf_child(scope, scope))
		return false;
	while (dwarf_haspc(scope, address) <= 0)
		if (dwarf_siblingof(scope, scope))
			return false;
	return true;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

static void add_call(GArray *calls, Dwarf_Die *unit, Dwarf_Die *die)
{
	struct inlined_call call = { .file = "", .line = number_of(die, DW_AT_call_line) };
	Dwarf_Attribute attribute;
	const char *mangled =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	const char *plain = dwarf_diename(die);
	Dwarf_Files *files;

	if (!mangled && !plain)
		return;
	/* In C a linkage name is an assembler label, like glibc's __GI_ ones. */
	if (!plain ||
	    (mangled && (g_str_has_prefix(mangled, "_Z") || g_str_has_prefix(mangled, "_R"))))
		call.callee = readable_name(mangled);
	else
		call.callee = g_strdup(plain);
	if (!dwarf_getsrcfiles(unit, &files, NULL))
		call.file = dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL) ?: "";
	g_array_append_val(calls, call);
}

static void call_release(void *call)
{
	g_free(((struct inlined_call *)call)->callee);
}

GArray *inlines_at(struct inlines *inlines, u64 address)
{
	GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct inlined_call));
	Dwarf_Die *unit = image_unit_at(inlines->image, address), scope;

	g_array_set_clear_func(calls, call_release);
	if (!unit || !find_function(inlines, unit, address, &scope))
		return calls;
	for (int nesting = 0; nesting < MAX_NESTING && enter_scope(&scope, address); nesting++)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			add_call(calls, unit, &scope);
	return calls;
}

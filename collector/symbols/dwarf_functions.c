// SPDX-License-Identifier: GPL-2.0-only
/*
 * The function at an address, in DWARF. libdw's own searches walk a whole unit
 * again for each address, and recurse as deep as the file likes.
 */
#include <dwarf.h>

#include "symbols/image_private.h"

struct function_range {
	Dwarf_Addr start;
	Dwarf_Addr end;
	Dwarf_Die function;
};

static bool may_hold_functions(int tag)
{
	switch (tag) {
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_subprogram:
	case DW_TAG_lexical_block:
		return true;
	default:
		return false;
	}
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
		if (may_hold_functions(tag))
			index_functions(ranges, die, nesting + 1);
	} while (!dwarf_siblingof(die, die));
}

bool image_function_at(struct image *image, Dwarf_Die *unit, u64 address, Dwarf_Die *function)
{
	GArray *ranges;

	if (!image->unit_functions)
		image->unit_functions =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	ranges = g_hash_table_lookup(image->unit_functions, unit->addr);
	if (!ranges) {
		Dwarf_Die *whole = image_whole_unit(image, unit);

		ranges = g_array_new(FALSE, FALSE, sizeof(struct function_range));
		if (whole)
			index_functions(ranges, whole, 0);
		g_hash_table_insert(image->unit_functions, unit->addr, ranges);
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

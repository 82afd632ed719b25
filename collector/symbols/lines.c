// SPDX-License-Identifier: GPL-2.0-only
/* Source files and lines, from DWARF. */
#include <stdlib.h>

#include "base/ranking.h"
#include "symbols/golang.h"
#include "symbols/image_private.h"

struct unit_range {
	Dwarf_Addr start;
	Dwarf_Addr end;
	Dwarf_Die unit;
};

static int compare_starts(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return least_first(a->start, b->start);
}

static int compare_address(const void *key, const void *element)
{
	const struct unit_range *range = element;
	u64 address = *(const u64 *)key;

	return (address >= range->end) - (address < range->start);
}

/* dwarf_addrdie() needs .debug_aranges, which clang and Go leave out. */
static void index_units(struct image *image)
{
	Dwarf *dwarf = image_begin_dwarf(image);
	struct unit_range range;
	Dwarf_CU *unit = NULL;
	Dwarf_Addr base;

	image->units = g_array_new(FALSE, FALSE, sizeof(struct unit_range));
	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &range.unit, NULL)) {
		ptrdiff_t next = 0;

		while (range.unit.addr && (next = dwarf_ranges(&range.unit, next, &base,
							       &range.start, &range.end)) > 0)
			if (range.start && range.start < range.end) /* 0: dropped by the linker */
				g_array_append_val(image->units, range);
	}
	g_array_sort(image->units, compare_starts);
}

Dwarf_Die *image_unit_at(struct image *image, u64 address)
{
	struct unit_range *range = NULL;

	if (!image->units)
		index_units(image);
	if (image->units->len)
		range = bsearch(&address, image->units->data, image->units->len, sizeof(*range),
				compare_address);
	return range ? &range->unit : NULL;
}

bool image_source_line(struct image *image, u64 address, const char **file, u32 *line)
{
	Dwarf_Line *row;
	int number;

	if (go_source_line(image, address, file, line))
		return true;
	row = dwarf_getsrc_die(image_unit_at(image, address), address);
	if (!row || dwarf_lineno(row, &number) || !dwarf_linesrc(row, NULL, NULL))
		return false;
	*file = dwarf_linesrc(row, NULL, NULL);
	*line = number;
	return true;
}

// SPDX-License-Identifier: GPL-2.0-only
/* .eh_frame, which survives stripping, tells where every function starts and ends. */
#include <dwarf.h>
#include <stdlib.h>

#include "base/ranking.h"
#include "symbols/image_private.h"

#define MAX_WHOLE_FILE (1 << 30)

struct unwind_range {
	u64 start;
	u64 size;
};

/* Without a section libdw loads the whole file, and libelf then loses what it had read before. */
static Elf *elf_for_cfi(struct image *image)
{
	const GElf_Phdr *index = image_segment(image, PT_GNU_EH_FRAME);
	GElf_Shdr header;
	size_t size;
	char *file;

	if (elf_section_named(image_elf(image), ".eh_frame", &header))
		return cfi_sections_are_bearable(image) ? image_elf(image) : NULL;
	if (!index || image_stat(image)->st_size > MAX_WHOLE_FILE)
		return NULL;
	image->whole_elf = elf_begin(image_borrow_fd(image), ELF_C_READ, NULL);
	file = elf_rawfile(image->whole_elf, &size);
	elf_cntl(image->whole_elf, ELF_C_FDDONE);
	return file && cfi_segment_is_bearable(image, index, file, size) ? image->whole_elf : NULL;
}

Dwarf_CFI *image_cfi(struct image *image)
{
	if (!image->read_cfi)
		image->cfi = dwarf_getcfi_elf(elf_for_cfi(image));
	image->read_cfi = true;
	return image->cfi;
}

static int compare_starts(const void *left, const void *right)
{
	const struct unwind_range *a = left, *b = right;

	return least_first(a->start, b->start);
}

static int compare_address(const void *key, const void *element)
{
	const struct unwind_range *range = element;
	u64 address = *(const u64 *)key;

	return address < range->start ? -1 : address - range->start >= range->size;
}

/*
 * Compilers give an entry's start as 32 bits relative to itself, then its size.
 * Asking libdw about the result weeds out any that are encoded otherwise.
 */
static void read_ranges(struct image *image)
{
	u64 base;
	Elf_Data *table = image_section(image, ".eh_frame", &base);
	Dwarf_Off at = 0, next;
	Dwarf_CFI_Entry entry;

	image->unwind_ranges = g_array_new(FALSE, FALSE, sizeof(struct unwind_range));
	for (; table && !dwarf_next_cfi(image->header.e_ident, table, true, at, &next, &entry);
	     at = next) {
		struct unwind_range range;
		s32 words[2];

		if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < (s32)sizeof(words))
			continue;
		memcpy(words, entry.fde.start, sizeof(words));
		range.start = base + (entry.fde.start - (const u8 *)table->d_buf) + words[0];
		range.size = words[1];
		if (words[1] > 0 && image_is_code(image, range.start))
			g_array_append_val(image->unwind_ranges, range);
	}
	g_array_sort(image->unwind_ranges, compare_starts);
}

bool image_unwind_range(struct image *image, u64 address, u64 *start, u64 *size)
{
	const struct unwind_range *range = NULL;
	Dwarf_Frame *frame;

	if (!image->unwind_ranges)
		read_ranges(image);
	if (image->unwind_ranges->len)
		range = bsearch(&address, image->unwind_ranges->data, image->unwind_ranges->len,
				sizeof(*range), compare_address);
	if (!range || dwarf_cfi_addrframe(image_cfi(image), range->start, &frame))
		return false;
	free(frame);
	*start = range->start;
	*size = range->size;
	return true;
}

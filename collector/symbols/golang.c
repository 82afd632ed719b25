// SPDX-License-Identifier: GPL-2.0-only
/* Go's runtime needs a table of all functions, so stripping leaves it in place. */
#include "symbols/image_private.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

struct table_header {
	u32 magic;
	u8 padding[3];
	u8 pointer_size;
	u64 nr_functions;
	u64 nr_files;
	u64 text;
	u64 names;
	u64 other_tables[3];
	u64 functions;
};

/* One more than there are functions: the last gives the end. */
struct table_row {
	u32 entry; /* from text */
	u32 record; /* from functions; the offset of its name is its second word */
};

static bool copy_out(const Elf_Data *table, u64 offset, void *to, size_t size)
{
	if (offset > table->d_size || size > table->d_size - offset)
		return false;
	memcpy(to, (const u8 *)table->d_buf + offset, size);
	return true;
}

static const char *function_name(const Elf_Data *table, const struct table_header *header,
				 const struct table_row *row)
{
	const char *bytes = table->d_buf;
	u32 from_names;
	u64 at;

	if (!copy_out(table, header->functions + row->record + sizeof(u32), &from_names,
		      sizeof(u32)))
		return NULL;
	at = header->names + from_names;
	if (at >= table->d_size || !memchr(bytes + at, 0, MIN(table->d_size - at, MAX_NAME_LENGTH)))
		return NULL;
	return bytes + at;
}

void image_read_go_functions(struct image *image, struct names *functions)
{
	Elf_Data *table = image_section(image, ".gopclntab", NULL) ?:
				  image_section(image, ".data.rel.ro.gopclntab", NULL);
	struct table_header header;
	struct table_row rows[2];

	if (!table || !copy_out(table, 0, &header, sizeof(header)) || header.pointer_size != 8 ||
	    (header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20))
		return;
	/* Left for the loader to fill in. Without cgo, Go's code is all of .text. */
	if (!header.text &&
	    (image_section(image, ".init", NULL) || !image_section(image, ".text", &header.text)))
		return;
	for (u64 i = 0; i < header.nr_functions &&
			copy_out(table, header.functions + i * sizeof(*rows), rows, sizeof(rows));
	     i++) {
		struct name name = {
			.address = header.text + rows[0].entry,
			.size = rows[1].entry - rows[0].entry,
			.raw = function_name(table, &header, rows),
			.flags = NAME_VERBATIM,
		};

		if (name.raw && *name.raw && !names_add(functions, &name))
			return;
	}
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the files that read an image's parts. */
#ifndef SYMBOLS_IMAGE_PRIVATE_H
#define SYMBOLS_IMAGE_PRIVATE_H

#include <gelf.h>

#include "symbols/image.h"

struct image {
	gatomicrefcount references;
	int fd;
	int root_fd; /* -1 unless debug files are also looked for under another root */
	struct stat stat;
	char *path;
	char *build_id;
	Elf *elf;
	GElf_Ehdr header;
	GArray *segments; /* GElf_Phdr, of all types */
	bool is_program;
	bool is_go;

	struct names *functions;
	struct names *variables;

	bool looked_for_debug;
	struct image *debug;
	char *refused_debug_path;

	bool read_dwarf;
	Dwarf *dwarf;
	GArray *units; /* struct unit_range, by address */

	bool read_cfi;
	Dwarf_CFI *cfi;
	GArray *unwind_ranges;
};

/* The first segment of this type, or NULL. */
const GElf_Phdr *image_segment(const struct image *image, u32 type);
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
/* The separate debug file, or NULL. */
struct image *image_debug(struct image *image);
/* The compilation unit, or NULL. */
Dwarf_Die *image_unit_at(struct image *image, u64 address);
void image_read_go_functions(struct image *image, struct names *functions);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the files that read an image's parts. */
#ifndef SYMBOLS_IMAGE_PRIVATE_H
#define SYMBOLS_IMAGE_PRIVATE_H

#include <gelf.h>

#include "symbols/image.h"

/* Of one file's debug information, unpacked. */
#define MAX_DEBUG_BYTES (INT64_C(8) << 30)
#define MAX_NESTING 64 /* of its entries */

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

	Dwarf *dwarf; /* what this file itself holds */
	struct image *shared_debug;
	GArray *units; /* struct unit_range, by address; NULL until they are read */
	GHashTable *unit_functions;

	bool read_cfi;
	Dwarf_CFI *cfi;
	Elf *whole_elf; /* all in memory, for an unwind table that has no section */
	GArray *unwind_ranges;
};

/* As image_open_fd(), for an ELF file of any type. */
int image_open_any(int fd, const char *path, const char *root, struct image **result);
/* Hexadecimal. The caller frees it. */
char *build_id_text(const u8 *id, ssize_t size);
/* The first segment of this type, or NULL. */
const GElf_Phdr *image_segment(const struct image *image, u32 type);
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
/* The file that holder's .gnu_debugaltlink names, or NULL. holder is image or its debug file. */
struct image *image_find_shared_debug(const struct image *image, const struct image *holder,
				      const char *link, const char *build_id);
/* Once for an image: its own DWARF, its debug file's, or NULL. */
Dwarf *image_begin_dwarf(struct image *image);
/* The compilation unit, or NULL. */
Dwarf_Die *image_unit_at(struct image *image, u64 address);
bool image_function_at(struct image *image, Dwarf_Die *unit, u64 address, Dwarf_Die *function);
void image_read_go_functions(struct image *image, struct names *functions);

/* "" if it has none. */
const char *image_section_name(const struct image *image, Elf_Scn *section, GElf_Shdr *header);

/* cfi_guard.c: whether libdw may be given the unwind table, as it would find it. */
bool cfi_sections_are_bearable(const struct image *image);
bool cfi_segment_is_bearable(const struct image *image, const GElf_Phdr *index, char *file,
			     size_t size);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the files that read an image's parts. */
#ifndef SYMBOLS_IMAGE_PRIVATE_H
#define SYMBOLS_IMAGE_PRIVATE_H

#include <gelf.h>

#include "symbols/image.h"

/* Of one file's debug information, unpacked. */
#define MAX_DEBUG_BYTES (INT64_C(8) << 30)
#define MAX_NESTING 64 /* of its entries */

/* See image_file.c. */
struct image_file {
	struct stat stat;
	int fd; /* -1 while it is closed */
	Elf *elf; /* on that descriptor, or NULL */
	GSList *earlier_elves;
	struct root *root; /* NULL unless debug files are also looked for under another root */
	char *way_back; /* the path by which to open it again */
	void *page;
	bool stays_open;
	GThread *user; /* the last one */
	GList link;
};

struct image {
	gatomicrefcount references;
	struct image_file *file;
	char *path;
	char *build_id;
	GElf_Ehdr header;
	GArray *segments; /* GElf_Phdr, of all types */
	bool is_program;
	bool is_go;

	struct names *functions;
	struct names *variables;
	struct go_table *go_table;

	bool looked_for_debug;
	struct image *debug;
	char *refused_debug_path;

	Dwarf *dwarf; /* what this file itself holds */
	Elf_Data *dwarf_strings; /* the .debug_str in use, here or in the debug file */
	GSList *buffers;
	struct split_dwarf *split;
	struct image *shared_debug;
	GArray *units; /* struct unit_range, by address; NULL until they are read */
	GHashTable *unit_functions;

	bool read_cfi;
	Dwarf_CFI *cfi;
	Elf *whole_elf; /* all in memory, for an unwind table that has no section */
	GArray *unwind_ranges;

	GSList *twins; /* see preload.h */
};

/* image_file.c. It takes over fd. The caller sets stat. */
struct image_file *image_file_create(int fd, const char *root);
void image_file_destroy(struct image_file *file);
/* No thread closes it until one has used it again. */
void image_file_disown(struct image_file *file);
/* Valid until this thread calls images_close_idle(); -1 on failure. */
int image_borrow_fd(const struct image *image);
int image_root_fd(const struct image *image); /* -1 for our own */

/* Zeroed memory that lives as long as the image. */
void *image_buffer(struct image *image, size_t size);
/* Takes over fd, which may be -1. NULL unless it is a file of this build. */
struct image *image_open_build(int fd, const char *path, const char *build_id);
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
/* Decompresses its debug sections. False if they would be too large. */
bool image_unpack_dwarf(struct image *image);
/* split_dwarf.c: the unit itself, or the rest of it if it is a skeleton; NULL if that is missing. */
Dwarf_Die *image_whole_unit(struct image *image, Dwarf_Die *unit);
void split_dwarf_destroy(struct split_dwarf *split);
/* The compilation unit, which has the lines and the file names; or NULL. */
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

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hands libdw a stranger's DWARF. On its own it would unpack sections of any size,
 * read past the end of a string table, and open whatever path the file names.
 */
#include <elfutils/libdwelf.h>
#include <zstd.h>

#include "symbols/image_private.h"

#define MAX_EXPANSION 64
#define ALWAYS_ALLOWED (64U << 20)
#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which libelf knows only from 0.189 on */
#define GNU_COMPRESSED "ZLIB" /* in a .zdebug section; then the size, big-endian */

static u64 unpacked_size(const struct image *image, Elf_Scn *section, const GElf_Shdr *header)
{
	struct __attribute__((packed)) {
		char magic[4];
		u64 size;
	} gnu;
	GElf_Chdr standard;

	if (header->sh_type == SHT_NOBITS)
		return 0;
	if (header->sh_flags & SHF_COMPRESSED && header->sh_size <= MAX_DEBUG_BYTES &&
	    gelf_getchdr(section, &standard))
		return MAX(standard.ch_size, header->sh_size);
	if (pread(image_borrow_fd(image), &gnu, sizeof(gnu), header->sh_offset) == sizeof(gnu) &&
	    !memcmp(gnu.magic, GNU_COMPRESSED, sizeof(gnu.magic)))
		return MAX(GUINT64_FROM_BE(gnu.size), header->sh_size);
	return header->sh_size;
}

static bool has_bearable_size(const struct image *image)
{
	u64 left =
		MIN(image_stat(image)->st_size, MAX_DEBUG_BYTES) * MAX_EXPANSION + ALWAYS_ALLOWED;
	GElf_Shdr header = {};

	left = MIN(left, MAX_DEBUG_BYTES);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image_elf(image), section));)
		if (strstr(image_section_name(image, section, &header), "debug") &&
		    __builtin_sub_overflow(left, unpacked_size(image, section, &header), &left))
			return false;
	return true;
}

/* Gives the section's descriptor the unpacked bytes, or none if they are damaged. */
static void unpack_zstd(struct image *image, Elf_Scn *section, GElf_Shdr *header, u64 size)
{
	size_t skipped = gelf_fsize(image_elf(image), ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section, NULL);
	void *bytes;

	if (!data || !data->d_buf || data->d_size < skipped)
		return;
	bytes = image_buffer(image, size);
	if (ZSTD_decompress(bytes, size, (u8 *)data->d_buf + skipped, data->d_size - skipped) !=
	    size)
		size = 0;
	*data = (Elf_Data){ bytes, ELF_T_BYTE, EV_CURRENT, size, .d_align = 1 };
	header->sh_flags &= ~(u64)SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

bool image_unpack_dwarf(struct image *image)
{
	GElf_Shdr header = {};
	GElf_Chdr packing;

	if (!has_bearable_size(image))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image_elf(image), section));) {
		if (!strstr(image_section_name(image, section, &header), "debug") ||
		    !(header.sh_flags & SHF_COMPRESSED) || !gelf_getchdr(section, &packing))
			continue;
		if (packing.ch_type == COMPRESSED_WITH_ZSTD)
			unpack_zstd(image, section, &header, packing.ch_size);
		else
			elf_compress(section, 0, 0);
	}
	return true;
}

/* The buffers are our own copies, and libdw keeps these very descriptors of them. */
static void disarm_sections(const struct image *image)
{
	GElf_Shdr header = {};

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image_elf(image), section));) {
		const char *name = image_section_name(image, section, &header);
		bool is_link = strstr(name, "gnu_debugaltlink") || strstr(name, "debug_sup");
		bool is_strings = strstr(name, "debug_line_str") ||
				  (strstr(name, "debug_str") && !strstr(name, "debug_str_offsets"));
		Elf_Data *data = is_link || is_strings ? elf_getdata(section, NULL) : NULL;

		if (!data || !data->d_buf || !data->d_size)
			continue;
		if (is_link)
			data->d_size = 0;
		else
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
}

static Dwarf *begin(struct image *image)
{
	if (!image->dwarf && image_unpack_dwarf(image))
		image->dwarf = dwarf_begin_elf(image_elf(image), DWARF_C_READ, NULL);
	return image->dwarf;
}

/* dwz moves what several files have in common into one more. */
static void attach_shared_part(struct image *image, struct image *holder)
{
	const char *link;
	const void *id = NULL;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(holder->dwarf, &link, &id);
	g_autofree char *build_id = build_id_text(id, size);

	if (size > 0)
		holder->shared_debug = image_find_shared_debug(image, holder, link, build_id);
	if (holder->shared_debug && begin(holder->shared_debug)) {
		disarm_sections(holder->shared_debug);
		dwarf_setalt(holder->dwarf, holder->shared_debug->dwarf);
	}
}

Dwarf *image_begin_dwarf(struct image *image)
{
	struct image *holder = begin(image) ? image : image_debug(image);

	if (!holder || !begin(holder))
		return NULL;
	attach_shared_part(image, holder);
	disarm_sections(holder);
	image->dwarf_strings = image_section(holder, ".debug_str", NULL);
	return holder->dwarf;
}

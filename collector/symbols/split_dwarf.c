// SPDX-License-Identifier: GPL-2.0-only
/*
 * With -gsplit-dwarf a program keeps its lines, but only a skeleton of each unit. The
 * functions and inlined calls are in a .dwo file, or with many others in a .dwp package:
 *
 *	app		skeleton: id 0x5e1f, "/build", "leak.dwo"
 *	app.dwp		index: id 0x5e1f -> its slices of .debug_info.dwo and the rest
 *	/build/leak.dwo	or else this, whole
 *
 * Only libdw can join the two halves, and it does so by opening the name in the
 * skeleton: whatever that is, and outside the program's container. Older versions read
 * no packages either. So the unit's sections are gathered into a small ELF file in
 * memory, and for the moment of joining the skeleton names that file.
 */
#include <dwarf.h>
#include <sys/mman.h>

#include "symbols/image_private.h"

#define NAME_ROOM 32 /* for /proc/self/fd/N */
#define OFFSETS_HEADER 8 /* of .debug_str_offsets, from DWARF 5 on */

enum part {
	PART_INFO,
	PART_ABBREVIATIONS,
	PART_STRING_OFFSETS,
	PART_RANGES,
	PART_STRINGS,
	NR_PARTS
};

static const struct {
	const char *section;
	u32 column; /* in a package's index; 0 if all units share it */
} parts[NR_PARTS] = {
	[PART_INFO] = { ".debug_info.dwo", 1 },
	[PART_ABBREVIATIONS] = { ".debug_abbrev.dwo", 3 },
	[PART_STRING_OFFSETS] = { ".debug_str_offsets.dwo", 6 },
	[PART_RANGES] = { ".debug_rnglists.dwo", 8 },
	[PART_STRINGS] = { ".debug_str.dwo", 0 },
};

struct unit_parts {
	GByteArray *bytes[NR_PARTS];
};

/* An index goes on with the hashed ids, their rows, the columns, the offsets and the sizes. */
struct index_header {
	u32 version;
	u32 nr_columns;
	u32 nr_units;
	u32 nr_slots;
};

struct split_dwarf {
	Elf_Data *names; /* the program's .debug_str, with room behind it */
	struct image *package;
	Elf_Data *index;
	Elf_Data *sections[NR_PARTS];
	GHashTable *units; /* Dwarf_Die by skeleton; NULL if there is none */
};

void split_dwarf_destroy(struct split_dwarf *split)
{
	if (!split)
		return;
	image_unref(split->package);
	g_hash_table_unref(split->units);
	g_free(split);
}

static void parts_release(struct unit_parts *unit)
{
	for (int part = 0; part < NR_PARTS; part++)
		g_byte_array_unref(unit->bytes[part]);
}

static struct unit_parts parts_empty(void)
{
	struct unit_parts unit;

	for (int part = 0; part < NR_PARTS; part++)
		unit.bytes[part] = g_byte_array_new();
	return unit;
}

/* In the program's own root, or else in ours. */
static struct image *open_for(const struct image *image, const char *path)
{
	int fd = image_root_fd(image) >= 0 ? open_in_root(image_root_fd(image), path) : -1;
	struct image *found = NULL;

	fd = fd >= 0 ? fd : open_in_root(-1, path);
	if (fd >= 0 && !image_open_any(fd, path, NULL, &found) && !image_unpack_dwarf(found))
		g_clear_pointer(&found, image_unref);
	return found;
}

/* Packages */

static void open_package(struct split_dwarf *split, const struct image *image)
{
	g_autofree char *path = g_strconcat(image->path, ".dwp", NULL);

	split->package = open_for(image, path);
	if (!split->package)
		return;
	split->index = image_section(split->package, ".debug_cu_index", NULL);
	for (int part = 0; part < NR_PARTS; part++)
		split->sections[part] = image_section(split->package, parts[part].section, NULL);
}

/* 0 beyond the end. */
static u32 word_at(const Elf_Data *data, u64 offset)
{
	u32 word = 0;

	if (data->d_size >= sizeof(word) && offset <= data->d_size - sizeof(word))
		memcpy(&word, (const u8 *)data->d_buf + offset, sizeof(word));
	return word;
}

/* From 1; 0 if the package does not have the unit. */
static u32 row_of(const Elf_Data *index, const struct index_header *header, u64 id)
{
	u64 mask = header->nr_slots - 1, slot = id & mask, step = (id >> 32 & mask) | 1;
	u64 rows = sizeof(*header) + header->nr_slots * sizeof(id);

	for (u32 tries = 0; tries < header->nr_slots; tries++, slot = (slot + step) & mask) {
		u64 at = sizeof(*header) + slot * sizeof(id);
		u32 row = word_at(index, rows + slot * sizeof(row));

		if (!row || (word_at(index, at) | (u64)word_at(index, at + 4) << 32) == id)
			return row;
	}
	return 0;
}

/* All units share the strings, which may be gigabytes. This one gets only its own. */
static void take_strings(struct unit_parts *unit, const Elf_Data *all, bool has_header)
{
	GByteArray *offsets = unit->bytes[PART_STRING_OFFSETS], *own = unit->bytes[PART_STRINGS];

	for (u64 at = has_header ? OFFSETS_HEADER : 0; at + sizeof(u32) <= offsets->len;
	     at += sizeof(u32)) {
		u32 offset;

		memcpy(&offset, offsets->data + at, sizeof(offset));
		memcpy(offsets->data + at, &own->len, sizeof(offset));
		if (offset < all->d_size && own->len < all->d_size) {
			const char *text = (const char *)all->d_buf + offset;

			g_byte_array_append(own, (const u8 *)text,
					    strnlen(text,
						    MIN(all->d_size - offset, MAX_NAME_LENGTH)));
			g_byte_array_append(own, (const u8 *)"", 1);
		}
	}
}

static void gather_from_package(const struct split_dwarf *split, u64 id, struct unit_parts *unit)
{
	const Elf_Data *index = split->index;
	struct index_header header = { word_at(index, 0), word_at(index, 4), word_at(index, 8),
				       word_at(index, 12) };
	u64 columns = sizeof(header) + header.nr_slots * (sizeof(id) + sizeof(u32));
	u64 row_size = header.nr_columns * sizeof(u32), row = row_of(index, &header, id);

	if (!row || row_size > index->d_size || !split->sections[PART_STRINGS])
		return;
	for (u64 at = columns; at < columns + row_size; at += sizeof(u32)) {
		u64 offset = word_at(index, at + row * row_size);
		u64 size = word_at(index, at + (row + header.nr_units) * row_size);

		for (int part = 0; part < PART_STRINGS; part++) {
			const Elf_Data *section = split->sections[part];

			if (section && parts[part].column == word_at(index, at) &&
			    offset + size <= section->d_size && !unit->bytes[part]->len)
				g_byte_array_append(unit->bytes[part],
						    (const u8 *)section->d_buf + offset, size);
		}
	}
	take_strings(unit, split->sections[PART_STRINGS], header.version >= 5);
}

/* Single files */

static void gather_from_file(const struct image *image, const char *path, struct unit_parts *unit)
{
	struct image *file __autoimage = open_for(image, path);
	GElf_Shdr header;

	/* Each type unit may have a section of its own. */
	for (Elf_Scn *section = NULL; file && (section = elf_nextscn(image_elf(file), section));) {
		for (int part = 0; part < NR_PARTS; part++) {
			const Elf_Data *data = strcmp(image_section_name(file, section, &header),
						      parts[part].section) ?
						       NULL :
						       elf_getdata(section, NULL);

			if (data && data->d_buf && data->d_size < G_MAXINT - unit->bytes[part]->len)
				g_byte_array_append(unit->bytes[part], data->d_buf, data->d_size);
		}
	}
	g_byte_array_append(unit->bytes[PART_STRINGS], (const u8 *)"", 1);
}

/* Joining */

static bool append_section(int fd, Elf64_Shdr *header, u32 type, const void *bytes, size_t size)
{
	header->sh_type = type;
	header->sh_offset = lseek(fd, 0, SEEK_END);
	header->sh_size = size;
	return !size || write(fd, bytes, size) == (ssize_t)size;
}

static bool write_elf(int fd, const struct image *like, const struct unit_parts *unit)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Shdr none, parts[NR_PARTS], names;
	} headers = { .file = { .e_type = ET_REL,
				.e_machine = like->header.e_machine,
				.e_version = EV_CURRENT,
				.e_shoff = sizeof(Elf64_Ehdr),
				.e_ehsize = sizeof(Elf64_Ehdr),
				.e_shentsize = sizeof(Elf64_Shdr),
				.e_shnum = NR_PARTS + 2,
				.e_shstrndx = NR_PARTS + 1 } };
	g_autoptr(GString) names = g_string_new_len("", 1);
	bool written = !ftruncate(fd, sizeof(headers));

	memcpy(headers.file.e_ident, like->header.e_ident, EI_NIDENT);
	headers.file.e_ident[EI_CLASS] = ELFCLASS64;
	for (int part = 0; part < NR_PARTS; part++) {
		headers.parts[part].sh_name = names->len;
		g_string_append_len(names, parts[part].section,
				    (gssize)strlen(parts[part].section) + 1);
		written &= append_section(fd, &headers.parts[part], SHT_PROGBITS,
					  unit->bytes[part]->data, unit->bytes[part]->len);
	}
	return written && append_section(fd, &headers.names, SHT_STRTAB, names->str, names->len) &&
	       pwrite(fd, &headers, sizeof(headers), 0) == sizeof(headers);
}

/* libdw tries only once for each skeleton, so a file of another build must not reach it. */
static bool holds_unit(int fd, u64 wanted)
{
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	Dwarf_CU *unit = NULL;
	u64 id = ~wanted;

	while (dwarf && id != wanted &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL))
		dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	dwarf_end(dwarf);
	return id == wanted;
}

/* Takes the parts. -1 if they are not the unit. */
static int make_file(const struct image *image, struct unit_parts *unit, u64 id)
{
	int fd = unit->bytes[PART_INFO]->len ? memfd_create("dwo", MFD_CLOEXEC) : -1;

	if (fd >= 0 && !(write_elf(fd, image, unit) && holds_unit(fd, id))) {
		close(fd);
		fd = -1;
	}
	parts_release(unit);
	return fd;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static int find_unit(const struct image *image, Dwarf_Die *skeleton, const char *name, u64 id)
{
	g_autofree char *beside = g_path_get_dirname(image->path);
	g_autofree char *base = g_path_get_basename(name);
	const char *built_in = *name == '/' ? "" : text_of(skeleton, DW_AT_comp_dir) ?: beside;
	const char *const places[][2] = { { built_in, name }, { beside, name }, { beside, base } };
	struct unit_parts unit = parts_empty();
	int fd;

	if (image->split->index)
		gather_from_package(image->split, id, &unit);
	fd = make_file(image, &unit, id);
	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(places); i++) {
		g_autofree char *path = g_build_filename(places[i][0], places[i][1], NULL);

		unit = parts_empty();
		gather_from_file(image, path, &unit);
		fd = make_file(image, &unit, id);
	}
	return fd;
}

static Dwarf_Die *join(struct image *image, Dwarf_Die *skeleton, u64 id)
{
	const Elf_Data *names = image->split->names;
	const char *name = text_of(skeleton, DW_AT_dwo_name) ?:
							       text_of(skeleton, DW_AT_GNU_dwo_name);
	int fd __autoclose = -1;
	char saved[NAME_ROOM];
	Dwarf_Die unit = {};

	if (!name || !names || (uintptr_t)name - (uintptr_t)names->d_buf >= names->d_size)
		return NULL;
	fd = find_unit(image, skeleton, name, id);
	if (fd < 0)
		return NULL;
	/* The strings are our own copy. */
	memcpy(saved, name, sizeof(saved));
	g_snprintf((char *)name, sizeof(saved), "/proc/self/fd/%d", fd);
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, &unit, NULL, NULL, NULL);
	memcpy((char *)name, saved, sizeof(saved));
	return unit.addr ? g_memdup2(&unit, sizeof(unit)) : NULL;
}

static struct split_dwarf *split_dwarf_create(struct image *image)
{
	struct split_dwarf *split = g_new0(struct split_dwarf, 1);
	Elf_Data *names = image->dwarf_strings;

	split->units = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	open_package(split, image);
	if (names) {
		names->d_buf = memcpy(image_buffer(image, names->d_size + NAME_ROOM), names->d_buf,
				      names->d_size);
		split->names = names;
	}
	return split;
}

Dwarf_Die *image_whole_unit(struct image *image, Dwarf_Die *unit)
{
	void *whole;
	u8 type;
	u64 id;

	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, &id, NULL, NULL) ||
	    type != DW_UT_skeleton)
		return unit;
	if (!image->split)
		image->split = split_dwarf_create(image);
	if (!g_hash_table_lookup_extended(image->split->units, unit->addr, NULL, &whole)) {
		whole = join(image, unit, id);
		g_hash_table_insert(image->split->units, unit->addr, whole);
	}
	return whole;
}

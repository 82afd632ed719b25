// SPDX-License-Identifier: GPL-2.0-only
/* An image's symbol tables. */
#include <lzma.h>

#include "symbols/image_private.h"

#define MAX_MINI_DEBUG_INFO (1U << 28)

static u32 name_flags(const struct image *image, const GElf_Sym *symbol, const char *text)
{
	return (GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? NAME_LOCAL : 0) |
	       (GELF_ST_BIND(symbol->st_info) == STB_WEAK ? NAME_WEAK : 0) |
	       (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? NAME_IFUNC : 0) |
	       (image->is_go && *text != '_' ? NAME_VERBATIM : 0);
}

static void read_table(struct image *image, Elf *elf, Elf_Data *table, size_t strings)
{
	GElf_Sym symbol;
	u32 unit = 0;

	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		const char *text = elf_strptr(elf, strings, symbol.st_name);
		int type = GELF_ST_TYPE(symbol.st_info);
		bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
		struct name name = { .address = symbol.st_value, .size = symbol.st_size };
		g_autofree char *unversioned = NULL;

		unit += type == STT_FILE;
		if (!text || !*text || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS ||
		    (!is_function && type != STT_OBJECT))
			continue;
		unversioned = g_strndup(text, strnlen(text, MAX_NAME_LENGTH));
		*strchrnul(unversioned + 1, '@') = '\0';
		name.raw = unversioned;
		name.flags = name_flags(image, &symbol, text);
		name.unit = name.flags & NAME_LOCAL ? unit : 0;
		/* The lowest bit of an Arm function's address says Thumb. */
		if (is_function && image->header.e_machine == EM_ARM)
			name.address &= ~UINT64_C(1);
		if (!names_add(is_function ? image->functions : image->variables, &name))
			return;
	}
}

/* A file has one table of each type. Returns whether it has this one. */
static bool read_table_of_type(struct image *image, Elf *elf, u32 type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != type)
			continue;
		read_table(image, elf, elf_getdata(section, NULL), header.sh_link);
		return true;
	}
	return false;
}

/* Returns whether it has the full table, as opposed to the exported names alone. */
static bool read_tables(struct image *image, Elf *elf)
{
	read_table_of_type(image, elf, SHT_DYNSYM);
	return read_table_of_type(image, elf, SHT_SYMTAB);
}

static GByteArray *decompress_xz(const Elf_Data *packed)
{
	lzma_stream stream = { .next_in = packed->d_buf, .avail_in = packed->d_size };
	lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_INFO, 0);
	GByteArray *bytes = g_byte_array_new();

	while (status == LZMA_OK && stream.total_out < MAX_MINI_DEBUG_INFO) {
		g_byte_array_set_size(bytes, 2 * stream.total_out + 4096);
		stream.next_out = bytes->data + stream.total_out;
		stream.avail_out = bytes->len - stream.total_out;
		status = lzma_code(&stream, LZMA_FINISH);
	}
	g_byte_array_set_size(bytes, status == LZMA_STREAM_END ? stream.total_out : 0);
	lzma_end(&stream);
	return bytes;
}

/* MiniDebugInfo: a compressed ELF file with the names that are not exported. */
static void read_mini_debug_info(struct image *image)
{
	Elf_Data *packed = image_section(image, ".gnu_debugdata", NULL);
	g_autoptr(GByteArray) bytes = packed ? decompress_xz(packed) : NULL;
	Elf *elf = bytes && bytes->len ? elf_memory((char *)bytes->data, bytes->len) : NULL;

	if (elf)
		read_tables(image, elf);
	elf_end(elf);
}

static void read_names(struct image *image)
{
	if (image->functions)
		return;
	image->functions = names_create();
	image->variables = names_create();
	if (read_tables(image, image_elf(image)) ||
	    (image_debug(image) && read_tables(image, image_elf(image->debug))))
		return;
	read_mini_debug_info(image);
	if (image->is_go)
		image_read_go_functions(image, image->functions);
}

struct names *image_functions(struct image *image)
{
	read_names(image);
	return image->functions;
}

struct names *image_variables(struct image *image)
{
	read_names(image);
	return image->variables;
}

static bool has_bytes(const Elf_Data *data, const char *bytes, size_t size)
{
	return data && data->d_buf && memmem(data->d_buf, data->d_size, bytes, size);
}

bool image_mentions(const struct image *image, const char *text)
{
	return has_bytes(image_section(image, ".dynstr", NULL), text, strlen(text));
}

/* The name must start with so many bytes of the text, which may take in its NUL. */
static u64 search_table(const struct image *image, const char *table, const char *names,
			const char *text, size_t size)
{
	const Elf_Data *strings = image_section(image, names, NULL);
	Elf_Data *symbols = has_bytes(strings, text, size) ? image_section(image, table, NULL) :
							     NULL;
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = (const char *)strings->d_buf + symbol.st_name;

		/* A part like f.cold is not where f begins. */
		if (symbol.st_shndx != SHN_UNDEF && symbol.st_name <= strings->d_size - size &&
		    !memcmp(name, text, size) &&
		    !memchr(name, '.', strnlen(name, strings->d_size - symbol.st_name)))
			return symbol.st_value;
	}
	return 0;
}

u64 image_exported(const struct image *image, const char *name)
{
	return search_table(image, ".dynsym", ".dynstr", name, strlen(name) + 1);
}

u64 image_symbol_starting(const struct image *image, const char *prefix)
{
	return search_table(image, ".dynsym", ".dynstr", prefix, strlen(prefix)) ?:
		       search_table(image, ".symtab", ".strtab", prefix, strlen(prefix));
}

/* The import with this name or, if that is NULL, with this slot. Both are set if there is one. */
static bool find_import(const struct image *image, const char **name, u64 *slot)
{
	static const char *const sections[] = { ".rela.plt", ".rela.dyn" };
	Elf_Data *symbols = image_section(image, ".dynsym", NULL);
	Elf *elf = image_elf(image);
	GElf_Shdr header;
	GElf_Rela entry;
	GElf_Sym symbol;

	if (!symbols || !elf_section_named(elf, ".dynsym", &header))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		Elf_Data *relocations = image_section(image, sections[i], NULL);

		for (int n = 0; relocations && gelf_getrela(relocations, n, &entry); n++) {
			const char *text = NULL;

			if (GELF_R_SYM(entry.r_info) &&
			    gelf_getsym(symbols, GELF_R_SYM(entry.r_info), &symbol))
				text = elf_strptr(elf, header.sh_link, symbol.st_name);
			if (text && (*name ? !strcmp(text, *name) : entry.r_offset == *slot)) {
				*name = text;
				*slot = entry.r_offset;
				return true;
			}
		}
	}
	return false;
}

u64 image_import_slot(const struct image *image, const char *name)
{
	u64 slot = 0;

	return find_import(image, &name, &slot) ? slot : 0;
}

const char *image_import_name(const struct image *image, u64 slot)
{
	const char *name = NULL;

	return find_import(image, &name, &slot) ? name : NULL;
}

char **image_run_path(const struct image *image)
{
	g_autofree char *origin = g_path_get_dirname(image->path);
	Elf_Data *dynamic = image_section(image, ".dynamic", NULL);
	g_autoptr(GString) list = g_string_new("");
	GElf_Shdr header;
	GElf_Dyn entry;

	if (!elf_section_named(image_elf(image), ".dynamic", &header))
		dynamic = NULL;
	for (int i = 0; dynamic && gelf_getdyn(dynamic, i, &entry); i++)
		if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH)
			g_string_assign(
				list,
				elf_strptr(image_elf(image), header.sh_link, entry.d_un.d_val) ?:
												 "");
	g_string_replace(list, "${ORIGIN}", origin, 0);
	g_string_replace(list, "$ORIGIN", origin, 0);
	return g_strsplit(list->str, ":", -1);
}

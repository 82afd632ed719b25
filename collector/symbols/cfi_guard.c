// SPDX-License-Identifier: GPL-2.0-only
/*
 * Looks through a stranger's unwind table before libdw runs its programs. That makes
 * room for any register number, up to 2 GiB, and copies it all for each remembered state.
 */
#include <dwarf.h>

#include "symbols/image_private.h"

#define MAX_REGISTER 255
#define MAX_REMEMBERED 64
/* Entries may be shared and may overlap, but not so as to make this slow. */
#define MAX_READINGS 16

struct table {
	const u8 *ident;
	Elf_Data data;
	u64 address;
	s64 budget; /* bytes */
};

struct cursor {
	const u8 *at, *end;
	bool failed;
};

static void skip(struct cursor *cursor, u64 bytes)
{
	cursor->failed |= bytes > (u64)(cursor->end - cursor->at);
	cursor->at = cursor->failed ? cursor->end : cursor->at + bytes;
}

static u8 take_byte(struct cursor *cursor)
{
	skip(cursor, 1);
	return cursor->failed ? 0 : cursor->at[-1];
}

static u64 take_number(struct cursor *cursor)
{
	u64 value = 0;

	for (int shift = 0; shift < 64; shift += 7) {
		u8 byte = take_byte(cursor);

		value |= (u64)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor->failed = true;
	return 0;
}

/* r: a register that gets a rule; n: another number; b: a block; a digit: so many bytes. */
static const char *operands_of(u8 opcode)
{
	static const char *const extended[DW_CFA_advance_loc] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rn",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "nn",
		[DW_CFA_def_cfa_register] = "n",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "nn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_GNU_window_save] = "",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if (opcode < DW_CFA_advance_loc)
		return extended[opcode];
	return (opcode & DW_CFA_restore) == DW_CFA_offset ? "n" : "";
}

static bool program_is_bearable(struct cursor program)
{
	for (u32 remembered = 0; program.at < program.end;) {
		u8 opcode = take_byte(&program);
		const char *operand = operands_of(opcode);

		remembered += opcode == DW_CFA_remember_state;
		remembered -= opcode == DW_CFA_restore_state && remembered;
		if (!operand || remembered > MAX_REMEMBERED)
			return false;
		for (; *operand; operand++) {
			if (*operand == 'b')
				skip(&program, take_number(&program));
			else if (g_ascii_isdigit(*operand))
				skip(&program, g_ascii_digit_value(*operand));
			else if (take_number(&program) > MAX_REGISTER && *operand == 'r')
				return false;
		}
	}
	return !program.failed;
}

/* 0 for the encodings that no compiler uses. */
static u32 pointer_size(const struct table *table, u8 encoding)
{
	if ((encoding & 0x70) == DW_EH_PE_aligned)
		return 0;
	switch (encoding & 0x07) {
	case DW_EH_PE_absptr:
		return table->ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	case DW_EH_PE_udata4:
		return 4;
	case DW_EH_PE_udata8:
		return 8;
	default:
		return 0;
	}
}

/* Of the start and the length in this CIE's entries; 0 if that cannot be told. */
static u32 address_size(const struct table *table, const Dwarf_CIE *cie)
{
	struct cursor data = { cie->augmentation_data,
			       cie->augmentation_data + cie->augmentation_data_size };
	u8 encoding = DW_EH_PE_absptr;

	if (*cie->augmentation && *cie->augmentation != 'z')
		return 0;
	for (const char *letter = cie->augmentation; *letter && !data.failed; letter++) {
		if (*letter == 'R') {
			encoding = take_byte(&data);
		} else if (*letter == 'L') {
			skip(&data, 1);
		} else if (*letter == 'P') {
			skip(&data, pointer_size(table, take_byte(&data)) ?: UINT64_MAX);
		} else if (*letter != 'z' && *letter != 'S') {
			/* libdw stops at a letter that it does not know. */
			return strchr(letter, 'R') ? 0 : pointer_size(table, encoding);
		}
	}
	return data.failed ? 0 : pointer_size(table, encoding);
}

/* Sets next to where libdw would go on. What it cannot parse, it does not run either. */
static bool entry_is_bearable(struct table *table, Dwarf_Off offset, Dwarf_Off *next)
{
	Dwarf_CFI_Entry entry, common;
	struct cursor program;
	Dwarf_Off behind;
	u32 size;

	*next = offset;
	if (dwarf_next_cfi(table->ident, &table->data, true, offset, next, &entry) ||
	    dwarf_cfi_cie_p(&entry) ||
	    dwarf_next_cfi(table->ident, &table->data, true, entry.fde.CIE_pointer, &behind,
			   &common) ||
	    !dwarf_cfi_cie_p(&common))
		return true;
	table->budget -= (s64)(*next - offset + behind - entry.fde.CIE_pointer);
	size = address_size(table, &common.cie);
	program = (struct cursor){ entry.fde.start, entry.fde.end };
	skip(&program, 2UL * size);
	if (*common.cie.augmentation)
		skip(&program, take_number(&program));
	return table->budget >= 0 && size && program_is_bearable(program) &&
	       program_is_bearable((struct cursor){ common.cie.initial_instructions,
						    common.cie.initial_instructions_end });
}

static bool entries_are_bearable(struct table *table)
{
	table->budget = (s64)table->data.d_size * MAX_READINGS;
	for (Dwarf_Off at = 0, next; at < table->data.d_size; at = next) {
		if (!entry_is_bearable(table, at, &next))
			return false;
		if (next <= at)
			break;
	}
	return true;
}

/* .eh_frame_hdr, as every linker writes it. Pairs of offsets from its start follow. */
struct __attribute__((packed)) index_header {
	u8 version, table_encoding, count_encoding, pair_encoding;
	s32 table; /* from this field */
	u32 count;
};

static bool read_index_header(const u8 *index, u64 size, struct index_header *header)
{
	*header = (struct index_header){};
	memcpy(header, index, MIN(size, sizeof(*header)));
	if (header->table_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return false;
	if (header->count_encoding == DW_EH_PE_omit) {
		header->count = 0;
		return true;
	}
	return header->count_encoding == DW_EH_PE_udata4 &&
	       header->pair_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	       sizeof(*header) + 8UL * header->count <= size;
}

/* It may point anywhere, also into the middle of an entry. */
static bool index_is_bearable(struct table *table, const u8 *index, u64 size, u64 address)
{
	struct index_header header;
	Dwarf_Off next;
	s32 pair[2];

	if (!read_index_header(index, size, &header))
		return false;
	for (u64 i = 0; i < header.count; i++) {
		u64 offset;

		memcpy(pair, index + sizeof(header) + i * sizeof(pair), sizeof(pair));
		offset = address + pair[1] - table->address;
		if (offset >= table->data.d_size || !entry_is_bearable(table, offset, &next))
			return false;
	}
	return true;
}

bool cfi_sections_are_bearable(const struct image *image)
{
	struct table table = { image->header.e_ident };
	const Elf_Data *data = image_section(image, ".eh_frame", &table.address);
	GElf_Shdr header = {};

	if (!data)
		return false;
	table.data = *data;
	if (!entries_are_bearable(&table))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image_elf(image), section));) {
		if (strcmp(image_section_name(image, section, &header), ".eh_frame_hdr") != 0)
			continue;
		data = elf_getdata(section, NULL);
		if (!data || (data->d_buf && !index_is_bearable(&table, data->d_buf, data->d_size,
								header.sh_addr)))
			return false;
	}
	return true;
}

bool cfi_segment_is_bearable(const struct image *image, const GElf_Phdr *index, char *file,
			     size_t size)
{
	struct table table = { image->header.e_ident };
	struct index_header header;
	u64 distance, offset;

	if (index->p_offset > size || index->p_filesz > size - index->p_offset ||
	    !read_index_header((u8 *)file + index->p_offset, index->p_filesz, &header))
		return false;
	distance = offsetof(struct index_header, table) + header.table;
	offset = index->p_offset + distance;
	if (offset > size)
		return false;
	table.address = index->p_vaddr + distance;
	table.data = (Elf_Data){ .d_buf = file + offset, .d_size = size - offset };
	table.budget = (s64)size * MAX_READINGS;
	/* With no size to end the table, libdw's search keeps to the index if there is one. */
	if (!header.count)
		return entries_are_bearable(&table);
	return index_is_bearable(&table, (u8 *)file + index->p_offset, index->p_filesz,
				 index->p_vaddr);
}

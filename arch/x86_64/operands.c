// SPDX-License-Identifier: GPL-2.0-only
/* x86 operands in AT&T syntax: $5, %eax, -8(%rbp), 16+table(%rip), table(,%rax,8). */
#include <elf.h>
#include <stdlib.h>

#include "capture/usdt/usdt.h"

#define NOP 0x90

/* Takes "%name" in any width; WL_REG_NONE if it is no general register. */
static enum wl_register parse_register(const char *text, u8 *shift)
{
	static const struct {
		const char *names;
		enum wl_register reg;
	} registers[] = {
		{ " rax eax ax al ah ", WL_REG_AX },
		{ " rbx ebx bx bl bh ", WL_REG_BX },
		{ " rcx ecx cx cl ch ", WL_REG_CX },
		{ " rdx edx dx dl dh ", WL_REG_DX },
		{ " rsi esi si sil ", WL_REG_SI },
		{ " rdi edi di dil ", WL_REG_DI },
		{ " rbp ebp bp bpl ", WL_REG_BP },
		{ " rsp esp sp spl ", WL_REG_SP },
		{ " r8 r8d r8w r8b ", WL_REG_R8 },
		{ " r9 r9d r9w r9b ", WL_REG_R9 },
		{ " r10 r10d r10w r10b ", WL_REG_R10 },
		{ " r11 r11d r11w r11b ", WL_REG_R11 },
		{ " r12 r12d r12w r12b ", WL_REG_R12 },
		{ " r13 r13d r13w r13b ", WL_REG_R13 },
		{ " r14 r14d r14w r14b ", WL_REG_R14 },
		{ " r15 r15d r15w r15b ", WL_REG_R15 },
		{ " rip ", WL_REG_IP },
	};
	g_autofree char *word = text[0] == '%' ? g_strconcat(" ", text + 1, " ", NULL) : NULL;

	*shift = g_str_has_suffix(text, "h") ? 8 : 0;
	for (size_t i = 0; word && i < ARRAY_SIZE(registers); i++)
		if (strstr(registers[i].names, word))
			return registers[i].reg;
	return WL_REG_NONE;
}

/* Numbers and at most one symbol, joined by + and -. */
static bool parse_sum(struct image *image, const char *text, s64 *sum, bool *has_symbol)
{
	u64 total = 0;

	*has_symbol = false;
	while (*text) {
		bool negative = *text == '-';
		const char *start = text + (negative || *text == '+');
		g_autofree char *term = g_strndup(start, strcspn(start, "+-"));
		const struct name *name = NULL;
		char *end;
		u64 value = strtoull(term, &end, 0);

		if (!*term)
			return false;
		if (*end) {
			name = names_find(image_variables(image), term);
			if (!name || negative || *has_symbol)
				return false;
			*has_symbol = true;
			value = name->address;
		}
		total += negative ? -value : value;
		text = start + strlen(term);
	}
	*sum = (s64)total;
	return true;
}

static bool parse_memory(struct image *image, const struct usdt_site *site, const char *text,
			 struct wl_uprobe_value *value)
{
	g_auto(GStrv) parts = g_strsplit_set(text, "(,)", -1);
	guint count = g_strv_length(parts);
	const char *base = count > 2 ? parts[1] : "", *index = count > 3 ? parts[2] : "";
	unsigned long scale = count > 4 ? strtoul(parts[3], NULL, 10) : 1;
	bool has_symbol;
	s64 offset;
	u8 unused;

	if (!count || !parse_sum(image, parts[0], &offset, &has_symbol) ||
	    __builtin_popcountl(scale) != 1 || scale > 8)
		return false;
	value->base = parse_register(base, &unused);
	value->index = parse_register(index, &unused);
	value->shift = __builtin_ctzl(scale);
	if ((*base && value->base == WL_REG_NONE) || (*index && value->index == WL_REG_NONE) ||
	    (value->base == WL_REG_IP && !has_symbol))
		return false;
	if (value->base == WL_REG_IP)
		offset -= (s64)site->address;
	value->offset = (s32)offset;
	return offset == value->offset;
}

struct operand arch_parse_operand(struct image *image, const struct usdt_site *site,
				  const struct usdt_argument *argument)
{
	struct operand operand = { .type = argument->type };
	const char *text = argument->operand;
	bool has_symbol;

	operand.value = uprobe_register(WL_REG_NONE);
	if (text[0] == '$') {
		if (parse_sum(image, text + 1, (s64 *)&operand.constant, &has_symbol))
			operand.kind = OPERAND_CONSTANT;
		/* Only a fixed address can be a constant string, and those fit the offset. */
		if (operand.constant <= INT32_MAX)
			operand.value.offset = (s32)operand.constant;
	} else if (text[0] == '%') {
		operand.value.base = parse_register(text, &operand.shift);
		if (operand.value.base != WL_REG_NONE)
			operand.kind = OPERAND_FETCHED;
	} else if (!(argument->size & (argument->size - 1)) &&
		   parse_memory(image, site, text, &operand.value)) {
		operand.kind = OPERAND_FETCHED;
		operand.value.load = argument->size;
	}
	if (operand.kind == OPERAND_UNREADABLE)
		operand.value = uprobe_register(WL_REG_NONE);
	return operand;
}

bool arch_takes_probes_of(const struct image *image)
{
	return image_machine(image) == EM_X86_64 || image_machine(image) == EM_386;
}

bool arch_is_nop(const struct image *image, u64 address)
{
	u8 code[2];

	return image_read(image, address, code, sizeof(code)) &&
	       (code[0] == NOP || (code[0] == 0x0f && code[1] == 0x1f));
}

// SPDX-License-Identifier: GPL-2.0-only
/* arm64 operands: 5, #5, x0, w3, sp, xzr, [x1], [sp, 12]. */
#include <elf.h>
#include <stdlib.h>

#include "capture/usdt/usdt.h"

#define NOP 0xd503201f

/* WL_REG_NONE if it is no general register. */
static enum wl_register parse_register(const char *text)
{
	guint64 number;

	if (!strcmp(text, "sp"))
		return WL_REG_SP;
	if ((*text == 'x' || *text == 'w') &&
	    g_ascii_string_to_unsigned(text + 1, 10, 0, WL_REG_X30, &number, NULL))
		return WL_REG_X0 + number;
	return WL_REG_NONE;
}

static bool parse_number(const char *text, s64 *number)
{
	char *end;

	text += strspn(text, " #");
	*number = (s64)strtoull(text, &end, 0);
	return end != text && !*end;
}

static bool parse_memory(const char *text, struct wl_uprobe_value *value)
{
	g_autofree char *inside = g_strndup(text + 1, strlen(text) - 2);
	g_auto(GStrv) parts = g_strsplit(inside, ",", -1);
	guint count = g_strv_length(parts);
	s64 offset = 0;

	if (!count || count > 2 || (count == 2 && !parse_number(parts[1], &offset)))
		return false;
	value->base = parse_register(parts[0]);
	value->offset = (s32)offset;
	return value->base != WL_REG_NONE && offset == value->offset;
}

struct operand arch_parse_operand(struct image *image, const struct usdt_site *site,
				  const struct usdt_argument *argument)
{
	struct operand operand = { .type = argument->type, .value = uprobe_register(WL_REG_NONE) };
	struct wl_uprobe_value value = operand.value;
	const char *text = argument->operand;

	if (!strcmp(text, "xzr") || !strcmp(text, "wzr") ||
	    parse_number(text, (s64 *)&operand.constant)) {
		operand.kind = OPERAND_CONSTANT;
	} else if (parse_register(text) != WL_REG_NONE) {
		operand.kind = OPERAND_FETCHED;
		operand.value.base = parse_register(text);
	} else if (*text == '[' && g_str_has_suffix(text, "]") &&
		   !(argument->size & (argument->size - 1)) && parse_memory(text, &value)) {
		operand.kind = OPERAND_FETCHED;
		operand.value = value;
		operand.value.load = argument->size;
	}
	return operand;
}

bool arch_takes_probes_of(const struct image *image)
{
	return image_machine(image) == EM_AARCH64;
}

bool arch_is_nop(const struct image *image, u64 address)
{
	u32 code;

	return address % sizeof(code) == 0 && image_read(image, address, &code, sizeof(code)) &&
	       code == NOP;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "output/calls/stack_frames.h"

#include <stdio.h>

#include "base/text.h"
#include "output/format/terminal.h"

static void print_frame(const struct symbol *symbol)
{
	g_autofree char *name = text_printable(symbol->name);
	g_autofree char *file = text_printable(symbol->file);
	g_autofree char *binary = text_printable(symbol->binary ? symbol->binary->path : "");
	const char *slash = strrchr(binary, '/');

	printf("      %s%s", name, terminal_style(STYLE_DIM));
	if (*file)
		printf("  %s:%u", file, symbol->line);
	else if (symbol->named && *binary)
		printf("  %s", slash ? slash + 1 : binary);
	printf("%s\n", terminal_style(STYLE_PLAIN));
}

void stack_frames_print(const struct stack *stack, u32 most)
{
	for (u32 i = 0; i < MIN(stack->depth, most); i++)
		print_frame(stack->frames[i]);
	if (most < stack->depth)
		printf("      ... %u more%s\n", stack->depth - most - stack->truncated,
		       stack->truncated ? ", then [truncated]" : "");
}

void stack_frames_json(struct json *json, const struct stack *stack)
{
	u32 depth = stack ? stack->depth : 0;

	json_begin_array(json, "frames");
	for (u32 i = 0; i < depth; i++)
		json_put_string(json, NULL, stack->frames[i]->name);
	json_end_array(json);
	json_begin_array(json, "locations");
	for (u32 i = 0; i < depth; i++) {
		const struct symbol *symbol = stack->frames[i];

		json_begin_object(json, NULL);
		json_put_string(json, "binary", symbol->binary ? symbol->binary->path : NULL);
		json_put_uint(json, "address", symbol->address);
		json_put_string(json, "file", *symbol->file ? symbol->file : NULL);
		json_put_uint(json, "line", symbol->line);
		json_end_object(json);
	}
	json_end_array(json);
}

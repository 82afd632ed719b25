/* SPDX-License-Identifier: GPL-2.0-only */
/* What Go's own table says of an address. Each is false where the table has nothing. */
#ifndef SYMBOLS_GOLANG_H
#define SYMBOLS_GOLANG_H

#include "symbols/image.h"

struct go_frame {
	const char *function;
	u32 size; /* how far the stack pointer is below what it was at the function's entry */
	bool is_outermost;
	bool switches_stacks; /* size may then be of another stack than the one in use */
};

bool go_frame_at(struct image *image, u64 address, struct go_frame *frame);
/* Of the innermost inlined function. */
bool go_source_line(struct image *image, u64 address, const char **file, u32 *line);
/* Adds struct inlined_call's, outermost first. */
bool go_inlines_at(struct image *image, u64 address, GArray *calls);

#endif

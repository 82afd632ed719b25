/* SPDX-License-Identifier: GPL-2.0-only */
/* The calls that a compiler has inlined, from DWARF or from Go's table. */
#ifndef SYMBOLS_INLINES_H
#define SYMBOLS_INLINES_H

#include "symbols/image.h"

struct inlined_call {
	char *callee;
	const char *file; /* where it is called; "" if unknown */
	u32 line;
};

/* The struct inlined_call's that an address is inside, outermost first. The caller frees it. */
GArray *inlines_at(struct image *image, u64 address);

#endif

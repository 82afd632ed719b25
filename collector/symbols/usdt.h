/* SPDX-License-Identifier: GPL-2.0-only */
/* The USDT probes that an ELF file declares, with what probe.h says of its own. */
#ifndef SYMBOLS_USDT_H
#define SYMBOLS_USDT_H

#include "symbols/image.h"

enum usdt_kind {
	USDT_INSTANT,
	USDT_COUNTER,
	USDT_SPAN_BEGIN,
	USDT_SPAN_END,
	NR_USDT_KINDS
};

/* The first three are probe.h's numbers. */
enum usdt_type {
	USDT_INTEGER,
	USDT_STRING,
	USDT_POINTER,
	USDT_FLOAT,
	USDT_INTEGER_OR_STRING
};

#define USDT_NR_LEVELS 5 /* the first is none */

struct usdt_argument {
	char *name; /* arg0, arg1 and so on, unless probe.h named it */
	char *operand; /* where it is, in the assembler's words */
	u8 size;
	bool is_signed;
	enum usdt_type type;
};

/* One place in the code. A probe that was inlined, or written twice, has several. */
struct usdt_site {
	char *provider;
	char *name; /* of a span: without __begin or __end */
	u64 address;
	u64 semaphore; /* its address, or 0 */
	enum usdt_kind kind;
	u8 level;
	GArray *arguments; /* a counter's value and a span's id come first */
};

extern const char *const usdt_kind_names[NR_USDT_KINDS];
extern const char *const usdt_level_names[USDT_NR_LEVELS];

/* In the file's order; empty if there are none. The array owns them. */
GPtrArray *usdt_sites(const struct image *image);

/* "int32", "uint64", "string", "pointer" or "float64". The caller frees it. */
char *usdt_type_name(const struct usdt_argument *argument);

/* By globs. A dash stands for two underscores, as in DTrace. */
bool usdt_matches(const struct usdt_site *site, const char *provider, const char *name);

#endif

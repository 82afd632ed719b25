/* SPDX-License-Identifier: GPL-2.0-only */
/* The Python code objects that stacks can still refer to. */
#ifndef CAPTURE_RUNTIMES_PYTHON_CODES_H
#define CAPTURE_RUNTIMES_PYTHON_CODES_H

#include <wakeline/runtimes.h>

#include "trace/event.h"

struct python_code {
	char *name;
	char *file;
	u32 first_line;
	bool is_recent;
	bool is_from_kernel; /* or the collector read it, and the thread may have freed it meanwhile */
	GHashTable *symbols; /* the caller's ids by instruction; NULL until it needs one */
	size_t table_size;
	u8 table[];
};

struct python_codes;

struct python_codes *python_codes_create(void);
void python_codes_destroy(struct python_codes *codes);

/* The data is as in a python_code record. It replaces what the collector read, and may free others. */
void python_codes_add(struct python_codes *codes, const struct wl_python_code *fields,
		      const u8 *data, size_t size, bool is_from_kernel);
/* NULL if there is none. */
struct python_code *python_codes_find(struct python_codes *codes, u64 id);

#endif

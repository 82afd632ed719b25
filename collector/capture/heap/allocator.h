/* SPDX-License-Identifier: GPL-2.0-only */
/* The allocator functions that a file defines, and where to probe them. */
#ifndef CAPTURE_HEAP_ALLOCATOR_H
#define CAPTURE_HEAP_ALLOCATOR_H

#include "capture/uprobes.h"

enum allocator_role {
	ROLE_ALLOCATE,
	ROLE_REALLOCATE, /* the old block is the first argument */
	ROLE_ALLOCATE_THROUGH, /* it returns 0, and the block through the first argument */
	ROLE_NEW, /* may leave by an exception */
	ROLE_FREE,
};

enum allocator_site_kind {
	SITE_ENTRY, /* values: the first three arguments */
	SITE_EXIT, /* value: the result */
	SITE_STORE, /* values: an address, and the word that is about to be stored there */
};

struct allocator_site {
	enum allocator_site_kind kind;
	enum allocator_role role;
	u8 size_arguments; /* a bit for each factor of the size */
	s32 to_return_address; /* from the stack pointer at the hit */
};

struct allocator {
	GArray *probes; /* struct uprobe_site */
	GArray *sites; /* struct allocator_site, one for each of those */
	GString *unprobed; /* names and reasons; empty if all can be probed */
};

bool image_has_allocator(struct image *image);

struct allocator_options {
	u64 sample_bytes;
	bool no_uretprobes;
};

struct allocator *allocator_plan(struct image *image, const struct allocator_options *options);
void allocator_destroy(struct allocator *allocator);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* A profile as a tree of names with one weight: a flame graph, not yet drawn. */
#ifndef ANALYSIS_FLAME_H
#define ANALYSIS_FLAME_H

#include "analysis/profile.h"

enum flame_weight {
	FLAME_WALL,
	FLAME_CPU,
	FLAME_OFF_CPU,
	FLAME_BYTES
};

/* From the root outwards; all but the root may be missing. */
enum flame_kind {
	FLAME_ROOT,
	FLAME_THREAD,
	FLAME_FUNCTION,
	FLAME_SYSCALL,
	FLAME_WAIT
};

struct flame_node {
	const char *name; /* any bytes; a wait's is such as "[disk]" */
	enum flame_kind kind;
	enum call_part part; /* of a wait */
	u32 depth; /* the root's is 0 */
	u64 total;
	u64 self;
	u64 offset; /* of its left edge from the root's, with siblings in order of name */
	struct flame_node *parent;
	struct flame_node *first_child;
	struct flame_node *next;
};

struct flame {
	struct flame_node *root;
	enum flame_weight weight;

	/* private */
	GHashTable *nodes;
	GStringChunk *names;
};

/* Threads of one name are merged, unless per_thread. It needs the profile no longer. */
struct flame *flame_create(const struct profile *profile, enum flame_weight weight,
			   bool per_thread);
void flame_destroy(struct flame *flame);

/* Walks the tree with each node before its children, or past them; NULL at the end. */
struct flame_node *flame_next(const struct flame_node *node, bool descend);

#endif

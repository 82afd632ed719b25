/* SPDX-License-Identifier: GPL-2.0-only */
/* Every distinct chain of calls, stored once, so that a whole stack is one pointer. */
#ifndef ANALYSIS_CALLS_CALL_TREE_H
#define ANALYSIS_CALLS_CALL_TREE_H

#include "trace/catalog.h"

struct call_node {
	u32 index; /* in call_tree.nodes; above its parent's */
	u32 depth; /* 0 for an outermost call */
	const struct symbol *symbol;
	const struct call_node *parent; /* the caller; NULL for an outermost call */
	bool recursive; /* the function is also among its callers */

	/* private */
	const struct call_node *distinct_parent; /* the nearest caller that is not recursive */
};

struct call_tree {
	GPtrArray *nodes;

	/* private */
	GHashTable *by_parent;
};

struct call_tree *call_tree_create(void);
void call_tree_destroy(struct call_tree *tree);

/* Finds or adds the node. parent may be NULL. */
const struct call_node *call_tree_child(struct call_tree *tree, const struct call_node *parent,
					const struct symbol *symbol);

static inline struct call_node *call_tree_node(const struct call_tree *tree, u32 index)
{
	return tree->nodes->pdata[index];
}

/* Whether the name is the symbol's, whole or without its C++ parameters. */
bool symbol_has_name(const struct symbol *symbol, const char *name);

#endif

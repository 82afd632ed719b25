// SPDX-License-Identifier: GPL-2.0-only
/*
 * The stacks main > a > b, main > a > a and main > b are five nodes:
 *
 *   main -+- a -+- b
 *         |     +- a   recursive: its time is already in its caller's
 *         +- b
 */
#include "analysis/calls/call_tree.h"

/* A function that comes again only after more different ones is not seen as recursive. */
#define LONGEST_RECURSION 1024

static guint node_hash(const void *key)
{
	const struct call_node *node = key;

	return (KEY_INT(node->parent) * 3 + KEY_INT(node->symbol)) * UINT64_C(0x9e3779b97f4a7c15) >>
	       32;
}

static gboolean node_equal(const void *a, const void *b)
{
	const struct call_node *x = a, *y = b;

	return x->parent == y->parent && x->symbol == y->symbol;
}

struct call_tree *call_tree_create(void)
{
	struct call_tree *tree = g_new0(struct call_tree, 1);

	tree->nodes = g_ptr_array_new_with_free_func(g_free);
	tree->by_parent = g_hash_table_new(node_hash, node_equal);
	return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
	g_hash_table_unref(tree->by_parent);
	g_ptr_array_unref(tree->nodes);
	g_free(tree);
}

static struct call_node *add_node(struct call_tree *tree, const struct call_node *key)
{
	struct call_node *node = g_memdup2(key, sizeof(*key));
	const struct call_node *parent = node->parent;

	node->index = tree->nodes->len;
	if (parent) {
		node->depth = parent->depth + 1;
		node->distinct_parent = parent->recursive ? parent->distinct_parent : parent;
	}
	/* Skipping repeats keeps this walk short however deep a recursion goes. */
	parent = node->distinct_parent;
	for (int i = 0; i < LONGEST_RECURSION && parent && !node->recursive; i++) {
		node->recursive = parent->symbol == node->symbol;
		parent = parent->distinct_parent;
	}
	g_ptr_array_add(tree->nodes, node);
	g_hash_table_add(tree->by_parent, node);
	return node;
}

const struct call_node *call_tree_child(struct call_tree *tree, const struct call_node *parent,
					const struct symbol *symbol)
{
	struct call_node key = { .parent = parent, .symbol = symbol };

	return g_hash_table_lookup(tree->by_parent, &key) ?: add_node(tree, &key);
}

bool symbol_has_name(const struct symbol *symbol, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(symbol->name, name, length) &&
	       (!symbol->name[length] || symbol->name[length] == '(');
}

// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/call_tree.h"

static guint node_hash(const void *key)
{
	const struct call_node *node = key;

	return (node->parent ? node->parent->index + 1 : 0) * 0x9e3779b1U + node->symbol->index;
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
	struct call_node *node = g_memdup2(key, sizeof(*key)), *parent = node->parent;

	node->index = tree->nodes->len;
	if (parent) {
		node->depth = parent->depth + 1;
		node->distinct_parent = parent->recursive ? parent->distinct_parent : parent;
	}
	/* Skipping repeats keeps this walk short however deep a recursion goes. */
	for (parent = node->distinct_parent; parent && !node->recursive;
	     parent = parent->distinct_parent)
		node->recursive = parent->symbol == node->symbol;
	g_ptr_array_add(tree->nodes, node);
	g_hash_table_add(tree->by_parent, node);
	return node;
}

struct call_node *call_tree_child(struct call_tree *tree, struct call_node *parent,
				  const struct symbol *symbol)
{
	struct call_node key, *node = parent ? parent->recent_child : NULL;

	if (node && node->symbol == symbol)
		return node;
	key = (struct call_node){ .parent = parent, .symbol = symbol };
	node = g_hash_table_lookup(tree->by_parent, &key);
	if (!node)
		node = add_node(tree, &key);
	if (parent)
		parent->recent_child = node;
	return node;
}

bool symbol_has_name(const struct symbol *symbol, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(symbol->name, name, length) &&
	       (!symbol->name[length] || symbol->name[length] == '(');
}

// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/flame.h"

static guint node_hash(const void *key)
{
	const struct flame_node *node = key;

	return (KEY_INT(node->parent) * 3 + KEY_INT(node->name)) * UINT64_C(0x9e3779b97f4a7c15) >>
	       32;
}

static gboolean node_equal(const void *a, const void *b)
{
	const struct flame_node *x = a, *y = b;

	return x->parent == y->parent && x->name == y->name && x->kind == y->kind;
}

static struct flame_node *child(struct flame *flame, struct flame_node *parent,
				enum flame_kind kind, const char *name)
{
	struct flame_node *node, key = {
		.name = g_string_chunk_insert_const(flame->names, *name ? name : "(unnamed)"),
		.kind = kind,
		.depth = parent ? parent->depth + 1 : 0,
		.parent = parent,
	};

	node = g_hash_table_lookup(flame->nodes, &key);
	if (!node) {
		node = g_memdup2(&key, sizeof(key));
		g_hash_table_add(flame->nodes, node);
	}
	return node;
}

static void add_weight(struct flame_node *node, u64 weight)
{
	node->self += weight;
	for (; node; node = node->parent)
		node->total += weight;
}

static struct flame_node *innermost(struct flame *flame, const struct sample *sample,
				    bool per_thread)
{
	g_autoptr(GPtrArray) symbols = g_ptr_array_new();
	struct flame_node *node = flame->root;

	if (sample->thread) {
		g_autofree char *name = g_strdup_printf(per_thread ? "%s/%u" : "%s",
							sample->thread->comm, sample->thread->tid);

		node = child(flame, node, FLAME_THREAD, name);
	}
	sample_symbols(sample, symbols);
	for (guint i = 0; i < symbols->len; i++)
		node = child(flame, node, FLAME_FUNCTION,
			     ((const struct symbol *)symbols->pdata[i])->name);
	if (sample->syscall)
		node = child(flame, node, FLAME_SYSCALL, sample->syscall);
	return node == flame->root ? child(flame, node, FLAME_FUNCTION, "(no stack)") : node;
}

static void add_sample(struct flame *flame, const struct sample *sample, bool per_thread)
{
	struct flame_node *node = innermost(flame, sample, per_thread);

	if (flame->weight == FLAME_BYTES)
		add_weight(node, sample->bytes);
	else if (flame->weight != FLAME_OFF_CPU)
		add_weight(node, sample->times.ns[CALL_CPU]);
	if (flame->weight != FLAME_WALL && flame->weight != FLAME_OFF_CPU)
		return;

	for (int part = CALL_RUNNABLE; part < NR_CALL_PARTS; part++) {
		struct flame_node *wait;
		char name[32];

		if (!sample->times.ns[part] ||
		    (part == CALL_UNKNOWN && flame->weight != FLAME_WALL))
			continue;
		g_snprintf(name, sizeof(name), "[%s]",
			   part == CALL_THREAD ? "blocked" : call_part_names[part]);
		wait = child(flame, node, FLAME_WAIT, name);
		wait->part = part;
		add_weight(wait, sample->times.ns[part]);
	}
}

static int last_name_first(const void *a, const void *b)
{
	const struct flame_node *x = a, *y = b;

	return strcmp(y->name, x->name) ?: (int)y->kind - (int)x->kind;
}

static void lay_out(struct flame *flame)
{
	g_autoptr(GList) nodes = g_list_sort(g_hash_table_get_keys(flame->nodes), last_name_first);

	for (const GList *at = nodes; at; at = at->next) {
		struct flame_node *node = at->data;

		if (!node->parent || !node->total)
			continue;
		node->next = node->parent->first_child;
		node->parent->first_child = node;
	}
	for (struct flame_node *node = flame->root; node; node = flame_next(node, true)) {
		if (node->first_child)
			node->first_child->offset = node->offset;
		if (node->next)
			node->next->offset = node->offset + node->total;
	}
}

struct flame *flame_create(const struct profile *profile, enum flame_weight weight, bool per_thread)
{
	const GPtrArray *samples = profile_samples(profile);
	struct flame *flame = g_new0(struct flame, 1);

	flame->weight = weight;
	flame->nodes = g_hash_table_new_full(node_hash, node_equal, g_free, NULL);
	flame->names = g_string_chunk_new(4096);
	flame->root = child(flame, NULL, FLAME_ROOT, "all");
	for (guint i = 0; i < samples->len; i++)
		add_sample(flame, samples->pdata[i], per_thread);
	lay_out(flame);
	return flame;
}

void flame_destroy(struct flame *flame)
{
	if (!flame)
		return;
	g_hash_table_unref(flame->nodes);
	g_string_chunk_free(flame->names);
	g_free(flame);
}

struct flame_node *flame_next(const struct flame_node *node, bool descend)
{
	if (descend && node->first_child)
		return node->first_child;
	while (node && !node->next)
		node = node->parent;
	return node ? node->next : NULL;
}

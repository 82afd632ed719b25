// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stacks that start alike share their boxes, and each box is as wide as all in it:
 *
 *	main;parse 5, main;write 4, main 2   =>   [ parse 5 ][ write 4 ]
 *	                                          [ main 11                 ]
 */
#include "analysis/profile/flame.h"

#include "analysis/profile/idle_threads.h"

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

static void add_samples(struct flame_node *node, u64 samples)
{
	for (; node && samples; node = node->parent)
		node->samples += samples;
}

static struct flame_node *innermost(struct flame *flame, const struct profile_entry *entry,
				    bool per_thread)
{
	g_autoptr(GPtrArray) symbols = g_ptr_array_new();
	const struct stack *kernel = entry->stack ? entry->stack->kernel : NULL;
	struct flame_node *node = flame->root;

	if (entry->for_others)
		node = child(flame, node, FLAME_THREAD, "(for other requests)");
	if (entry->thread) {
		g_autofree char *name = g_strdup_printf(per_thread ? "%s/%u" : "%s",
							entry->thread->comm, entry->thread->tid);

		node = child(flame, node, FLAME_THREAD, name);
	}
	profile_entry_symbols(entry, symbols);
	for (guint i = 0; i < symbols->len; i++)
		node = child(flame, node, FLAME_FUNCTION,
			     ((const struct symbol *)symbols->pdata[i])->name);
	if (entry->syscall)
		node = child(flame, node, FLAME_SYSCALL, entry->syscall);
	for (u32 i = kernel ? kernel->depth : 0; i; i--)
		node = child(flame, node, FLAME_KERNEL, kernel->frames[i - 1]->name);
	return node == flame->root ? child(flame, node, FLAME_FUNCTION, "(no stack)") : node;
}

static void add_entry(struct flame *flame, const struct profile_entry *entry, bool per_thread)
{
	struct flame_node *node = innermost(flame, entry, per_thread);

	if (flame->weight == FLAME_BYTES)
		add_weight(node, entry->bytes);
	else if (flame->weight != FLAME_OFF_CPU)
		add_weight(node, entry->times.ns[CALL_CPU]);
	if (flame->weight != FLAME_OFF_CPU)
		add_samples(node, entry->samples);
	if (flame->weight != FLAME_WALL && flame->weight != FLAME_OFF_CPU)
		return;

	for (int part = CALL_RUNNABLE; part < NR_CALL_PARTS; part++) {
		struct flame_node *wait;
		char name[32];

		if (!entry->times.ns[part] || (part == CALL_UNKNOWN && flame->weight != FLAME_WALL))
			continue;
		g_snprintf(name, sizeof(name), "[%s]",
			   part == CALL_THREAD ? "blocked" : call_part_names[part]);
		wait = child(flame, node, FLAME_WAIT, name);
		wait->part = part;
		add_weight(wait, entry->times.ns[part]);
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

struct flame *flame_create_sum(void)
{
	struct flame *flame = g_new0(struct flame, 1);

	flame->nodes = g_hash_table_new_full(node_hash, node_equal, g_free, NULL);
	flame->names = g_string_chunk_new(4096);
	flame->root = child(flame, NULL, FLAME_ROOT, "all");
	return flame;
}

struct flame *flame_create(const struct profile *profile, enum flame_weight weight, bool per_thread)
{
	const GPtrArray *entries = profile_entries(profile);
	struct flame *flame = flame_create_sum();

	flame->weight = weight;
	for (guint i = 0; i < entries->len; i++)
		add_entry(flame, entries->pdata[i], per_thread);
	lay_out(flame);
	return flame;
}

static struct flame *create_divided(const struct profile *profile, enum flame_weight weight,
				    GHashTable *idle_threads, bool of_idle)
{
	const GPtrArray *entries = profile_entries(profile);
	struct flame *flame = flame_create_sum();

	flame->weight = weight;
	for (guint i = 0; i < entries->len; i++) {
		struct profile_entry entry = *(const struct profile_entry *)entries->pdata[i];
		bool is_idle = g_hash_table_contains(idle_threads, entry.thread);

		if (of_idle && !is_idle)
			continue;
		for (int part = 0; part < NR_CALL_PARTS; part++)
			if ((is_idle && may_be_idling(part)) != of_idle)
				entry.times.ns[part] = 0;
		add_entry(flame, &entry, false);
	}
	lay_out(flame);
	return flame;
}

struct flame *flame_create_without_idle(const struct profile *profile, enum flame_weight weight,
					GHashTable *idle_threads)
{
	return create_divided(profile, weight, idle_threads, false);
}

struct flame *flame_create_of_idle(const struct profile *profile, GHashTable *idle_threads)
{
	return create_divided(profile, FLAME_OFF_CPU, idle_threads, true);
}

/* The node in this flame that has the same names from the root down as another's. */
static struct flame_node *counterpart(struct flame *flame, const struct flame_node *node,
				      const char *(*rename)(const char *thread))
{
	g_autoptr(GPtrArray) way = g_ptr_array_new();
	struct flame_node *own = flame->root;

	for (; node->parent; node = node->parent)
		g_ptr_array_add(way, (void *)node);
	for (guint i = way->len; i--;) {
		node = way->pdata[i];
		own = child(flame, own, node->kind,
			    rename && node->kind == FLAME_THREAD ? rename(node->name) : node->name);
		own->part = node->part;
	}
	return own;
}

void flame_add_to_sum(struct flame *sum, const struct flame *flame, u64 divisor,
		      const char *(*rename)(const char *thread))
{
	for (const struct flame_node *node = flame->root; node; node = flame_next(node, true))
		if (node->self)
			add_weight(counterpart(sum, node, rename), node->self / divisor);
}

static void add_side(struct flame *flame, int side, const struct flame *sum, u64 count)
{
	GHashTableIter iter;
	void *key;

	g_hash_table_iter_init(&iter, sum->nodes);
	while (g_hash_table_iter_next(&iter, &key, NULL)) {
		u64 self = ((const struct flame_node *)key)->self / count;
		struct flame_node *own = self ? counterpart(flame, key, NULL) : NULL;

		if (own && self > own->self)
			add_weight(own, self - own->self);
		for (; own; own = own->parent)
			own->compared[side] += self;
	}
}

struct flame *flame_create_comparison(const struct flame *before, u64 nr_before,
				      const struct flame *after, u64 nr_after)
{
	struct flame *flame = flame_create_sum();

	flame->is_comparison = true;
	add_side(flame, 0, before, nr_before);
	add_side(flame, 1, after, nr_after);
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

// SPDX-License-Identifier: GPL-2.0-only
#include "trace/file/facts.h"

static guint key_hash(const void *pointer)
{
	const struct fact_key *key = pointer;

	return (key->id + key->type + ((u64)key->host << 8)) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static gboolean key_equal(const void *left, const void *right)
{
	const struct fact_key *a = left, *b = right;

	return a->id == b->id && a->host == b->host && a->type == b->type;
}

struct fact *facts_find(const struct facts *facts, struct fact_key key)
{
	return facts->by_key ? g_hash_table_lookup(facts->by_key, &key) : NULL;
}

void facts_remove(struct facts *facts, struct fact_key key)
{
	struct fact *fact = facts_find(facts, key);

	if (!fact)
		return;
	facts->bytes -= sizeof(*fact) + fact->ev.size;
	g_queue_unlink(&facts->by_use, &fact->link);
	g_hash_table_remove(facts->by_key, fact);
}

/* A flood of one type, such as spans that never end, pushes out its own kind first. */
static void make_room(struct facts *facts, u8 type)
{
	for (guint spared = 0; facts->bytes > facts->max_bytes && facts->by_use.head;) {
		struct fact *oldest = facts->by_use.head->data;

		if (oldest->key.type != type && spared++ < facts->by_use.length)
			facts_use(facts, oldest);
		else
			facts_remove(facts, oldest->key);
	}
}

struct fact *facts_put(struct facts *facts, u64 id, const struct event *ev)
{
	struct fact *fact = g_malloc(sizeof(*fact) + ev->size);

	*fact = (struct fact){ .key = { id, ev->host, ev->type }, .link.data = fact, .ev = *ev };
	fact->ev.data = fact + 1;
	if (ev->size)
		memcpy(fact + 1, ev->data, ev->size);

	if (!facts->by_key)
		facts->by_key = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
	facts_remove(facts, fact->key);
	facts->bytes += sizeof(*fact) + fact->ev.size;
	make_room(facts, fact->key.type);
	g_hash_table_add(facts->by_key, fact);
	g_queue_push_tail_link(&facts->by_use, &fact->link);
	return fact;
}

void facts_use(struct facts *facts, struct fact *fact)
{
	g_queue_unlink(&facts->by_use, &fact->link);
	g_queue_push_tail_link(&facts->by_use, &fact->link);
}

void facts_clear(struct facts *facts)
{
	g_clear_pointer(&facts->by_key, g_hash_table_unref);
	g_queue_init(&facts->by_use);
	facts->bytes = 0;
}
